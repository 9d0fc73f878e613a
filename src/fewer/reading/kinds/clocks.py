"""A date and a time of day that were saved as two columns."""

import polars as pl

from fewer.reading.kinds.hints import names_a_duration
from fewer.reading.kinds.numbers import CLOCK_UNIT, parse_clock
from fewer.reading.model import Column

SECONDS_PER_DAY = 86_400
_DOTTED = r"^([01]?\d|2[0-4])\.([0-5]\d)\.([0-5]\d)$"
"""As in 18.00.00, which alone could be a date or a version."""


def is_time_of_day(cells: pl.Series, column: Column) -> bool:
    if column.declared or names_a_duration(cells.name):
        return False
    if column.kind == "category":
        return bool(cells.dtype == pl.String and cells.str.contains(_DOTTED).all())
    return column.unit == CLOCK_UNIT and bool((cells <= SECONDS_PER_DAY).all())


def at_times(dates: pl.Series, times: pl.Series) -> pl.Series:
    """`times` are seconds, or text. A date with no time beside it stays at midnight."""
    if not times.dtype.is_numeric():
        text = pl.col("cell").cast(pl.String).str.replace(_DOTTED, "${1}:${2}:${3}")
        seconds = pl.coalesce(parse_clock(text), text.cast(pl.Float64, strict=False))
        times = times.to_frame("cell").select(seconds).to_series()
    microseconds = (times.fill_null(0) * 1e6).round().cast(pl.Int64)
    return dates.cast(pl.Datetime("us")) + microseconds.cast(pl.Duration("us"))
