"""One-hot levels as columns of their own, so that each can be selected alone."""

from typing import NamedTuple

import polars as pl

from fewer.reading.model import Table
from fewer.reading.names import distinct_names

MOST_LEVELS = 100
"""Per column. Rarer levels share one dummy."""


class Level(NamedTuple):
    """A dummy: 1 where `column` is one of `values` (or none of them, if `other`). No values at all means missing."""

    column: str
    values: list[str]
    other: bool = False

    def dummy(self, frame: pl.DataFrame, name: str) -> pl.Series:
        cells = frame.get_column(self.column)
        if not self.values:
            return cells.is_null().cast(pl.UInt8).alias(name)
        return (_as_labels(cells).is_in(self.values) != self.other).fill_null(False).cast(pl.UInt8).alias(name)


def levels_of(table: Table, frame: pl.DataFrame) -> dict[str, Level]:
    """The dummies, by name, for the categories of `frame` and for its yes/no columns that have gaps."""
    named: list[tuple[str, Level]] = []
    for cells in frame:
        name, kind = cells.name, table.columns[cells.name].kind
        if not (cells.null_count() if cells.dtype == pl.Boolean else kind == "category"):
            continue
        counts = _as_labels(cells).drop_nulls().alias("level").value_counts()
        common = sorted(counts.sort("count", "level", descending=[True, False])["level"].head(MOST_LEVELS))
        named += [(f"{name}_{level}", Level(name, [level])) for level in common]
        if counts.height > MOST_LEVELS:
            named.append((f"{name}_other", Level(name, common, other=True)))
        if cells.null_count():
            named.append((f"{name}_missing", Level(name, [])))
    names = distinct_names([*table.columns, *(name for name, _ in named)], [])[len(table.columns) :]
    return {name: level for name, (_, level) in zip(names, named, strict=True)}


def _as_labels(cells: pl.Series) -> pl.Series:
    labels = cells.cast(pl.String)
    return labels.str.to_titlecase() if cells.dtype == pl.Boolean else labels
