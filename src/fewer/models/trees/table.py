"""A problem's units as ranked features for the tree engine, prepared when they are first asked for."""

import threading

import numpy as np

from fewer.data.problem import Problem
from fewer.engine.trees.arrays.ranks import RankedTable
from fewer.engine.trees.forest import Slots

_CELLS_AT_ONCE = 2**20
_TINY_TABLE_CELLS = 2**18
_SMALL_TABLE_CELLS = 2**24


class TreeTable:
    def __init__(self, problem: Problem, *, by_value: bool) -> None:
        self._features, self._of_column = problem.features, problem.units.of_column
        self._n_rows, widths = problem.columns.n_rows, problem.features.widths
        self._first_feature = np.cumsum(widths) - widths
        self.unit_widths = np.bincount(self._of_column, widths).astype(np.intp)
        self.mean_width = float(self.unit_widths.mean())
        self._cells = self._n_rows * int(widths.sum())
        self._is_small = self._cells <= _SMALL_TABLE_CELLS
        self.ranked = RankedTable(self._n_rows, int(widths.sum()) if self._is_small else 0, by_value=by_value)
        self._first_slot = np.full(len(self.unit_widths), -1)
        self._lock = threading.Lock()

    def slots(self, units: np.ndarray) -> Slots:
        if not self.has(units):
            self.prepare(units)
        return np.sort(_runs(self._first_slot[units], self.unit_widths[units]).astype(np.uint32))

    def has(self, units: np.ndarray) -> bool:
        return bool(self._first_slot[units].min(initial=0) >= 0)

    def prepare(self, units: np.ndarray) -> None:
        with self._lock:
            if self._cells <= _TINY_TABLE_CELLS or (self._is_small and 8 * len(units) >= len(self.unit_widths)):
                units = np.arange(len(self.unit_widths))  # in one go is much cheaper than a few at a time
            units = units[self._first_slot[units] < 0]
            columns = np.flatnonzero(np.isin(self._of_column, units))
            columns = columns[np.argsort(self._of_column[columns], kind="stable")]
            widths, first_slot = self._features.widths[columns], self.ranked.count
            self.ranked.reserve(first_slot + int(widths.sum()))
            batches = np.cumsum(widths) * self._n_rows // _CELLS_AT_ONCE
            for batch in np.split(columns, np.flatnonzero(np.diff(batches)) + 1) if len(columns) else ():
                widths = self._features.widths[batch]
                identities, owners = _runs(self._first_feature[batch], widths), self._of_column[batch].repeat(widths)
                self.ranked.add(self._features.matrix(batch).T, identities, owners)
            self._first_slot[units] = first_slot + np.cumsum(self.unit_widths[units]) - self.unit_widths[units]


def _runs(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges that begin at `firsts`, one after another."""
    if lengths.max() == 1:
        return firsts
    return np.repeat(firsts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
