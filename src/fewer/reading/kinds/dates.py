"""Dates in their usual spellings. Every cell is taken apart alone, so one column may mix several."""

from typing import NamedTuple

import polars as pl

_MONTHS = [
    "jan january januar janvier janv enero ene",
    "feb february februar février févr febrero",
    "mar march märz mär mrz mars marzo",
    "apr april avril avr abril abr",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juillet juil julio",
    "aug august août agosto ago",
    "sep sept september septembre septiembre",
    "oct october oktober okt octobre octubre",
    "nov november novembre noviembre",
    "dec december dezember dez décembre déc diciembre dic",
]
_MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}
_MONTH = f"(?:{'|'.join(sorted(_MONTH_NUMBERS, key=len, reverse=True))})"

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_GAP = r"(?:st|nd|rd|th)?(?:[-/.年月] ?|\.?,? +)"
_TIME = (
    r"(?:(?:t|,? +(?:at )?)(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|[a-z]{1,3}t)? ?(?:(?<zone>[-+]\d\d):?(?<zone_minute>\d\d)?)?)?"
)
_PARTS = rf"^{_WEEKDAY}(?<a>\d{{1,4}}|{_MONTH}){_GAP}(?<b>\d{{1,4}}|{_MONTH})(?:{_GAP}(?<c>\d{{1,4}})日?)?{_TIME}$"
_YEAR_AND_MONTH = rf"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|(?:0?[1-9]|1[0-2])/(?:19|20)\d\d|{_MONTH}[- ](?:19|20)\d\d"
_RESPELLINGS = {
    rf"^(\d\d?)({_MONTH})(\d{{4}}|\d\d)$": "$1 $2 $3",  # 15JAN2024
    rf"^{_WEEKDAY}({_MONTH}) +(\d\d?) (\d\d:.*) (\d{{4}})$": "$1 $2 $4 $3",  # Mon Jan 15 10:00:00 2024
}
DATE_LIKE = (
    rf"(?i)^{_WEEKDAY}(?:\d{{1,4}}|{_MONTH}){_GAP}(?:\d\d?|{_MONTH}){_GAP}(?:\d\d?|\d{{4}})(?:$|[t, 日])"
    rf"|^(?:{_YEAR_AND_MONTH})$|{'|'.join(_RESPELLINGS)}"
)
"""A quick test that a cell deserves a closer look."""


class Reading(NamedTuple):
    dates: pl.Series
    order: str | None
    """How cells such as 01/02/03 were read, if there were any."""
    doubtful: str | None
    """A cell that another order reads differently, when that order fits the column as well."""


def parse_dates(text: pl.Series, orders: list[str]) -> Reading:
    """Read by whichever of `orders` fits the most cells; the earlier wins a tie."""
    iso = _iso_dates(text)
    if iso.null_count() == text.null_count():
        return Reading(iso, None, None)
    distinct = text.drop_nulls().unique(maintain_order=True)
    usual = distinct.str.to_lowercase()
    for spelling, respelling in _RESPELLINGS.items():
        usual = usual.str.replace(spelling, respelling)
    parts = usual.str.extract_groups(_PARTS).struct.unnest()
    readings = parts.select(**{order: _moment(order) for order in orders})
    order = min(orders, key=lambda order: readings[order].null_count())
    best, doubtful, depends = readings[order], None, False
    for other in orders:
        differs = best.ne_missing(readings[other])
        depends = depends or differs.any()
        # Year first with two digits is too rare to cast doubt on the other orders.
        if differs.any() and readings[other].null_count() == best.null_count() and other != "ymd":
            doubtful = distinct.filter(differs)[0]
    dates = text.replace_strict(distinct, best, default=None, return_dtype=best.dtype)
    return Reading(narrowed(dates), order if depends else None, doubtful)


def _iso_dates(text: pl.Series) -> pl.Series:
    """The common case, several times faster than taking cells apart."""
    first = text.drop_nulls().first()
    size = len(first) if isinstance(first, str) and first[:4].isdigit() else 0
    if size == 19:
        return narrowed(text.str.to_datetime(f"%Y-%m-%d{str(first)[10:11].replace('%', '')}%H:%M:%S", strict=False))
    return text.str.to_date("%Y-%m-%d", strict=False) if size == 10 else text.clear(text.len()).cast(pl.Date)


def narrowed(moments: pl.Series) -> pl.Series:
    """As days, if no moment has a time of day."""
    days = moments.cast(pl.Date)
    return days if (days.cast(moments.dtype) == moments).all() else moments


def _moment(order: str) -> pl.Expr:
    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Int64, strict=False)

    def named(part: str) -> pl.Expr:
        return pl.col(part).replace_strict(_MONTH_NUMBERS, default=None, return_dtype=pl.Int64)

    a, b, c = (pl.coalesce(number(part), named(part)) for part in "abc")
    no_day, month_named = pl.col("c").is_null(), named("a").is_not_null()
    short = pl.col("c").str.len_bytes() <= 2
    year_first = (pl.col("a").str.contains(r"^\d{4}$")) | (
        short & ~month_named & named("b").is_null() & (order == "ymd")
    )
    year_first = year_first.fill_null(False)
    month_first = month_named | (named("b").is_null() & (order == "mdy"))
    year = pl.when(year_first).then(a).when(no_day).then(b).when(pl.col("c").str.len_bytes() > 1).then(c)
    year = pl.when(year >= 1000).then(year).when(no_day).then(None).when(year < 100).then((year + 31) % 100 + 1969)
    month = pl.when(year_first).then(b).when(no_day | month_first).then(a).otherwise(b)
    day = pl.when(no_day).then(1).when(year_first).then(c).when(month_first).then(b).otherwise(a)
    midnight = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))

    half = pl.col("half")
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    zone_sign = pl.when(pl.col("zone").str.starts_with("-")).then(-1).otherwise(1)
    zone = 60 * number("zone").fill_null(0) + zone_sign * number("zone_minute").fill_null(0)
    minutes = 60 * hour.fill_null(0) + number("minute").fill_null(0) - zone
    seconds = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    return midnight + pl.duration(minutes=minutes, microseconds=(seconds * 1e6).round().cast(pl.Int64))
