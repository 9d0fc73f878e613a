"""Training and prediction times of the model that the user would deploy, at a bounded cost."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fewer.assess.findings import Seconds
from fewer.assess.study import Study
from fewer.data.split import Fold
from fewer.data.units import Subset
from fewer.models.families import family_of, final_model
from fewer.models.plain.backend import PlainBackend, View
from fewer.models.plain.intake import with_model

RUNS = 3
MOST_ROWS = 5_000
MOST_CELLS = 1_000_000
FEWEST_ROWS = 200
TREE_CELLS = 1_000_000
"""A forest is timed with as many trees as make this many cells in all, within `TREES`."""
TREES = (3, 10)

Times = tuple[Seconds, Seconds]


def time_models(study: Study, models: dict[str, tuple[Any, Subset]]) -> tuple[dict[str, Times], str]:
    """The seconds to fit and to predict for each named model and subset, and a note on how they were taken."""
    problem = study.problem
    width = int(problem.widths.sum())
    count = int(np.clip(MOST_CELLS // width, FEWEST_ROWS, MOST_ROWS))
    rows = problem.target.sample(count, study.seed, per_class=5)
    trees = int(np.clip(TREE_CELLS // (len(rows) * width), *TREES))
    trials = {}
    for name, (model, subset) in models.items():
        posed = problem if model is problem.estimator else with_model(problem, model)
        view = View(posed, Fold(rows, rows[:0]), problem.units.columns(subset))
        timed, factor = PlainBackend(posed, study.fitter.threads).estimator(view), 1.0
        if family_of(timed).name == "forest" and timed is final_model(timed) and timed.n_estimators > trees:
            factor = timed.n_estimators / trees
            timed.set_params(n_estimators=trees, oob_score=False)
        trials[name] = _Stopwatch(timed, view.train, problem.target.values[rows], factor)
    # The models take turns, so that a cold start or a busy spell does not count against one alone.
    for _ in range(RUNS):
        for trial in trials.values():
            study.run.announce("timing the model")
            trial.run()
    times = {name: trial.times for name, trial in trials.items() if trial.marks}
    scaled = any(trial.factor > 1 for trial in trials.values())
    sample = f"{len(rows):,}" + ("" if len(rows) == len(study.target) else f" of the {len(study.target):,}")
    scaling = f"; {trees} trees were timed and scaled to the whole forest" if scaled else ""
    return times, f"Times are of the model itself, fitting and predicting {sample} rows, over {RUNS} runs{scaling}."


@dataclass
class _Stopwatch:
    model: Any
    X: Any
    y: np.ndarray
    factor: float
    marks: list[tuple[float, float]] = field(default_factory=list)

    def run(self) -> None:
        # The scores already show a model that refuses these columns, and the search has passed on its warnings.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            self.marks.append((_seconds(self.model.fit, self.X, self.y), _seconds(self.model.predict, self.X)))

    @property
    def times(self) -> Times:
        fits, predictions = np.quantile(self.factor * np.array(self.marks), [0.5, 0, 1], axis=0).T.tolist()
        return Seconds(*fits), Seconds(*predictions)


def _seconds(call: Callable[..., Any], *arguments: Any) -> float:
    """On a busy machine processor time is the shorter and the truer; for a model with threads, the clock is."""
    clock, processor = time.perf_counter(), time.process_time()
    call(*arguments)
    processor, clock = time.process_time() - processor, time.perf_counter() - clock
    return min(clock, processor or clock)
