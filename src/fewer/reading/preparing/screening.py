"""Reasons for which a column cannot help a model on new rows."""

from typing import cast

import numpy as np
import polars as pl

from fewer.reading.model import Column, Table
from fewer.reading.notices import Notice, counted, quoted
from fewer.reading.preparing.identifiers import identifier

NESTED_MIN_PRESENT = 0.2
LARGEST_NUMBER = float(np.finfo(np.float32).max)

_UNUSABLE = {"text": "free text", "list": "holds lists", "empty": "empty"}


def reason_to_set_aside(table: Table, cells: list[pl.Series], y: pl.Series, min_present: float | None) -> str | None:
    """Why the unit made of these columns is no candidate, or None."""
    first = cells[0]
    if len(cells) > 1:
        present = int(pl.DataFrame(cells).select(pl.any_horizontal(pl.all().is_not_null()).sum()).item())
    else:
        present = first.len() - first.null_count()
    if not present:
        return "empty"
    if min_present is None:
        min_present = NESTED_MIN_PRESENT if first.name in table.nested else 0
    if present / first.len() < min_present:
        return f"rarely filled: {present / first.len():.1%} of rows, under --min-present {min_present:g}"
    reasons = [flaw(column, table.columns[column.name], y) for column in cells]
    return reasons[0] if all(reasons) else None


def flaw(cells: pl.Series, column: Column, y: pl.Series) -> str | None:
    if column.kind in _UNUSABLE:
        return _UNUSABLE[column.kind]
    if is_constant(cells):
        return "constant"
    return None if column.declared else identifier(cells, column, y)


def is_constant(cells: pl.Series) -> bool:
    """One value and no gaps: a value that is sometimes missing can still tell rows apart."""
    return not cells.null_count() and cells[0] == cells[-1] and cells.min() == cells.max()


def without_extremes(cells: pl.Series, notices: list[Notice]) -> pl.Series:
    """Models compute in float32 and refuse what it cannot hold, so such values count as missing."""
    if not cells.dtype.is_float():
        return cells
    low, high = cast(float | None, cells.min()), cast(float, cells.max())
    if low is None or max(-low, high) <= LARGEST_NUMBER:
        return cells
    extreme = (cells.cast(pl.Float64).abs() > LARGEST_NUMBER).fill_null(False)
    count = int(extreme.sum())
    message = (
        f"{quoted(cells.name)}: {counted(count, 'value')} infinite or beyond float32, such as "
        f"{cells.filter(extreme)[0]}, treated as missing. Rescale the column to keep large values."
    )
    notices.append(Notice("extreme values", message, count, cells.name, warning=True))
    return cells.set(extreme, None)


def usable(table: Table, notices: list[Notice]) -> pl.DataFrame:
    """Replayed columns as a model can take them."""
    notices += table.notices
    return pl.DataFrame([without_extremes(cells, notices) for cells in table.frame])
