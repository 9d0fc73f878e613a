"""The loop of an elimination, and which units it lets go at each size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from fewer.data.columns import Columns
from fewer.data.encoding import Features
from fewer.data.problem import Problem
from fewer.data.sampling import sample_rows
from fewer.data.units import Subset, ascending
from fewer.engine.blas import one_blas_thread
from fewer.models.answers import ImportanceKind, Path, Step
from fewer.ranking.statistics import f_test

MEMORY = 0.6
"""The weight of a unit's merit at the size before. Averaging over sizes steadies importances at no cost."""
OVERLAP_ROWS, OVERLAP_FEATURES = 500, 600
QUICK_TO_SORT = 100


def eliminate_stepwise(
    problem: Problem,
    fit_each: Callable[[list[Subset], bool], Sequence[Step]],
    folds: Sequence[int | None],
    start: Subset,
    sizes: Sequence[int],
    kind: ImportanceKind,
    required: Subset,
) -> Iterator[list[Path]]:
    """Run one elimination per fold side by side, and yield the paths so far after each size.

    `fit_each` gets one subset per fold and whether their importances are needed.
    """
    descents = [Descent(problem, fold, start, sizes, kind, required) for fold in folds]
    for _ in sizes:
        steps = fit_each([frozenset(descent.units.tolist()) for descent in descents], descents[0].needs_ranking)
        for descent, step in zip(descents, steps, strict=True):
            descent.take(step)
        yield [descent.path for descent in descents]


class Descent:
    """One elimination under way. `units` are those that are left, in ascending order."""

    def __init__(
        self,
        problem: Problem,
        fold: int | None,
        start: Subset,
        sizes: Sequence[int],
        kind: ImportanceKind,
        required: Subset,
    ) -> None:
        self.units, self._sizes = ascending(start), sizes
        self._positions = np.arange(len(start))
        self._is_free = ~np.isin(self.units, ascending(required)) if required else None
        self._merit = DistinctMerit(problem, fold, self.units) if kind == "distinct" else None
        self._scores, self._lifetimes = np.full(len(sizes), np.nan), np.ones(len(start), np.intp)
        self._done, self._error = 0, ""

    @property
    def needs_ranking(self) -> bool:
        return self._done < len(self._sizes) - 1

    @property
    def path(self) -> Path:
        self._lifetimes[self._positions] = min(self._done + 1, len(self._sizes))
        return Path(self._scores[: self._done], self._lifetimes, self._error)

    def run(self, fit: Callable[[np.ndarray, bool], Step]) -> Path:
        """To the end. `fit` gets the units that are left, and whether their importances are needed."""
        for _ in self._sizes:
            self.take(fit(self.units, self.needs_ranking))
        return self.path

    def take(self, step: Step) -> None:
        """Record the fit on `units`, and let the weakest of them go."""
        self._scores[self._done], self._error = step.score, self._error or step.error
        self._done += 1
        if self._done == len(self._sizes):
            return
        worth = self._merit.update(self._positions, step.importances) if self._merit else step.importances
        count = len(worth) - self._sizes[self._done]
        if self._is_free is None:
            leaving = _lowest(worth, count)
        else:
            free = self._is_free[self._positions].nonzero()[0]
            leaving = free[_lowest(worth[free], count)]
        self._lifetimes[self._positions[leaving]] = self._done
        stays = np.ones(len(worth), bool)
        stays[leaving] = False
        self.units, self._positions = self.units[stays], self._positions[stays]


def _lowest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` lowest. Of equal values the first is lowest, and NaN is highest."""
    if len(values) <= QUICK_TO_SORT:
        return values.argsort(kind="stable")[:count]
    last = np.fmin.reduce(values) if count == 1 else np.partition(values, count - 1)[count - 1]
    low = (~(values > last)).nonzero()[0]
    return low[values[low].argsort(kind="stable")[:count]]


class DistinctMerit:
    """Importance that is averaged over the sizes so far, less the part that a stronger unit duplicates.

    With more units than rows, a forest never tries most of them, so an F-test on the training rows helps.
    """

    @one_blas_thread
    def __init__(self, problem: Problem, fold: int | None, units: np.ndarray) -> None:
        self._problem, self._units, self._merit = problem, units, np.zeros(len(units))
        self._widths = np.bincount(problem.units.of_column, problem.features.widths)[units]
        self._overlap: np.ndarray | None = None
        self._compared = units
        rows = problem.training_rows(fold)
        self._n_rows, self._evidence = len(rows), np.zeros(len(units))
        if len(units) > len(rows) and problem.y.ndim == 1:
            weights = np.bincount(rows, None if problem.weights is None else problem.weights[rows], len(problem.y))
            self._evidence = np.maximum(f_test(replace(problem, weights=weights), frozenset(units.tolist())), 0) ** 2

    def update(self, left: np.ndarray, importances: np.ndarray) -> np.ndarray:
        """The merits of the units at the positions `left`."""
        screen = min(1, len(left) / self._n_rows) * _shares(self._evidence[left])
        merit = self._merit[left] = MEMORY * self._merit[left] + _shares(importances) + screen
        if self._overlap is None and self._widths[left].sum() <= OVERLAP_FEATURES:
            self._overlap, self._compared = _overlap(self._problem, self._units[left]), left
        if self._overlap is None:
            return merit
        places = np.searchsorted(self._compared, left)
        place_in_order = merit.argsort(kind="stable").argsort()
        duplicated = (self._overlap[np.ix_(places, places)] * (place_in_order > place_in_order[:, None])).max(axis=1)
        # Noise often has an importance below zero, and would otherwise leave before a column that never varies.
        is_constant = (self._overlap.diagonal()[places] == 0) & (merit == 0)
        return np.where(is_constant, -np.inf, merit - np.maximum(merit, 0) * duplicated)


def _shares(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values[np.isfinite(values)]).sum() or 1)


@one_blas_thread
def _overlap(problem: Problem, units: np.ndarray) -> np.ndarray:
    """[unit, other]: the squared rank correlation of each of a unit's features with the other's nearest, averaged."""
    columns = problem.units.columns(units.tolist())
    columns = columns[np.argsort(problem.units.of_column[columns], kind="stable")]
    rows = sample_rows(problem.y, False, OVERLAP_ROWS, problem.seed, 0)
    features, places = problem.features, columns
    if len(rows) < problem.columns.n_rows:
        features, places = Features(Columns(problem.columns.take(rows, columns))), np.arange(len(columns))
    ranks = rankdata(np.nan_to_num(features.matrix(places), nan=np.inf), axis=0).astype(float)
    ranks = 2 * ranks - (len(rows) + 1)  # whole numbers, so that the products are exact on any number of threads
    products = ranks.T @ ranks
    lengths = np.maximum(products.diagonal(), 1)
    firsts = np.flatnonzero(np.diff(problem.units.of_column[columns].repeat(features.widths[places]), prepend=-1))
    nearest = np.maximum.reduceat(products**2 / np.outer(lengths, lengths), firsts, axis=1)
    return np.add.reduceat(nearest, firsts) / np.diff([*firsts, len(lengths)])[:, None]
