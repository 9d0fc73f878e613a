"""Importance that is averaged over the sizes so far, less the part that a stronger unit duplicates."""

import numpy as np
from scipy.stats import rankdata

from fewer.data.problem import Problem
from fewer.data.units import Subset, ascending
from fewer.engine.blas import one_blas_thread
from fewer.ranking.f_test import f_test

MEMORY = 0.6
"""The weight of a unit's merit at the size before. Averaging over sizes steadies importances at no cost."""
OVERLAP_ROWS, OVERLAP_FEATURES = 500, 600
CELLS_AT_ONCE = 2**20


class DistinctMerit:
    """With more units than rows, a forest never tries most of them, so an F-test on the training rows helps."""

    @one_blas_thread
    def __init__(self, problem: Problem, rows: np.ndarray, pool: Subset, prices: np.ndarray | None = None) -> None:
        """With `prices`, the one of two near copies that gives less for its price is the duplicate."""
        self._problem, self._rows, self._units = problem, rows, ascending(pool)
        self._prices = np.ones(len(pool)) if prices is None else prices[self._units]
        self._merit, self._evidence = np.zeros((2, len(pool)))
        widths = problem.features(rows).widths
        self._widths = np.bincount(problem.units.of_column, widths)[self._units]
        self._overlap: np.ndarray | None = None
        if len(pool) > len(rows) and problem.target.is_vector:
            self._evidence = np.maximum(f_test(problem, rows, pool), 0) ** 2

    def update(self, left: np.ndarray, importances: np.ndarray) -> np.ndarray:
        """The merits of the units at the positions `left`."""
        screen = min(1, len(left) / len(self._rows)) * _shares(self._evidence[left])
        merit = self._merit[left] = MEMORY * self._merit[left] + _shares(importances) + screen
        if self._overlap is None and self._widths[left].sum() <= OVERLAP_FEATURES:
            self._overlap, self._compared = _overlap(self._problem, self._rows, self._units[left]), left
        # By the whole price, cheap noise would outlast a dear unit that nothing can replace.
        prices, discounts = self._prices[left], self._prices[left] ** -0.5
        if self._overlap is None:
            return merit * discounts
        places = np.searchsorted(self._compared, left)
        place_in_order = (merit / prices).argsort(kind="stable").argsort()
        duplicated = (self._overlap[np.ix_(places, places)] * (place_in_order > place_in_order[:, None])).max(axis=1)
        # Noise often has an importance below zero, and would otherwise leave before a column that never varies.
        is_constant = (self._overlap.diagonal()[places] == 0) & (merit == 0)
        return np.where(is_constant, -np.inf, (merit - np.maximum(merit, 0) * duplicated) * discounts)


def _shares(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values[np.isfinite(values)]).sum() or 1)


@one_blas_thread
def _overlap(problem: Problem, rows: np.ndarray, units: np.ndarray) -> np.ndarray:
    """[unit, other]: the squared rank correlation of each of a unit's features with the other's nearest, averaged."""
    columns = problem.units.columns(units.tolist())
    columns = columns[np.argsort(problem.units.of_column[columns], kind="stable")]
    features = problem.features(rows)
    if len(rows) > OVERLAP_ROWS:
        rows = rows[np.sort(np.random.default_rng(problem.seed).permutation(len(rows))[:OVERLAP_ROWS])]
    parts = np.array_split(columns, min(len(columns), 1 + len(columns) * problem.columns.n_rows // CELLS_AT_ONCE))
    values = np.hstack([features.matrix(part)[rows] for part in parts])
    ranks = rankdata(np.nan_to_num(values, nan=np.inf), axis=0).astype(float)
    ranks = 2 * ranks - (len(rows) + 1)  # whole numbers, so that the products are exact on any number of threads
    products = ranks.T @ ranks
    lengths = np.maximum(products.diagonal(), 1)
    firsts = np.flatnonzero(np.diff(problem.units.of_column[columns].repeat(features.widths[columns]), prepend=-1))
    nearest = np.maximum.reduceat(products**2 / np.outer(lengths, lengths), firsts, axis=1)
    return np.add.reduceat(nearest, firsts) / np.diff([*firsts, len(lengths)])[:, None]
