"""Numbers as people write them: grouped, with either decimal mark, with a currency or a percent sign."""

from collections.abc import Iterable

import polars as pl

MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "<na>", "null", "(null)", "none", "nil", "missing", "\\n"}
    | {"?", "??", ".", "..", "...", "-", "--", "---", "–", "—", "(blank)", "0000-00-00", "0000-00-00 00:00:00"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv", "#wert!", "#error!"}
)
"""Lower case. They mean missing among numbers, dates and booleans; in a text column they are levels."""

CODE_DIGITS = 16
CODE = rf"^'?(0\d+|\d{{{CODE_DIGITS},}})$"
"""Digits that a number would not keep: a leading zero, or more of them than a float holds."""
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"

CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|Rs\.?|kr\.?|zł|Kč|元|円"
UNIT = (
    r"(?i:[kmµ]g|lb|oz|[kcm]m[23²³]?|m[23²³]|ft|sq\.? ?ft|mile|ml|km/h|kmpl|mph|mpg|cc|b?hp|kwh?|[kmgt]b|[kmg]?hz|kcal"
    r"|°[cf]?|ms|sec|min|minute|hr|hour|day|week|month|yr|year)s?| [gmlhsWV]"
)
CLOCK = r"(?i)^(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?$"
CLOCK_UNIT = "h:mm"

_SAME_UNITS = {
    "％": "%",
    "USD": "$",
    "US$": "$",
    "EUR": "€",
    "GBP": "£",
    "INR": "₹",
    "￥": "¥",
    "JPY": "¥",
    "Rs.": "Rs",
}
_SAME_UNITS |= {"kr.": "kr", "s": "sec", "minute": "min", "h": "hour", "hr": "hour", "yr": "year"}
_SAME_UNITS |= {"sq ft": "sqft", "sq. ft": "sqft", "sq.ft": "sqft", "m²": "m2", "m³": "m3", "km²": "km2", "cm²": "cm2"}
_LOOKALIKES = dict(zip("−–－．，％’\u2009０１２３４５６７８９", "---.,%' 0123456789", strict=True))


def is_missing(cell: str | None) -> bool:
    return cell is None or cell.strip().lower() in MISSING_MARKERS


def unit_of(signs: Iterable[str]) -> str | None:
    """One name for the units and currency signs of a column, however they were spelt."""
    return " and ".join(sorted({_SAME_UNITS.get(sign, sign) for sign in signs})) or None


def _grammar(decimal: str, grouping: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(({grouping}\d{{3}})+|([ ']\d{{3}})+)|[1-9]\d?({grouping}\d\d)+{grouping}\d{{3}})"
    return rf"^[-+]?(({whole}({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"


_GRAMMARS = {".": _grammar(r"\.", ","), ",": _grammar(",", r"\.")}


def bare(text: pl.Expr) -> pl.Expr:
    """Tidy text without its currency, unit or percent sign, and with any kind of minus in front."""
    return (
        text.str.replace_many(_LOOKALIKES)
        .str.replace(rf"^'|\s*({CURRENCY})\s*|\s*(%|({UNIT})$)", "")
        .str.replace(r"^\((.*)\)$|^([\d.,' ]+)-$", "-${1}${2}")
    )


def fits(bare_text: pl.Expr, decimal: str) -> pl.Expr:
    return bare_text.str.contains(_GRAMMARS[decimal])


def parse_numbers(text: pl.Expr, decimal: str) -> pl.Expr:
    """Floats, and null for whatever is no number with this decimal mark. 12% is 0.12, as in a spreadsheet."""
    digits = bare(text)
    plain = digits.str.replace_many([" ", "'", ",", "."], ["", "", *(("", ".") if decimal == "." else (".", ""))])
    # Shifting the exponent gives the very float that 0.123 would; dividing 12.3 by 100 does not.
    scaled = pl.when(text.str.contains("[%％]")).then(plain + "e-2").otherwise(plain)
    return pl.when(fits(digits, decimal)).then(scaled.cast(pl.Float64, strict=False))


def parse_clock(text: pl.Expr) -> pl.Expr:
    """A time of day or a duration, such as 1:30 pm or 0:04:59, in seconds."""
    hours, minutes, seconds = (text.str.extract(CLOCK, part).cast(pl.Float64, strict=False) for part in (1, 2, 3))
    half = text.str.extract(CLOCK, 4).str.to_lowercase()
    hours = pl.when(half.is_null()).then(hours).otherwise(hours % 12 + 12 * (half == "pm"))
    return 3600 * hours + 60 * minutes + seconds.fill_null(0)
