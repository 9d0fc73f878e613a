"""Units: what a search turns on and off. A unit is a source column or a declared group of them."""

from array import array
from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from fewer.data.columns import Columns
from fewer.errors import InputError, did_you_mean

Subset = frozenset[int]
"""Unit numbers. An array with one entry per unit of a subset is in ascending order of unit."""

_LIST, _BITS = b"L", b"B"


def ascending(subset: Iterable[int]) -> np.ndarray:
    units = subset.copy() if isinstance(subset, np.ndarray) else np.fromiter(subset, np.intp)
    units.sort()
    return units


def pack(subset: Subset, n_units: int) -> bytes:
    """A subset's key: its unit numbers, or a bit per unit where that is much shorter."""
    if len(subset) <= 64 or len(subset) <= n_units // 32:
        return _LIST + array("i", sorted(subset)).tobytes()
    mask = np.zeros(n_units, bool)
    mask[np.fromiter(subset, np.intp, len(subset))] = True
    return _BITS + np.packbits(mask).tobytes()


def unpack(key: bytes) -> np.ndarray:
    if key.startswith(_LIST):
        return np.frombuffer(key[1:], np.intc)
    return np.flatnonzero(np.unpackbits(np.frombuffer(key[1:], np.uint8)))


class Units:
    """The units of a table, numbered in the order of their first columns."""

    def __init__(
        self, columns: Columns, groups: Mapping[str, Iterable[Any]] | Iterable[Iterable[Any]] | None = None
    ) -> None:
        self._columns = columns
        self._group_names: dict[int, str] = {}
        leader, grouped = np.arange(columns.n_columns), np.zeros(columns.n_columns, bool)
        groups = () if groups is None else groups
        for name, group in groups.items() if isinstance(groups, Mapping) else ((None, each) for each in groups):
            if isinstance(group, str) or not isinstance(group, Iterable):
                raise InputError(f"feature_groups must hold lists of columns, as in [['a', 'b']], not {group!r}.")
            members = np.unique(self.positions(group))
            if not len(members):
                raise InputError("feature_groups has an empty group; remove it.")
            if grouped[members].any():
                twice = columns.name(members[grouped[members]][0])
                raise InputError(f"Column {twice!r} is in two feature_groups; leave it in one.")
            leader[members], grouped[members] = members[0], True
            self._group_names[int(members[0])] = "+".join(map(columns.name, members)) if name is None else str(name)
        self._leaders, self.of_column = np.unique(leader, return_inverse=True)

    def __len__(self) -> int:
        return len(self._leaders)

    def name(self, unit: int) -> str:
        leader = int(self._leaders[unit])
        return self._group_names.get(leader) or self._columns.name(leader)

    def columns(self, subset: Iterable[int]) -> np.ndarray:
        """The ascending positions in X of a subset's columns."""
        return ascending(subset) if len(self) == len(self.of_column) else np.flatnonzero(self.mask(subset))

    def mask(self, subset: Iterable[int]) -> np.ndarray:
        """For each column of X, whether the subset has it."""
        chosen = np.zeros(len(self), bool)
        chosen[np.fromiter(subset, np.intp)] = True
        return chosen[self.of_column]

    def subset(self, columns: Any) -> Subset:
        """The units of columns given by name, position or boolean mask. A declared group's name also serves."""
        return frozenset(self.of_column[self.positions(columns)].tolist())

    def positions(self, columns: Any) -> np.ndarray:
        columns = [columns] if isinstance(columns, str | Integral) else list(columns)
        if len(columns) == self._columns.n_columns and all(isinstance(flag, bool | np.bool_) for flag in columns):
            return np.flatnonzero(columns)
        return np.array([self._position(column) for column in columns], np.intp)

    def _position(self, column: Any) -> int:
        width = self._columns.n_columns
        if isinstance(column, Integral) and not isinstance(column, bool):
            labelled = self._by_name.get(column)
            if labelled is not None and labelled != int(column) % width and -width <= int(column) < width:
                raise InputError(
                    f"{column} is the name of one column and the position of another; give a boolean mask, or make "
                    "the names text with X.rename(columns=str)."
                )
            if labelled is not None:
                return labelled
            if not -width <= int(column) < width:
                raise InputError(f"There is no column {column}: positions run from 0 to {width - 1}.")
            return int(column) % width
        if column in self._by_name:
            return self._by_name[column]
        for leader, name in self._group_names.items():
            if name == column:
                return leader
        if self._columns.names is None:
            raise InputError(f"X has no column names, so {column!r} cannot be found; give a position or pass a frame.")
        raise InputError(f"There is no column {column!r}; {did_you_mean(column, self._by_name, 'check its spelling.')}")

    @cached_property
    def _by_name(self) -> dict[Any, int]:
        return {name: position for position, name in enumerate(self._columns.names or ())}
