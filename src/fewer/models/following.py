"""One fold's model along a shrinking subset: its held-out score, and importances from its training rows alone."""

from functools import cached_property

import numpy as np

from fewer.data.split import Fold
from fewer.models.answers import ImportanceKind, Step
from fewer.models.backend import Backend, Donors, Learner, Measure, Model
from fewer.models.families import family_of
from fewer.models.judging import Judge, cause_of

ENOUGH_HELD_OUT_ROWS, MAX_HELD_OUT_ROWS = 1000, 10_000
MAX_INNER_FOLDS = 3
NO_IMPORTANCES = np.empty(0)


def measure_of(backend: Backend, fold: Fold, kind: ImportanceKind | None) -> Measure | None:
    if kind == "gain" and not family_of(backend.problem.estimator).gains:
        return "model"
    return kind if kind != "permutation" else "out-of-bag" if backend.can_bag(fold) else "held-out"


class Follower:
    def __init__(
        self, backend: Backend, learner: Learner, fold: Fold, measure: Measure | None, keeps: bool, raise_errors: bool
    ) -> None:
        self.measure, self._backend, self._fold = measure, backend, fold
        self.keeps, self._raise_errors = keeps, raise_errors
        self._model, self._judge = learner.follow(keeps), Judge(backend, fold)

    def step(self, units: np.ndarray, rank: bool) -> Step:
        """A scorer's failure is returned. The model's own is raised, and the follower is then of no more use."""
        score, error = np.nan, ""
        own = self.measure if rank and self.measure != "held-out" else None
        predictions = self._model.fit(units, own) if own or len(self._fold.test) else None
        if predictions and len(self._fold.test):
            try:
                (score,) = self._judge.scores(predictions, [units])
            except Exception as failure:
                error = cause_of(failure, self._raise_errors)
        if own or not rank:
            return Step(score, self._model.importances() if own else NO_IMPORTANCES, error)
        by_split = [self._shuffle(units, *inner) for inner in self._inner]
        known = [losses for losses in by_split if np.isfinite(losses).all()]
        return Step(score, sum(known, np.zeros(len(units))) / max(1, len(known)), error)

    def _shuffle(self, units: np.ndarray, model: Model, judge: Judge, donors: Donors) -> np.ndarray:
        """For each unit, the rise in loss when its features are shuffled together."""
        predictions = model.fit(units, "held-out" if self._backend.permutes else None)
        if self._backend.permutes:
            return model.importances()
        unshuffled, rises = judge.losses(predictions), np.zeros(len(units))
        for positions, shuffled in model.shuffled(donors):
            self._backend.threads.check()
            rises[positions] = judge.losses(shuffled) - unshuffled
        return rises

    @cached_property
    def _inner(self) -> list[tuple[Model, Judge, Donors]]:
        """Enough splits of the training rows to measure permutation importance on."""
        backend, problem, inner, n_held_out = self._backend, self._backend.problem, [], 0
        rng = np.random.default_rng([problem.seed, *self._fold.test[:1]])
        for train, test in problem.inner_folds(self._fold, MAX_INNER_FOLDS):
            if n_held_out < ENOUGH_HELD_OUT_ROWS:
                fold, n_held_out = Fold(train, test[:: -(-len(test) // MAX_HELD_OUT_ROWS)]), n_held_out + len(test)
                # A column such as the year may not vary within one block of later rows.
                in_time, count = problem.follows_time, len(fold.test)
                donors = Donors(in_time, rng.integers(len(train), size=count) if in_time else rng.permutation(count))
                inner.append((backend.prepare(fold).follow(self.keeps), Judge(backend, fold), donors))
        return inner
