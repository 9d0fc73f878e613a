"""Frames in memory and lists of Python values, as polars columns that share their data where they can."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fewer.errors import InputError
from fewer.reading.kinds.numbers import EITHER_MARK
from fewer.reading.model import Cells
from fewer.reading.names import distinct_names
from fewer.reading.notices import Notice

_EITHER_MARK = re.compile(EITHER_MARK)


def from_frame(frame: Any) -> Cells:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return Cells(frame)
    if nw.dependencies.is_pandas_dataframe(frame):
        return _from_pandas(frame)
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        return Cells(pl.DataFrame(_without_wide_decimals(frame)))
    raise InputError(f"Expected a path or a data frame, not {type(frame).__name__}. For arrays, use Selector.")


def _without_wide_decimals(table: Any) -> Any:
    """Polars has no decimals of 256 bits, so Arrow writes them out."""
    if nw.dependencies.is_pyarrow_table(table):
        for position, column in enumerate(table.schema):
            if str(column.type).startswith("decimal256"):
                table = table.set_column(position, column.name, table.column(position).cast("string"))
    return table


def _from_pandas(frame: Any) -> Cells:
    """Column by column, because polars' own conversion needs pyarrow and refuses columns of mixed types."""
    notices: list[Notice] = []
    labels = [".".join(map(str, label)) if isinstance(label, tuple) else str(label) for label in frame.columns]
    names = distinct_names(labels, notices)
    dtypes = set(frame.dtypes)
    if len(names) > len(frame) and len(dtypes) == 1 and _is_plain(dtypes.pop()):  # wide: spare pandas its overhead
        columns = [pl.Series(name, values) for name, values in zip(names, frame.to_numpy().T, strict=True)]
    else:
        columns = [_from_pandas_column(name, column) for name, (_, column) in zip(names, frame.items(), strict=True)]
    # A named index, such as a date, is data that --time or --group may ask for.
    index = [name for name in frame.index.names if name is not None and str(name) not in names]
    columns += [_from_pandas_column(str(name), frame.index.get_level_values(name).to_series()) for name in index]
    return Cells(pl.DataFrame(columns), notices)


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.isnative


def _from_pandas_column(name: str, column: Any) -> pl.Series:
    if _is_plain(column.dtype):
        return pl.Series(name, column.to_numpy())
    if column.dtype.kind in "mM" and "pyarrow" not in column.dtype.name:
        return pl.Series(name, column.to_numpy(dtype=f"{column.dtype.kind}8[us]"))
    values = column.astype(object).to_numpy(dtype=object, na_value=None).tolist()
    if column.dtype.name == "category":
        return pl.Series(name, [as_text(value) for value in values], pl.String).cast(pl.Categorical)
    return from_values(name, values)


def from_values(name: str, values: Sequence[Any]) -> pl.Series:
    """Numbers or booleans if all values are; otherwise text, which is typed like a file's."""
    types = set(map(type, values)) - {type(None)}
    if types == {bool}:
        return pl.Series(name, values, pl.Boolean)
    if types in ({float}, {int, float}):
        return pl.Series(name, values, pl.Float64, strict=False)
    if types and types <= {list, tuple, set, np.ndarray}:
        return pl.Series(name, [None if value is None else [] for value in values], pl.List(pl.Null))
    if dict in types and sum(type(value) is dict for value in values) > sum(type(value) is str for value in values):
        return pl.Series(name, values, pl.Object)
    texts = values if types <= {str} else [as_cell(value) for value in values]
    try:
        return pl.Series(name, texts, pl.String)
    except UnicodeEncodeError:  # JSON can escape half of an emoji
        return pl.Series(name, [text and text.encode(errors="replace").decode() for text in texts], pl.String)


def as_written(column: pl.Series) -> pl.Series:
    """Bytes that are text, and whole decimals with more digits than a float holds, as a CSV file would have them."""
    dtype = column.dtype
    if dtype == pl.Binary:
        with suppress(pl.exceptions.PolarsError):  # an image, say, which is set aside later
            return column.cast(pl.String)
    elif dtype == pl.Decimal and (column.cast(pl.Float64).abs() >= 1e15).any():
        digits = column.cast(pl.String).str.replace(r"\.0*$", "")
        return column if digits.str.contains(".", literal=True).any() else digits
    return column


def as_cell(value: Any) -> str | None:
    """Text that is typed as the value was. The float 1.234 gains a zero, so that it cannot pass for 1,234."""
    text = as_text(value)
    return f"{text}0" if isinstance(value, float | Decimal) and _EITHER_MARK.match(str(text)) else text


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, Decimal):
        return f"{value:.0f}" if value.is_finite() and value == value.to_integral_value() else str(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, timedelta):
        return as_text(value.total_seconds())
    if isinstance(value, datetime | date | time):
        return value.isoformat()
    return json.dumps(value, default=str) if isinstance(value, dict | list) else str(value)
