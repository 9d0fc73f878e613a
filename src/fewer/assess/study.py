"""A table, a way to select from it, and the outer folds on which that way is judged."""

import time
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fewer.assess.baseline import baseline_scores
from fewer.assess.run import Run
from fewer.assess.sample import Sample
from fewer.assess.scale import Scale
from fewer.assess.splits.choice import Splitting
from fewer.assess.splits.layout import Layout
from fewer.data.columns import Columns
from fewer.data.sampling import sample_rows
from fewer.data.units import Subset
from fewer.errors import InputError
from fewer.models.engines import choose_fitter
from fewer.running.work import Work
from fewer.selection.defaults import N_FOLDS
from fewer.selection.posing import pose
from fewer.selectors.selector import Selector

JUDGED_ROWS = 25_000
"""Outer folds on more rows would multiply the time, to sharpen a figure that is sharp already."""
JUDGED_PER_CLASS = 1_000
FEWEST = 3
"""Rows of a class, or groups: one to test on, one to choose on and one to train on."""


class Selection(NamedTuple):
    selector: Selector
    subset: Subset
    seconds: float


class Study:
    def __init__(self, splitting: Splitting, parameters: dict[str, Any], run: Run) -> None:
        """`parameters` are all those of a `Selector`, with a whole number for `random_state`."""
        self.splitting, self.dataset, self.layout = splitting, splitting.dataset, splitting.layout
        self.parameters, self.run, self.seed = parameters, run, parameters["random_state"]
        self.y, self.classify = self.dataset.y.to_numpy(), self.dataset.task == "classification"
        self._check_enough()
        self.rows = self._judged_rows()
        X, y, layout = self._part(self.rows)
        self.problem = pose(
            parameters["estimator"],
            X,
            y,
            task=self.dataset.task,
            scoring=parameters["scoring"],
            cv=layout.folds(y, self.classify, self.seed + 1),
            groups=layout.groups,
            feature_groups=parameters["feature_groups"],
            seed=self.seed,
        )
        raise_errors = parameters["error_score"] == "raise"
        self.fitter = choose_fitter(self.problem, parameters["engine"], run.workers.threads, raise_errors=raise_errors)
        self.scale = Scale.of(self.problem.metric)
        self.names = [self.problem.units.name(unit) for unit in range(len(self.problem.units))]
        self.everything: Subset = frozenset(range(len(self.names)))
        self._with_all: dict[int, float] = {}

    def select(self, part: str, fold: int | None, **changes: Any) -> Selection:
        """Select on an outer fold's training rows, or on the whole table. One that is cut short halts the run."""
        X, y, layout = self._part(np.arange(len(self.y)) if fold is None else self.rows[self.problem.folds[fold].train])
        own = {"cv": layout.cv(y, self.classify, self.seed), "max_time": self.run.seconds_left}
        selector = Selector(**self.parameters).set_params(**changes, **own, callbacks=self.run.callbacks_for(part))
        began = time.perf_counter()
        try:
            selector.fit(X, y, groups=layout.groups)
        except KeyboardInterrupt:
            if not hasattr(selector, "support_"):
                raise
            self.run.halt("interrupted")
        if selector.cut_short_:
            self.run.halt("max_time" if selector.stopped_by_ == "max_time" else "callback")
        self.run.finish(part)
        subset = frozenset(self.problem.units.of_column[selector.support_].tolist())
        return Selection(selector, subset, time.perf_counter() - began)

    def held_out(self, subset: Subset, fold: int, model: Any = None) -> float:
        """The score on one outer fold's test rows, of the study's model or of another."""
        work = self.work if model is None else self.run.work(self.fitter.with_estimator(model))
        return float(work.all_scores([subset], [fold], None).values[0, 0])

    def held_out_with_all(self, fold: int) -> float:
        if fold not in self._with_all:
            self._with_all[fold] = self.held_out(self.everything, fold)
        return self._with_all[fold]

    @cached_property
    def work(self) -> Work:
        return self.run.work(self.fitter)

    @cached_property
    def baseline(self) -> np.ndarray:
        return baseline_scores(self.problem)

    @cached_property
    def sample(self) -> Sample:
        return Sample.of(Columns(self.dataset.X), self.problem.units, self.y, self.classify, self.seed)

    @property
    def test_to_train(self) -> float:
        return float(np.mean([len(test) / len(train) for train, test in self.problem.folds]))

    def _part(self, rows: np.ndarray) -> tuple[pl.DataFrame, np.ndarray, Layout]:
        X = self.dataset.X
        return (X, self.y, self.layout) if len(rows) == len(X) else (X[rows], self.y[rows], self.layout.take(rows))

    def _judged_rows(self) -> np.ndarray:
        """A rare class makes the sample larger. It is not enriched, since most metrics depend on class shares."""
        count = JUDGED_ROWS
        if self.classify:
            runner_up = np.sort(np.unique(self.y, return_counts=True)[1])[-2]
            count = int(np.clip(JUDGED_PER_CLASS * len(self.y) // runner_up, count, 8 * count))
        # A sample of most of the table would save little and cost a caveat.
        return sample_rows(self.y, self.classify, count if 2 * count < len(self.y) else len(self.y), self.seed, 10)

    def _check_enough(self) -> None:
        labels, counts = np.unique(self.y, return_counts=True)
        if self.classify and len(labels) == 2 and counts.min() < FEWEST:
            raise InputError(
                f"The class {labels.tolist()[counts.argmin()]!r} has only {counts.min()} row(s), and a held-out "
                f"score needs at least {FEWEST}; add rows of it, or choose another --target."
            )
        if (asked := self.layout.count or 0) > (most := max(N_FOLDS, len(self.y) // FEWEST)):
            raise InputError(
                f"{asked:,} folds of {len(self.y):,} rows leave too few in each to score; pass --folds {most} at "
                "most, and --repeats for steadier scores."
            )
        if self.dataset.groups is not None and len(np.unique(self.dataset.groups)) < FEWEST:
            raise InputError(
                f"--group {self.dataset.group!r} has two groups, and a held-out score needs at least {FEWEST}; "
                "choose a finer column."
            )
