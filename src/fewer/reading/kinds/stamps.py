"""Moments stored as numbers: a date's digits, as in 20110131, ticks since 1970, or a spreadsheet's count of days."""

import re
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from fewer.reading.kinds.hints import names_a_date, names_a_key, names_a_moment, names_a_quantity

DIGIT_FORMS = {6: "yyyymm", 8: "yyyymmdd", 10: "yyyymmddhh", 12: "yyyymmddhhmm", 14: "yyyymmddhhmmss"}
TICKS_PER_SECOND = {
    "seconds since 1970": 1,
    "milliseconds since 1970": 10**3,
    "microseconds since 1970": 10**6,
    "nanoseconds since 1970": 10**9,
}
SHEET_DAYS = "spreadsheet days"
FORMS = {*DIGIT_FORMS.values(), *TICKS_PER_SECOND, SHEET_DAYS}

_YEAR = 31_556_952
_PLAUSIBLE = (10 * _YEAR, 80 * _YEAR)
"""Seconds since 1970, from 1980 to 2050."""
_RECENT = (32 * _YEAR, 62 * _YEAR)
"""From 2002 to 2032, which leaves out serial numbers from 1000000001 and telephone numbers from 201."""
_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(\d\d){0,4}")
_SMALLEST = 190001
_SHEET_1970 = 25_569
_SHEET_PLAUSIBLE = (_SHEET_1970 + 3_652, _SHEET_1970 + 29_220)
_FEWEST_BY_SHAPE = 10
"""Fewer different values may look like moments by chance."""
_FEWEST_BY_ORDER = 50
_VALID_SHARE = 0.98
_SAMPLE = 1000


class Stamps(NamedTuple):
    moments: pl.Series
    form: str


def stamps_in(numbers: pl.Series, expected: bool = False) -> Stamps | None:
    """The moments that these numbers stand for, if any. `expected` says that the column is known to hold dates."""
    largest = cast(float | None, numbers.max())
    if largest is None or not _SHEET_PLAUSIBLE[0] <= largest < 2**63:
        return None
    if largest <= _SHEET_PLAUSIBLE[1]:
        return _sheet_days(numbers) if expected or names_a_date(numbers.name) else None
    if largest < _SMALLEST or numbers.dtype == pl.Float32:
        return None
    # Nearly every column of large numbers is turned away on one cell, which is quick on a wide table.
    if not any(_is_blank(cell) or _forms(cell) for cell in (numbers[0], numbers[-1])):
        return None
    numbers = numbers.cast(pl.Float64 if numbers.dtype.is_float() else pl.Int64)
    blank = (numbers == 0) | (numbers == -1) | ((numbers == largest) & _is_blank(largest))
    numbers = numbers.set(blank.fill_null(False), None)
    filled = numbers.drop_nulls()
    if filled.is_empty():
        return None
    sample = filled.gather_every(-(-filled.len() // _SAMPLE))
    named = expected or names_a_moment(numbers.name)
    for form in _forms(sample.sort()[sample.len() // 2]):
        if _moments(sample, form).null_count() > (1 - _VALID_SHARE) * sample.len():
            continue
        if named or _shaped_like_moments(filled, form):
            return Stamps(_moments(numbers, form), form)
    return None


def _sheet_days(numbers: pl.Series) -> Stamps | None:
    if cast(float, numbers.min()) < _SHEET_PLAUSIBLE[0]:
        return None
    seconds = ((numbers.cast(pl.Float64) - _SHEET_1970) * 86_400).round().cast(pl.Int64)
    return Stamps((seconds * 10**6).cast(pl.Datetime("us")), SHEET_DAYS)


def _is_blank(number: float | None) -> bool:
    """How programs write "no date" where only a number is allowed."""
    return number is None or number in (0, -1) or str(number).startswith("9999")


def _forms(number: float) -> list[str]:
    """The forms that one number could have. Digits come first, since a count seldom spells a date."""
    digits = str(int(number)) if abs(number) < 2**63 else ""
    spelt = [DIGIT_FORMS[len(digits)]] if _DIGITS.fullmatch(digits) else []
    return spelt + [
        form for form, ticks in TICKS_PER_SECOND.items() if _PLAUSIBLE[0] <= number / ticks <= _PLAUSIBLE[1]
    ]


def _moments(numbers: pl.Series, form: str) -> pl.Series:
    """Null where a number does not fit the form."""
    cell = pl.col("cell")
    if ticks := TICKS_PER_SECOND.get(form):
        microseconds = cell // (ticks // 10**6) if ticks > 10**6 else cell * (10**6 // ticks)
        fits = (cell / ticks).is_between(*_PLAUSIBLE)
        moments = microseconds.round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    else:
        digits = cell.cast(pl.Int64, strict=False).cast(pl.String)
        fits = (cell % 1 == 0) & cell.is_between(19 * 10 ** (len(form) - 2), 21 * 10 ** (len(form) - 2))
        moments = (digits + "01000000"[len(form) - 6 :]).str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
    return numbers.to_frame("cell").select(pl.when(fits).then(moments)).to_series().alias(numbers.name)


def _shaped_like_moments(filled: pl.Series, form: str) -> bool:
    """Whether the values alone tell moments from amounts and serial numbers of the same size."""
    distinct = filled.unique().sort().to_numpy()
    if len(distinct) < _FEWEST_BY_SHAPE:
        return False
    if form not in TICKS_PER_SECOND:
        # A run of serial numbers can stay within one month; a calendar jumps from the 31st to the next 1st.
        return bool(np.diff(distinct).max() > 1 or not names_a_key(filled.name))
    if names_a_key(filled.name) or names_a_quantity(filled.name):
        return False
    ticks = TICKS_PER_SECOND[form]
    steps = np.diff(distinct)
    if not (steps % (60 * ticks)).any():
        return True
    if distinct[0] / ticks < _RECENT[0] or distinct[-1] / ticks > _RECENT[1]:
        return False
    if distinct[-1] - distinct[0] < 60 * ticks or np.median(steps) <= 1:
        return False
    # Little else has 13 digits or more and stays so narrow. Ten digits are common, and must also run in order.
    in_order = abs(np.sign(np.diff(filled.to_numpy())).sum()) >= 0.8 * (len(distinct) - 1)
    return bool(ticks > 1 or (in_order and len(distinct) >= _FEWEST_BY_ORDER))
