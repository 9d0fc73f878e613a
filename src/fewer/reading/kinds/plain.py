"""The two quick cases: columns that arrive typed, and text that is nothing but plain numbers and gaps."""

import math
import re
from collections.abc import Iterator
from typing import cast

import polars as pl

from fewer.reading.kinds.numbers import CODE, EITHER_MARK, is_missing
from fewer.reading.model import Kind

FIRST_CELLS = 20
"""How many cells show the shape of a column's numbers."""

_PLAIN = re.compile(r"[-+]?\d*([.,]?)\d+([eE][-+]?\d+)?")
_EITHER_MARK = re.compile(EITHER_MARK)


def already_typed(cells: pl.Series) -> tuple[pl.Series, Kind]:
    """A column that is not text, in a type that the rest of the program knows. Its data is not copied."""
    dtype = cells.dtype
    if dtype.is_float():
        return _without_nan(cells.cast(pl.Float32) if dtype == pl.Float16 else cells), "number"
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
    if dtype == pl.Datetime:
        # Through integers, since polars refuses other work on a column in a zone such as +05:30.
        return cells.cast(pl.Int64).cast(pl.Datetime(cast(pl.Datetime, dtype).time_unit)).dt.cast_time_unit(
            "us"
        ), "date"
    if dtype == pl.Date:
        return cells, "date"
    if dtype in (pl.Categorical, pl.Enum):
        return cells, "category"
    return cells, "list" if dtype.is_nested() else "text"


def plain_numbers(cells: pl.Series) -> tuple[pl.Series, str | None] | None:
    """The numbers and their decimal mark, if a cast is sure to read them as the survey would."""
    first = next(_first_cells(cells), "")
    if not (shape := _PLAIN.fullmatch(first.strip())):
        return None
    if first != shape[0]:
        cells = cells.str.strip_chars()
    if not shape[1] and (whole := _cast(cells, cells, pl.Int64)) is not None:
        return None if _has_codes(cells, whole) else (whole, None)
    shapes = (_PLAIN.fullmatch(cell.strip()) for cell in _first_cells(cells))
    mark = next((shape[1] for shape in shapes if shape and shape[1] and not _EITHER_MARK.match(shape[0])), None)
    if mark is None:
        return None
    numbers = _cast(cells, cells if mark == "." else cells.str.replace_many([",", "."], [".", ","]), pl.Float64)
    return None if numbers is None else (numbers, mark)


def _first_cells(cells: pl.Series) -> Iterator[str]:
    return (cell for row in range(min(cells.len(), FIRST_CELLS)) if not is_missing(cell := cells[row]))


def _cast(cells: pl.Series, digits: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    """None if anything but a missing marker fails."""
    numbers = digits.cast(dtype, strict=False)
    if numbers.null_count() > cells.null_count() and not all(map(is_missing, cells.filter(numbers.is_null()).unique())):
        return None
    return _without_nan(numbers) if dtype is pl.Float64 else numbers


def _without_nan(numbers: pl.Series) -> pl.Series:
    return numbers.fill_nan(None) if math.isnan(numbers.sum()) else numbers


def _has_codes(cells: pl.Series, whole: pl.Series) -> bool:
    if cells.len() < 1000:  # a query costs more than it saves here
        return re.search(CODE, "\n".join(filter(None, cells.to_list())), re.MULTILINE) is not None
    padded = cells.filter(cells.str.starts_with("0")).str.len_bytes() > 1
    return bool(padded.any()) or cast(int, whole.max()) >= 10**15
