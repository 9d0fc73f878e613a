"""Runs stages in order, each from what the last one left, and turns the end of the chain into one answer."""

import warnings
from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from fewer.data.problem import Fold
from fewer.data.units import Subset, ascending
from fewer.errors import InputError
from fewer.evaluation.candidate import Candidate, best_of
from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.size_rule import Choice, smallest_within_tolerance
from fewer.models.answers import Stopped
from fewer.ranking.statistics import f_test
from fewer.search.base import Handoff, Search
from fewer.selection.tuning import Tuner


class Chain:
    def __init__(self, stages: Sequence[Search], evaluator: Evaluator) -> None:
        self.stages, self.evaluator = stages, evaluator
        self.handoff = Handoff(frozenset(range(evaluator.n_units)))
        self.stopped_by: str | None = None
        self.interruption: KeyboardInterrupt | None = None
        self._pool_as_answer: Candidate | None = None

    def run(self, around_stage: Callable[[str], AbstractContextManager]) -> None:
        with self._until_stopped():
            for position, stage in enumerate(self.stages):
                self.evaluator.begin(stage.name, (position / len(self.stages), (position + 1) / len(self.stages)))
                with around_stage(stage.name):
                    ended_with_pool = self._run_stage(stage, position)
            if ended_with_pool:
                self._answer_with_pool()
            return
        if self.evaluator.held is not None:
            self._narrow(self.evaluator.held)

    def choose(self, by_tolerance: bool, max_loss: float | None, fresh: Callable[[], list[Fold] | None]) -> Choice:
        """Apply the size rule. Raises if nothing could be scored, and warns once if some candidates failed."""
        evaluator = self.evaluator
        best = self._pool_as_answer or evaluator.best
        self._report_failures(has_answer=best is not None)
        if best is None or self._pool_as_answer or not by_tolerance:
            best = best or self._unscored_guess()
            return Choice(best, best)
        front = evaluator.front if evaluator.costs is None else evaluator.history.best_by_cost
        n_rows = evaluator.problem.columns.n_rows
        with self._until_stopped():
            if evaluator.is_adaptive and not self.is_cut_short and (folds := fresh()):
                rescore = partial(evaluator.rescore, fitter=evaluator.fitter.on_folds(folds))
                return smallest_within_tolerance(front, evaluator.limits.cost, max_loss, rescore, n_rows)
        return smallest_within_tolerance(front, evaluator.limits.cost, max_loss, None, n_rows)

    def tune(self, tuner: Tuner, subset: Subset) -> dict[str, Any]:
        """The model's best parameters on the chosen subset; none if the run is cut short."""
        evaluator, problem = self.evaluator, self.evaluator.problem
        with self._until_stopped():
            if not self.is_cut_short:
                evaluator.begin("tuning", (1.0, 1.0))
                return tuner.tune(
                    lambda model: evaluator.rescore([subset], evaluator.fitter.with_estimator(model))[0],
                    n_rows=len(problem.folds[0].train),
                    n_features=int(problem.features.widths[problem.units.columns(subset)].sum()),
                )
        return {}

    @property
    def is_cut_short(self) -> bool:
        return self.stopped_by in ("max_time", "callback", "interrupt")

    def _run_stage(self, stage: Search, position: int) -> bool:
        """Returns whether the stage ended with a pool, and not with scored candidates."""
        evaluator, given = self.evaluator, self.handoff
        evaluator.ranking = None
        try:
            left = stage.run(evaluator, given, np.random.default_rng([evaluator.problem.seed, 2, position]))
        except Stopped as stop:
            if stop.reason != "patience":
                raise
            self.stopped_by, left = "patience", evaluator.held
        if left is None:
            best = best_of(each for each in evaluator.front if each.subset <= given.pool)
            prior = given.prior if evaluator.ranking is None else evaluator.ranking
            self.handoff = replace(given, start=best.subset if best else given.start, prior=prior)
        else:
            self._narrow(left)
        return left is not None

    def _narrow(self, left: Handoff) -> None:
        given = self.handoff
        if not isinstance(left, Handoff):
            raise InputError(
                f"The {self.evaluator.stage} search returned a {type(left).__name__}; return None or a Handoff."
            )
        left = replace(left, pool=self.evaluator.checked(left.pool))
        prior = given.prior if left.prior is None else np.asarray(left.prior)
        if prior is not None and prior.shape != (self.evaluator.n_units,):
            raise InputError(
                f"The {self.evaluator.stage} search handed on a prior of shape {prior.shape}; "
                f"give one number for each of the table's {self.evaluator.n_units:,} units, in the pool or not."
            )
        pool = self._resized(left.pool, prior, len(left.pool | self.evaluator.required))
        start = left.start or (given.start or frozenset()) & pool
        self.handoff = Handoff(pool, start or None, prior, {**given.verdicts, **left.verdicts})

    def _answer_with_pool(self) -> None:
        evaluator, prior = self.evaluator, self.handoff.prior
        pool = self._resized(self.handoff.pool, prior, min(len(self.handoff.pool), evaluator.max_size))
        self._pool_as_answer = evaluator.candidate(pool)
        if self._pool_as_answer is None:
            harmful = frozenset(ascending(pool)[np.isneginf(evaluator.importances(pool).real)].tolist())
            prior = np.zeros(evaluator.n_units) if prior is None else prior.astype(float)
            prior[list(harmful)] = -np.inf
            self._pool_as_answer = evaluator.candidate(self._resized(pool - harmful, prior, len(pool - harmful)))

    def _resized(self, subset: Subset, prior: np.ndarray | None, size: int) -> Subset:
        """The required units, then the subset's, then others by their prior, up to `size` or at least the minimum."""
        evaluator, units = self.evaluator, np.arange(self.evaluator.n_units)
        keys = [np.zeros(len(units)) if prior is None else -prior]
        keys += [~np.isin(units, ascending(each)) for each in (subset, evaluator.required)]
        return frozenset(np.lexsort(keys)[: max(size, evaluator.min_size)].tolist())

    def _unscored_guess(self) -> Candidate:
        """When the run ended before any subset of an allowed size had a score."""
        evaluator, everything = self.evaluator, frozenset(range(self.evaluator.n_units))
        scored = evaluator.history.best_by_size
        nearest = (
            scored[min(scored, key=lambda size: abs(size - evaluator.max_size))].subset
            if scored
            else self.handoff.start or self.handoff.pool
        )
        prior = evaluator.ranking if evaluator.ranking is not None and evaluator.ranking.any() else self.handoff.prior
        if prior is None and not evaluator.limits.allows(len(nearest)) and evaluator.problem.y.ndim == 1:
            prior = f_test(evaluator.problem, everything)
        sentence = (
            f"The search ended ({self.stopped_by}) before a set of an allowed size was scored, "
            "so the columns are a guess."
        )
        evaluator.note(sentence)
        if self.interruption is None:
            warnings.warn(sentence, stacklevel=2)
        return Candidate(
            self._resized(nearest, prior, min(len(nearest), evaluator.max_size)),
            np.nan,
            np.full(evaluator.n_folds, np.nan),
        )

    def _report_failures(self, has_answer: bool) -> None:
        history, problem = self.evaluator.history, self.evaluator.problem
        cause = history.first_error or "the score was not a number"
        ran_out = self.is_cut_short or (self.stopped_by and history.best_by_size)
        if not has_answer and not ran_out:
            if not history.count:
                raise InputError("The search scored nothing; it must call evaluator.score, or return a Handoff.")
            if not history.n_failed and not history.first_error:
                raise InputError(
                    "The search scored no subset that keep, size, min_features and max_features allow; "
                    "use another search, or end the chain with one that does."
                )
            what = f"{type(problem.estimator).__name__} and the scorer '{problem.metric}'"
            raise InputError(f"No subset of an allowed size could be scored with {what}. The first cause: {cause}")
        if history.n_failed:
            sentence = f"{history.n_failed:,} of {history.count:,} candidates failed. The first cause: {cause}"
            self.evaluator.note(sentence)
            warnings.warn(sentence, FitFailedWarning, stacklevel=2)

    @contextmanager
    def _until_stopped(self) -> Generator[None]:
        try:
            yield
        except KeyboardInterrupt as interruption:
            self.stopped_by, self.interruption = "interrupt", interruption
        except Stopped as stop:
            self.stopped_by = stop.reason
