"""Reasons for which a column cannot help a model on new rows."""

import re
from typing import cast

import numpy as np
import polars as pl

from fewer.reading.model import Column, Table
from fewer.reading.notices import Notice, counted, quoted

ID_SHARE = 0.95
FEWEST_ID_ROWS = 10
"""Among fewer values, all may differ by chance."""
NESTED_MIN_PRESENT = 0.2
LARGEST_NUMBER = float(np.finfo(np.float32).max)

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|ids|pid|uid|uuid|guid|key|idx|zip|phone|sku|isbn|ssn)($|[\W_\d]))"
    r"|[a-z](Id|ID|Key|No|Number)$"
    r"|(?i:(^|[\W_])(no|nr|nbr|num|number|code)\.?$|#$|^(index|row|row_?names?|unnamed: ?\d+|__index_level_0__)$)"
    r"|(?i:^(user|customer|client|patient|order|item|product|row|record|sample|case|member|account)id$)"
)
_TIME_NAME = re.compile(r"(?i)time|date|epoch|(^|_)(ts|at)$")
_UNUSABLE = {"text": "free text", "list": "holds lists", "empty": "empty"}


def reason_to_set_aside(table: Table, cells: list[pl.Series], min_present: float | None) -> str | None:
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
    reasons = [flaw(column, table.columns[column.name]) for column in cells]
    return reasons[0] if all(reasons) else None


def flaw(cells: pl.Series, column: Column) -> str | None:
    if column.kind in _UNUSABLE:
        return _UNUSABLE[column.kind]
    if is_constant(cells):
        return "constant"
    return None if column.declared else identifier(cells, column)


def is_constant(cells: pl.Series) -> bool:
    """One value and no gaps: a value that is sometimes missing can still tell rows apart."""
    return not cells.null_count() and cells[0] == cells[-1] and cells.min() == cells.max()


def identifier(cells: pl.Series, column: Column) -> str | None:
    """Says so if the column only names its rows. Being unique is not enough for a number: prices are unique too."""
    present = cells.len() - cells.null_count()
    if present < FEWEST_ID_ROWS or column.kind not in ("number", "category"):
        return None
    if column.kind == "number" and not _looks_assigned(cells, present):
        return None
    distinct = cells.drop_nulls().n_unique()
    return f"an ID: {distinct:,} different values in {present:,} rows" if distinct > ID_SHARE * present else None


def _looks_assigned(numbers: pl.Series, present: int) -> bool:
    if _ID_NAME.search(numbers.name):
        return numbers.dtype.is_integer() or bool((numbers == numbers.floor()).all())
    if not numbers.dtype.is_integer():
        return False
    low, high = cast(int, numbers.min()), cast(int, numbers.max())
    span = high - low + 1
    if span < ID_SHARE * present:
        return False
    # Measurements this crowded would repeat; the caller checks that these do not.
    crowded = span <= 1.1 * present or span <= min(4 * present, present**2 / 40)
    counts_rows = crowded or (span <= 3 * present and numbers.drop_nulls().is_sorted())
    serial = low >= 10**8 and span < low / 10 and not _TIME_NAME.search(numbers.name)
    return counts_rows or serial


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
