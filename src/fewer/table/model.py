"""A table as it was read, with the decisions behind it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import polars as pl

from fewer.table.options import ReadOptions

Kind = Literal["number", "boolean", "category", "date", "text", "list", "empty"]
"""Numbers keep their numeric type, dates are Date or Datetime, and categories are String unless declared otherwise."""

NOTICES_PER_TOPIC = 3


class Column(NamedTuple):
    """How one column was read."""

    kind: Kind
    spelling: str | None = None
    """The decimal mark of numbers or the order of dates ("dmy"), where the cells showed one."""
    declared: bool = False
    """The user stated the kind."""


@dataclass(frozen=True)
class Notice:
    """One thing that was repaired, guessed or left out."""

    topic: str
    message: str
    """A whole sentence, with the column, the count and the option that overrides it."""
    count: int = 0
    column: str | None = None
    warning: bool = False
    """True for a guess that the user should check, False for a routine repair."""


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


def summarise(notices: Iterable[Notice]) -> list[Notice]:
    """Keep the first few notices on each topic and count the rest, so that a wide table stays readable."""
    topics: dict[tuple[str, bool], list[Notice]] = {}
    for notice in notices:
        topics.setdefault((notice.topic, notice.warning), []).append(notice)
    summary = []
    for (topic, warning), alike in topics.items():
        shown = NOTICES_PER_TOPIC if len(alike) > NOTICES_PER_TOPIC + 1 else len(alike)
        summary += alike[:shown]
        if rest := alike[shown:]:
            count = sum(notice.count for notice in rest)
            names = listed([notice.column or "" for notice in rest])
            message = f"Likewise ({topic}) for {counted(count, 'cell')} in {len(rest):,} more columns: {names}."
            summary.append(Notice(topic, message, count, warning=warning))
    return summary


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object) -> str:
    """A user's text, short and on one line."""
    text = str(text)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(names: list[str], most: int = 6) -> str:
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
