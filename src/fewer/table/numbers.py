"""Numbers as people write them: grouped, with either decimal mark, with a currency or a percent sign."""

import polars as pl

MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "<na>", "null", "(null)", "none", "nil", "missing", "\\n"}
    | {"?", "??", ".", "..", "...", "-", "--", "---", "–", "—", "(blank)"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv", "#wert!", "#error!"}
)
"""Lower case. They mean missing among numbers, dates and booleans; in a text column they are levels."""

CODE = r"^(0\d+|\d{16,})$"
"""Digits that a number would not keep: a leading zero, or more of them than a float holds."""
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|Rs\.?|kr\.?|zł|Kč|元|円)"


def _grammar(decimal: str, grouping: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{grouping} ']\d{{3}})+|[1-9]\d?({grouping}\d\d)+{grouping}\d{{3}})"
    return rf"^[-+]?(({whole}({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?|(?i:inf|infinity))$"


_GRAMMARS = {".": _grammar(r"\.", ","), ",": _grammar(",", r"\.")}


def bare(text: pl.Expr) -> pl.Expr:
    """Trimmed text without currency or percent sign, and with any kind of minus in front."""
    return (
        text.str.replace_many(["−", "–", "\xa0", "\u202f", "\u2009", "’"], ["-", "-", " ", " ", " ", "'"])
        .str.replace(rf"^'|\s*{_CURRENCY}\s*|\s*%", "")
        .str.replace(r"^\((.*)\)$|^([\d.,' ]+)-$", "-${1}${2}")
    )


def fits(bare_text: pl.Expr, decimal: str) -> pl.Expr:
    return bare_text.str.contains(_GRAMMARS[decimal])


def parse_numbers(text: pl.Expr, decimal: str) -> pl.Expr:
    """Floats, and null for whatever is no number with this decimal mark. 12% is 0.12, as in a spreadsheet."""
    digits = bare(text)
    plain = digits.str.replace_many([" ", "'", ",", "."], ["", "", *(("", ".") if decimal == "." else (".", ""))])
    # Shifting the exponent gives the very float that 0.123 would; dividing 12.3 by 100 does not.
    scaled = pl.when(text.str.contains("%", literal=True)).then(plain + "e-2").otherwise(plain)
    return pl.when(fits(digits, decimal)).then(scaled.cast(pl.Float64, strict=False))
