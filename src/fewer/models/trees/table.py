"""A problem's columns as ranked features, prepared when first asked for and shared by folds that encode them alike."""

import threading
from functools import cached_property

import numpy as np

from fewer.data.encoding import Encoding, Features
from fewer.data.problem import Problem
from fewer.engine.trees.arrays.ranks import RankedTable
from fewer.engine.trees.forest import Slots
from fewer.models.backend import Batch

_CELLS_AT_ONCE = 2**20
_TINY_TABLE_CELLS = 2**18
_SMALL_TABLE_CELLS = 2**24


class TreeTable:
    def __init__(self, problem: Problem, *, by_value: bool) -> None:
        self.units, self._n_rows, width = problem.units, problem.columns.n_rows, int(problem.widths.sum())
        self._cells, self._n_columns = self._n_rows * width, problem.columns.n_columns
        self.ranked = RankedTable(self._n_rows, width if self._cells <= _SMALL_TABLE_CELLS else 0, by_value=by_value)
        self._plain_slots = np.full(self._n_columns, -1)
        self._encoded_slots: dict[tuple[int, Encoding], int] = {}
        self._maps: dict[tuple, SlotMap] = {}
        self._lock = threading.Lock()

    def map_for(self, features: Features) -> "SlotMap":
        return self._maps.setdefault(tuple(features.encodings.items()), SlotMap(self, features))

    def first_slots(self, features: Features, columns: np.ndarray) -> np.ndarray:
        """For every column, its first feature's slot or -1, once at least these columns are ranked."""
        if self._cells <= _TINY_TABLE_CELLS or (
            self._cells <= _SMALL_TABLE_CELLS and 8 * len(columns) >= self._n_columns
        ):
            columns = np.arange(self._n_columns)  # in one go is much cheaper than a few at a time
        with self._lock:
            firsts, encoded = self._plain_slots.copy(), list(features.encodings)
            firsts[encoded] = [self._encoded_slots.get(key, -1) for key in features.encodings.items()]
            columns = columns[firsts[columns] < 0]
            ends = features.widths[columns].cumsum()
            firsts[columns] = self.ranked.count + ends - features.widths[columns]
            self.ranked.reserve(self.ranked.count + int(ends.max(initial=0)))
            batches = np.flatnonzero(np.diff(ends * self._n_rows // _CELLS_AT_ONCE)) + 1
            for batch in np.split(columns, batches) if len(columns) else ():
                # A feature's random draws must not depend on how wide other columns are in this fold.
                sources, nth = batch.repeat(widths := features.widths[batch]), _runs(np.zeros_like(batch), widths)
                identities = sources + nth * self._n_columns
                self.ranked.add(features.matrix(batch).T, identities, self.units.of_column[sources])
            self._encoded_slots |= {key: int(firsts[key[0]]) for key in features.encodings.items()}
            is_plain = ~np.isin(columns, encoded)
            self._plain_slots[columns[is_plain]] = firsts[columns[is_plain]]
            return firsts


class SlotMap:
    """Where the features of one way to encode the table lie in the ranked table."""

    def __init__(self, table: TreeTable, features: Features) -> None:
        self.ranked, self._table, self._features = table.ranked, table, features

    def slots(self, units: np.ndarray | frozenset[int]) -> Slots:
        columns = self._table.units.columns(units)
        if (firsts := self._firsts[columns]).min() < 0:
            self._firsts = known = self._table.first_slots(self._features, columns)
            firsts = known[columns]
        firsts = _runs(firsts, self._features.widths[columns]) if self._features.encodings else firsts
        slots = firsts.astype(np.uint32)
        slots.sort()
        return slots

    def plan(self, batch: Batch) -> tuple[list[Slots], Slots | None]:
        """The slots of each subset, and those of the subset that they are close to."""
        if len(batch.subsets) > 1:
            self.slots(frozenset().union(*batch.subsets))
        return list(map(self.slots, batch.subsets)), self.slots(batch.near) if batch.near and batch.is_close else None

    @cached_property
    def _firsts(self) -> np.ndarray:
        return np.full(len(self._features.widths), -1)


def _runs(firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges that begin at `firsts`, one after another."""
    return np.repeat(firsts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
