"""A table as it was read, with the decisions behind it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

from fewer.reading.notices import Notice
from fewer.reading.options import ReadOptions

Kind = Literal["number", "boolean", "category", "date", "text", "list", "empty"]
"""Numbers keep their numeric type, dates are Date or Datetime with no zone, and categories are mostly String."""


class Column(NamedTuple):
    """How one column was read."""

    kind: Kind
    spelling: str | None = None
    """The decimal mark of numbers or the order of dates ("dmy"), where the cells showed one."""
    declared: bool = False
    """The user stated the kind."""
    unit: str | None = None
    """What the cells were written in: "kg", "%", "$ and €", or for dates stored as numbers a form like "yyyymm"."""
    gap_codes: tuple[float, ...] = ()
    """Numbers that stand for a missing value."""
    clock: str | None = None
    """For a date, the column that gives it a time of day."""
    filled_only: bool = False
    """The model gets only whether a cell is filled."""


@dataclass
class Cells:
    """What a reader hands on: named columns, typed only where the format has types."""

    frame: pl.DataFrame
    notices: list[Notice] = field(default_factory=list)
    separator: str | None = None
    records: bool = False
    """The rows were JSON records, which may leave out keys."""
    heeded: tuple[str, ...] = ()
    """The file options that this format has a use for."""
    nested: set[str] = field(default_factory=set)
    """Columns that came from inside an object."""
    objects: dict[str, str] = field(default_factory=dict)
    """For each column of an object that is selected as one unit, that object's name."""

    def hand_over(self) -> Iterator[pl.Series]:
        """Give up the columns one by one, so that the text of each can be freed as soon as it is typed."""
        columns, self.frame = self.frame.get_columns()[::-1], pl.DataFrame()
        while columns:
            yield columns.pop()


@dataclass(frozen=True)
class Table:
    """Typed columns in the file's order. A missing value is always null, never NaN."""

    frame: pl.DataFrame
    columns: dict[str, Column]
    notices: list[Notice]
    options: ReadOptions
    nested: set[str]
    objects: dict[str, str]

    def units(self) -> dict[str, list[str]]:
        """Each thing that can be selected, with its columns."""
        units: dict[str, list[str]] = {}
        for name in self.columns:
            units.setdefault(self.objects.get(name, name), []).append(name)
        return units
