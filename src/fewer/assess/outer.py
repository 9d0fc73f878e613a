"""The selection redone inside each outer fold, and scored on that fold's other rows."""

from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from joblib import parallel_config
from joblib.parallel import get_active_backend

from fewer.assess import inference
from fewer.assess.findings import HeldOutScores, Interval, Verdict
from fewer.assess.study import Study
from fewer.data.units import Subset
from fewer.running.workers import dask_client
from fewer.selection.options import Options
from fewer.selection.run import Selection

MOST_AT_ONCE = 10
PLAIN_SHARE = 0.15
"""Removing this share of the baseline's error is a signal, however much the folds differ."""


class FoldResult(NamedTuple):
    subset: Subset
    baseline: float
    all: float
    selected: float
    tuned: float


@dataclass
class Outer:
    """The finished folds. The figures are withheld unless that is all of them: the quick ones are no fair sample."""

    study: Study
    results: list[FoldResult] = field(default_factory=list)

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
                self.results.append(FoldResult(subset, study.baseline[fold], *scores, tuned))

    @property
    def finished(self) -> bool:
        return len(self.results) == len(self.study.problem.folds)

    def scores(self, which: str) -> np.ndarray:
        """One of `FoldResult`'s scores, for the folds on which the three models could all be scored."""
        usable = [each for each in self.results if np.isfinite([each.baseline, each.all, each.selected]).all()]
        return np.array([getattr(each, which) for each in usable] if self.finished else [], float)

    def means(self) -> HeldOutScores:
        return HeldOutScores(*(self.study.scale.mean(self.scores(which)) for which in ("baseline", "all", "selected")))

    def interval(self, less: str | None = None) -> Interval | None:
        """Around the selection's score, or around its gain over another model."""
        # Blocks of time differ for good, so the score's interval is that of one more block, and not of their mean.
        is_forecast = less is None and self.study.layout.times is not None
        values = self.scores("selected") - (self.scores(less) if less else 0)
        return inference.interval(values, 1 if is_forecast else self.study.test_to_train)

    @property
    def verdict(self) -> Verdict | None:
        study, (baseline, everything, selected) = self.study, map(self.scores, ("baseline", "all", "selected"))
        plain_lead = np.inf
        if len(baseline) and not study.scale.higher_is_better:
            # On n independent rows, luck removes a share of an error of the order of 1/n.
            groups = study.problem.split.groups
            independent = len(study.rows) if groups is None else len(np.unique(groups))
            plain_lead = max(PLAIN_SHARE, 6 / independent) * abs(baseline.mean())
        return inference.verdict(baseline, everything, selected, study.test_to_train, plain_lead)

    @property
    def stability(self) -> float | None:
        subsets = [each.subset for each in self.results]
        return inference.stability(subsets, len(self.study.names)) if self.finished else None

    def spread(self, which: str) -> float | None:
        scores = self.scores(which)
        return float(scores.std(ddof=1)) if len(scores) > 1 and np.isfinite(scores).all() else None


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
