"""The two quick cases: columns that arrive typed, and text that is nothing but plain numbers."""

import re
from typing import cast

import polars as pl

from fewer.table.model import Kind
from fewer.table.numbers import CODE

_PLAIN_START = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?")
_MAY_BE_GROUPED = re.compile(r"[-+]?([1-9]\d{0,2}\.\d{3}|\d{1,3})")
GLANCE = 20


def already_typed(cells: pl.Series) -> tuple[pl.Series, Kind]:
    """A column that is not text, in a type that the rest of the program knows. Its data is not copied."""
    dtype = cells.dtype
    if dtype.is_float():
        cells = cells.cast(pl.Float32) if dtype == pl.Float16 else cells
        total = cast(float, cells.sum())
        return (cells.fill_nan(None) if total != total else cells), "number"
    if dtype.is_integer():
        return cells, "number"
    if dtype == pl.Boolean:
        return cells, "boolean"
    if dtype.is_decimal():
        return cells.cast(pl.Float64), "number"
    if dtype == pl.Duration:
        return cells.dt.total_microseconds() / 1e6, "number"
    if dtype == pl.Time:
        return cells.cast(pl.Int64) / 1e9, "number"
    if dtype.is_temporal():
        return cells, "date"
    if dtype in (pl.Categorical, pl.Enum):
        return cells, "category"
    return cells, "list" if dtype.is_nested() else "text"


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The numbers, if every cell is one and none could be a code or 1.234 with a grouping point."""
    first = cells[0]
    if first is not None and not _PLAIN_START.fullmatch(first):
        return None
    gaps = cells.null_count()
    if first is None or "." not in first:
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() == gaps:
            return None if gaps == cells.len() or _has_codes(cells) else whole
    numbers = cells.cast(pl.Float64, strict=False)
    total = cast(float, numbers.sum())
    if numbers.null_count() > gaps or total != total:
        return None
    if first is not None and "." in first and not _MAY_BE_GROUPED.fullmatch(first):
        return numbers
    glance = (cell for row in range(min(cells.len(), GLANCE)) if (cell := cells[row]))
    return numbers if any("." in cell and not _MAY_BE_GROUPED.fullmatch(cell) for cell in glance) else None


def _has_codes(cells: pl.Series) -> bool:
    if cells.len() < 1000:  # a query costs more than it saves here
        return re.search(CODE, "\n".join(filter(None, cells.to_list())), re.MULTILINE) is not None
    size = cells.str.len_bytes()
    return bool(((size > 15) | ((size > 1) & cells.str.starts_with("0"))).any())
