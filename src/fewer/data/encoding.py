"""Columns as the numbers that a model takes: one-hot levels, parts of dates, and gaps as NaN.

No encoding looks at the target or at another column, so encoding a table and slicing it can be done in either order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from fewer.data.columns import Columns, Holds

MAX_DUMMIES = 32
DATE_PARTS = {Holds.DATES: ("days", "month", "weekday"), Holds.TIMESTAMPS: ("days", "month", "weekday", "hour")}
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Dummies:
    """The levels that get a feature each. None is the missing level; if `pooled`, a last feature takes the rest."""

    levels: tuple[str | None, ...]
    pooled: bool

    @classmethod
    def learn(cls, codes: np.ndarray, levels: Sequence[str | None], cap: int = MAX_DUMMIES) -> Self:
        counts = np.bincount(codes, minlength=len(levels))
        seen = np.flatnonzero(counts)
        pooled = len(seen) > cap
        kept = np.sort(np.argsort(-counts, kind="stable")[: cap - 1]) if pooled else seen
        return cls(tuple(levels[code] for code in kept), pooled)

    @property
    def names(self) -> list[str]:
        return ["missing" if level is None else level for level in self.levels] + ["other"] * self.pooled

    def positions(self, codes: np.ndarray, levels: Sequence[str | None]) -> np.ndarray:
        """The feature that each row sets, or -1 for a level that has none."""
        known = {level: position for position, level in enumerate(self.levels)}
        rest = len(self.levels) if self.pooled else -1
        return np.array([known.get(level, rest) for level in levels], np.int32)[codes]

    def one_hot(self, codes: np.ndarray, levels: Sequence[str | None]) -> np.ndarray:
        return (np.arange(len(self.names))[:, None] == self.positions(codes, levels)).T


def date_parts(moments: pl.Series, holds: Holds) -> np.ndarray:
    """[row, part], in the order of `DATE_PARTS`."""
    parts = [moments.dt.epoch("s") / SECONDS_PER_DAY, moments.dt.month(), moments.dt.weekday(), moments.dt.hour()]
    return np.column_stack([part.cast(pl.Float64).to_numpy() for part in parts[: len(DATE_PARTS[holds])]])


def feature_names(name: str, holds: Holds, dummies: Dummies | None) -> list[str]:
    if holds == Holds.NUMBERS:
        return [name]
    return [f"{name}_{part}" for part in (dummies.names if dummies else DATE_PARTS[holds])]


class Features:
    """The encoded table, handed out a few source columns at a time so that it never has to exist whole."""

    def __init__(self, columns: Columns, dummies: dict[int, Dummies] | None = None) -> None:
        """`dummies`, by column, replays the levels of another table. By default they are learnt from this one."""
        self.columns = columns
        self._dummies = dict(dummies or {})

    def dummies(self, column: int) -> Dummies:
        if column not in self._dummies:
            self._dummies[column] = Dummies.learn(*self.columns.levels(column))
        return self._dummies[column]

    @cached_property
    def widths(self) -> np.ndarray:
        """The number of features of every column."""
        widths = np.ones(self.columns.n_columns, np.intp)
        for column in np.flatnonzero(self.columns.holds != Holds.NUMBERS).tolist():
            widths[column] = len(self.names(column))
        return widths

    def names(self, column: int) -> list[str]:
        """The names of one column's features, such as `Alcohol_full_bar`."""
        holds = self.columns.holds[column]
        return feature_names(self.columns.name(column), holds, self.dummies(column) if holds == Holds.LEVELS else None)

    def of(self, column: int, dtype: type = np.float32) -> np.ndarray:
        """One column's features, as [row, feature]."""
        holds = Holds(self.columns.holds[column])
        if holds == Holds.NUMBERS:
            return self.columns.numbers(np.array([column]), dtype)
        if holds == Holds.LEVELS:
            return self.dummies(column).one_hot(*self.columns.levels(column)).astype(dtype)
        return date_parts(self.columns.moments(column), holds).astype(dtype)

    def matrix(self, columns: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """Several columns' features side by side, as [row, feature]. Far quicker than `of` on many columns."""
        is_number = self.columns.holds[columns] == Holds.NUMBERS
        if is_number.all():
            return self.columns.numbers(columns, dtype)
        ends = np.cumsum(self.widths[columns])
        matrix = np.empty((self.columns.n_rows, ends[-1]), dtype, order="F")
        matrix[:, ends[is_number] - 1] = self.columns.numbers(columns[is_number], dtype)
        for column, end in zip(columns[~is_number].tolist(), ends[~is_number], strict=True):
            matrix[:, end - self.widths[column] : end] = self.of(column, dtype)
        return matrix
