"""A few thousand rows as one matrix of numbers, so that the checks cost the same on any table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewer.data.columns import Columns, Holds
from fewer.data.target import Target
from fewer.data.units import Units

ROWS = 4_000
CELLS = 10_000_000
FEWEST_ROWS = 200


def as_codes(columns: Columns, column: int) -> np.ndarray:
    """One column as integers from 0 that keep its order. Missing is the last of them."""
    holds = columns.holds[column]
    return columns.levels(column)[0] if holds == Holds.LEVELS else _dense(as_numbers(columns, column))


def as_numbers(columns: Columns, column: int) -> np.ndarray:
    """One column as floats: a date as its time, a level as its code."""
    holds = columns.holds[column]
    if holds == Holds.NUMBERS:
        return columns.numbers(np.array([column]))[:, 0]
    values = columns.levels(column)[0] if holds == Holds.LEVELS else columns.moments(column).dt.epoch("us").to_numpy()
    return values.astype(float)


def _dense(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True, axis=0 if values.ndim > 1 else None)[1].ravel()


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray
    """Positions in the table, in random order: ties in a column must not reveal how the file was sorted."""
    values: np.ndarray
    """[row, unit]. A category is its code, and a unit of several columns is the code of their combination."""
    is_category: np.ndarray

    @classmethod
    def of(cls, columns: Columns, units: Units, target: Target, seed: int) -> Self:
        count = int(np.clip(CELLS // columns.n_columns, FEWEST_ROWS, ROWS))
        rows = np.random.default_rng(seed).permutation(target.sample(count, seed, per_class=100))
        part = Columns(columns.take(rows, None))
        members = np.bincount(units.of_column)
        alone = members[units.of_column] == 1
        is_number = part.holds == Holds.NUMBERS
        values, is_category = np.empty((len(rows), len(units)), order="F"), members > 1
        for block in part.blocks(alone & is_number):
            values[:, units.of_column[block]] = part.numbers(block)
        for column in np.flatnonzero(alone & ~is_number).tolist():
            values[:, units.of_column[column]] = as_numbers(part, column)
            is_category[units.of_column[column]] = part.holds[column] == Holds.LEVELS
        for unit in np.flatnonzero(members > 1).tolist():
            values[:, unit] = _dense(np.column_stack([as_codes(part, each) for each in units.columns([unit]).tolist()]))
        return cls(rows, values, is_category)

    def blocks(self, mask: np.ndarray) -> list[np.ndarray]:
        """The marked units, in runs that are small enough to sort at once."""
        units, width = np.flatnonzero(mask), max(1, 1_000_000 // len(self.rows))
        return [units[first : first + width] for first in range(0, len(units), width)]
