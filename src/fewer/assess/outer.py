"""The selection redone inside each outer fold, and scored on that fold's other rows."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from joblib import parallel_config
from joblib.parallel import get_active_backend

from fewer.assess import inference
from fewer.assess.figures import Interval
from fewer.assess.judgement import Judgement
from fewer.assess.study import Study
from fewer.data.units import Subset
from fewer.running.workers import dask_client
from fewer.selection.options import Options
from fewer.selection.run import Selection

MOST_AT_ONCE = 10


class FoldResult(NamedTuple):
    subset: Subset
    baseline: float
    all: float
    selected: float
    tuned: float
    model: Any
    """The one that its selection ended with."""
    path: list[Subset]
    """The best set of each size that its selection tried."""


@dataclass
class Outer(Judgement):
    """The finished folds. The figures are withheld unless that is all of them: the quick ones are no fair sample."""

    study: Study
    results: list[FoldResult] = field(default_factory=list)
    others: dict[str, np.ndarray] = field(default_factory=dict)
    """More scores by fold, which are measured afterwards."""

    def judge(self, options: Options, label: str = "") -> None:
        """Fill `results`, until the run is stopped."""
        study, count = self.study, len(self.study.problem.folds)

        def select(fold: int) -> Selection:
            return study.select_in(fold, f"{label}fold {fold + 1}/{count}", options)

        with closing(_each_fold(select, count, study)) as selections:
            for fold, selection in enumerate(selections):
                study.run.stop_if_halted()
                subset, model = selection.subset, selection.tuned
                scores = [study.held_out(study.everything, fold, selection.model_for_all)]
                scores.append(study.held_out(subset, fold, selection.problem.estimator))
                tuned = np.nan if model is None else study.held_out(subset, fold, model)
                path = [each.subset for each in selection.front]
                self.results.append(
                    FoldResult(subset, study.baseline[fold], *scores, tuned, selection.problem.estimator, path)
                )

    @property
    def finished(self) -> bool:
        return len(self.results) == len(self.study.problem.folds)

    @property
    def is_usable(self) -> np.ndarray:
        """For each fold, whether the three models could all be scored."""
        return np.array([np.isfinite([each.baseline, each.all, each.selected]).all() for each in self.results], bool)

    @property
    def independent(self) -> int:
        groups = self.study.problem.split.groups
        return len(self.study.rows) if groups is None else len(np.unique(groups))

    def scores(self, which: str) -> np.ndarray:
        if not self.finished or not (which in self.others or which in FoldResult._fields):
            return np.empty(0)
        by_fold = self.others[which] if which in self.others else [getattr(each, which) for each in self.results]
        return np.array(by_fold, float)[self.is_usable]

    def lead(self, which: str, over: str | None, confidence: float = 0.95) -> Interval | None:
        # Blocks of time differ for good, so the score's interval is that of one more block, and not of their mean.
        is_forecast = over is None and self.study.layout.times is not None
        values = self.scores(which) - (self.scores(over) if over else 0)
        return inference.interval(values, 1 if is_forecast else self.study.test_to_train, confidence)

    @property
    def stability(self) -> float | None:
        subsets = [each.subset for each in self.results]
        return inference.stability(subsets, len(self.study.names)) if self.finished else None


def _each_fold(select: Callable[[int], Selection], count: int, study: Study) -> Generator[Selection]:
    """In order. On a cluster the folds run side by side, each a thread here that hands its batches to the workers."""
    if dask_client() is None or study.parameters["n_jobs"] == 1:
        yield from map(select, range(count))
        return
    backend, _ = get_active_backend()

    def on_cluster(fold: int) -> Selection:
        with parallel_config(backend=backend):  # joblib's choice of backend does not reach a new thread
            return select(fold)

    threads = ThreadPoolExecutor(min(count, MOST_AT_ONCE))
    try:
        yield from threads.map(on_cluster, range(count))
    except BaseException as stop:
        # Whatever ends this generator must end the other folds too.
        budget, is_late = study.run.budget, study.run.budget.seconds_left <= 0
        budget.halt("interrupt" if isinstance(stop, KeyboardInterrupt) else "max_time" if is_late else "callback")
        raise
    finally:
        threads.shutdown(cancel_futures=True)
