"""Elimination within each fold and on all rows, put together as one curve."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fewer.data.units import Subset, ascending
from fewer.models.answers import ImportanceKind, Path, Step
from fewer.models.fitter import Fitter
from fewer.ranking.elimination import eliminate_stepwise
from fewer.running.work import Work

SECONDS_WORTH_SAVING, SECONDS_WORTH_WATCHING = 2.0, 5.0
FEW_SIZES = 25


class Curve(NamedTuple):
    units: np.ndarray
    """The pool, in ascending order."""
    sizes: Sequence[int]
    """Descending."""
    fold_scores: np.ndarray
    """[size, fold]"""
    lifetimes: np.ndarray
    """For each of `units`, at how many of the sizes it was present on all rows."""
    error: str = ""

    def subset(self, step: int) -> Subset:
        """What is left on all rows at `sizes[step]`."""
        return frozenset(self.units[self.lifetimes > step].tolist())


def curves(
    work: Work, pool: Subset, sizes: Sequence[int], kind: ImportanceKind, required: Subset
) -> Iterator[tuple[Curve, float]]:
    """Yield the curve as far as it is known, and the fraction done."""
    folds, units = [None, *range(len(work.fitter.problem.folds))], ascending(pool)
    seconds = np.cumsum([work.fitter.cost(size) for size in sizes])

    def curve(paths: Sequence[Path]) -> Curve:
        scores = np.column_stack([path.scores for path in paths[1:]])
        error = next((path.error for path in paths if path.error), "")
        return Curve(units, sizes[: len(scores)], scores, paths[0].lifetimes, error)

    def fit_each(subsets: list[Subset], rank: bool) -> list[Step]:
        asked = [(subset, fold, kind if rank else None) for subset, fold in zip(subsets, folds, strict=True)]
        return list(work.each(_step, asked, Step))

    # Going a size at a time gives the same paths, and leaves a curve to choose from if the run is cut short. It forgoes
    # repair, which saves little when the steps are few and large.
    total, is_coarse = seconds[-1] * len(folds), len(sizes) <= FEW_SIZES
    if not work.fitter.repairs or total > work.budget.seconds_left or (is_coarse and total > SECONDS_WORTH_WATCHING):
        steps = eliminate_stepwise(work.fitter.problem, fit_each, folds, pool, sizes, kind, required)
        for paths, spent in zip(steps, seconds, strict=True):
            yield curve(paths), spent / seconds[-1]
        return
    groups = [[fold] for fold in folds] if work.n_machines > 1 or seconds[-1] > SECONDS_WORTH_SAVING else [folds]
    paths = []
    for stacked in work.each(eliminate, [(group, pool, tuple(sizes), kind, required) for group in groups], Path):
        paths += [
            Path(scores, lifetimes, stacked.error)
            for scores, lifetimes in zip(stacked.scores, stacked.lifetimes, strict=True)
        ]
        if len(paths) < len(folds):
            yield Curve(units, [], np.empty((0, len(folds) - 1)), paths[0].lifetimes), len(paths) / len(folds)
    yield curve(paths), 1.0


def eliminate(
    fitter: Fitter,
    folds: Sequence[int | None],
    pool: Subset,
    sizes: Sequence[int],
    kind: ImportanceKind,
    required: Subset,
) -> Path:
    """The folds' paths as one, with a row for each."""
    scores, lifetimes, errors = zip(*fitter.eliminate(folds, pool, sizes, kind, required), strict=True)
    return Path(np.array(scores), np.array(lifetimes), next(filter(None, errors), ""))


def _step(fitter: Fitter, subset: Subset, fold: int | None, kind: ImportanceKind | None) -> Step:
    return fitter.step(subset, fold, kind)
