"""The plain answer to each question, by fitting the estimator itself. Native fitters override what they do faster."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from fewer.data.problem import Fold, Problem
from fewer.data.units import Subset
from fewer.errors import InputError
from fewer.models.answers import ImportanceKind, Importances, Path, Scores, Step, Stopped, describe
from fewer.models.plain.cost import fit_bytes, fit_seconds
from fewer.models.plain.importance import despite_failures, measure_importances, model_importances
from fewer.models.plain.training import Trainer
from fewer.ranking.elimination import eliminate_stepwise


class Fitter:
    """Fits one problem's model on subsets. Folds are named by their position in `problem.folds`; None is all rows.

    Whatever is prepared from the data belongs in a `cached_property`: those are left out when a fitter is pickled,
    so each worker prepares its own, once.
    """

    engine: ClassVar[str] = "sklearn"
    """A "native" fitter is handed whole batches, which it spreads over `threads` itself."""
    repairs: ClassVar[bool] = False
    """Whether `eliminate` reuses work between sizes. If not, it is run a size at a time and saved after each."""
    is_linear: ClassVar[bool] = False
    """Whether it is the linear engine, whose rankings the planner trusts on a wide table."""

    def __init__(
        self,
        problem: Problem,
        threads: int = 1,
        *,
        raise_errors: bool = False,
        importance_getter: Callable[[Any], np.ndarray] | None = None,
    ) -> None:
        """`importance_getter` maps a fitted estimator to one importance per feature that it was given."""
        self.problem = problem
        self.threads = threads
        self.raise_errors = raise_errors
        self.importance_getter = importance_getter
        self.stopped = False

    @classmethod
    def why_not(cls, problem: Problem) -> str | None:
        """Why this class cannot stand in for the problem's estimator, as a clause; None if it can."""
        return None

    def score(self, subsets: Sequence[Subset], folds: Sequence[int], near: Subset | None = None) -> Scores:
        """Held-out scores. `near` is a hint that the subsets differ little from it, and never changes the answer."""
        scores = Scores(np.full((len(subsets), len(folds)), np.nan), {})
        for row, subset in enumerate(subsets):
            for column, fold in enumerate(folds):
                scores.values[row, column], _, error = self.step(subset, fold, None)
                if error:
                    scores.errors[row] = error
                    break
        return scores

    def walk_cost(self, n_free: int, n_required: int) -> float | None:
        """Estimated seconds per fold for `score_every`, or None if this fitter cannot walk."""
        return None

    def score_every(self, free: Sequence[int], required: Subset, folds: Sequence[int]) -> np.ndarray:
        """[fold, mask]: the score of `required` plus the units `free[i]` for each bit i of the mask.

        The entry for a subset with no units is ignored.
        """
        raise NotImplementedError

    def importances(
        self, subset: Subset, fold: int | None, kind: ImportanceKind, shadow_seed: int | None = None
    ) -> Importances:
        """Measured within the fold's training rows. With a seed, a shuffled copy of each unit is fitted beside it."""

        def measure(subset: Subset) -> Importances:
            return measure_importances(
                self.trainer, subset, fold, kind, shadow_seed, self.importance_getter, self.check
            )

        return measure(subset) if self.raise_errors else despite_failures(measure, self.trainer, subset, fold)

    def eliminate(
        self, folds: Sequence[int | None], start: Subset, sizes: Sequence[int], kind: ImportanceKind, required: Subset
    ) -> list[Path]:
        """For each fold, drop the least important units down `sizes`, which descend from `len(start)`."""

        def fit_each(subsets: list[Subset], rank: bool) -> list[Step]:
            return [
                self.step(subset, fold, kind if rank else None) for subset, fold in zip(subsets, folds, strict=True)
            ]

        *_, paths = eliminate_stepwise(self.problem, fit_each, folds, start, sizes, kind, required)
        return paths

    def step(self, subset: Subset, fold: int | None, kind: ImportanceKind | None) -> Step:
        """One fit's held-out score and, if a kind is named, importances. A failure is returned, not raised."""
        self.check()
        score, error = np.nan, ""
        try:
            if fold is not None:
                fitted = self.trainer.fit(subset, self.problem.folds[fold])
                score = fitted.score()
                if kind == "model":
                    return Step(score, model_importances(fitted, self.importance_getter))
        except (InputError, MemoryError):
            raise
        except Exception as failure:
            if self.raise_errors:
                raise
            error = describe(failure)
        return Step(score, self.importances(subset, fold, kind).real if kind else np.empty(0), error)

    def on_folds(self, folds: Sequence[Fold]) -> Self:
        """The same prepared data on other folds. A subclass drops here whatever it keeps per fold."""
        other = copy.copy(self)
        vars(other).update(vars(self), problem=replace(self.problem, folds=folds))
        vars(other).pop("trainer", None)
        return other

    def with_estimator(self, estimator: Any) -> Self:
        """The same data and folds for an estimator of the same class with other parameters."""
        problem = replace(self.problem, estimator=estimator)
        return type(self)(
            problem, self.threads, raise_errors=self.raise_errors, importance_getter=self.importance_getter
        )

    def cost(self, size: int) -> float:
        """Estimated seconds for one fit on one fold with `size` units. It reads no clock, so plans are repeatable."""
        return fit_seconds(self.problem, size)

    def memory(self) -> int:
        """Estimated peak bytes of one worker, beyond the table itself."""
        return fit_bytes(self.problem)

    def stop(self) -> None:
        """Make running and later work raise `Stopped`. It is called from another thread."""
        self.stopped = True

    def check(self) -> None:
        if self.stopped:
            raise Stopped("max_time")

    @cached_property
    def trainer(self) -> Trainer:
        return Trainer(self.problem)

    def __getstate__(self) -> dict[str, Any]:
        prepared = {name for name in vars(self) if isinstance(getattr(type(self), name, None), cached_property)}
        return {name: value for name, value in vars(self).items() if name not in prepared}
