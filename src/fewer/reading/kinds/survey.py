"""What the cells of text columns look like, counted for many columns at once.

Columns are stacked end to end and each distinct cell is examined once, so that neither a tall table nor a wide one
pays for Python or for a query per column.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from fewer.reading.kinds.dates import DATE_LIKE
from fewer.reading.kinds.hints import names_a_key, names_a_quantity
from fewer.reading.kinds.labels import FALSE, TRUE
from fewer.reading.kinds.numbers import (
    CLOCK,
    CLOCK_UNIT,
    CODE,
    CODE_DIGITS,
    CURRENCY,
    EITHER_MARK,
    MISSING_MARKERS,
    UNIT,
    bare,
    fits,
    unit_of,
)
from fewer.reading.model import Kind

BATCH_CELLS = 1_000_000
MOSTLY = 0.9
RARELY_PADDED = 0.05


class Survey(NamedTuple):
    """Counts of cells. Missing markers do not count as filled."""

    filled: int
    distinct: int
    untidy: int
    numbers: int
    distinct_numbers: int
    with_point: int
    """Numbers only if the decimal mark is a point."""
    with_comma: int
    doubtful: str | None
    """A cell such as 1,234, which is a number with either mark."""
    doubtful_with_point: str | None
    dressed: int
    """Numbers with more than digits and a point."""
    currencies: list[str]
    units: list[str]
    percents: int
    clocks: int
    codes: int
    widths: int
    """How many different lengths the cells have."""
    longest_code: int
    booleans: int
    dates: int
    lists: int
    words: int
    longest: int
    case_variants: bool
    stray: str | None
    """A cell that is no number."""

    def kind(self, name: str) -> Kind:
        if not self.filled:
            return "empty"
        if self.booleans == self.filled:
            return "boolean"
        if self._is_numeric(name) or self.clocks >= MOSTLY * self.filled:
            return "number"
        if self.dates >= MOSTLY * self.filled:
            return "date"
        if self.lists >= MOSTLY * self.filled:
            return "list"
        wordy = self.words >= 4 * self.filled and self.distinct > max(self.filled / 2, 10)
        return "text" if wordy else "category"

    def _is_numeric(self, name: str) -> bool:
        """Stray text among many different numbers is a gap; among a few, as in 0, 1, "2+", it is a level."""
        if " and " in (unit_of(self.units) or "") or self._is_codes(name):
            return False
        strays, distinct_strays = self.filled - self.numbers, max(self.distinct - self.distinct_numbers, 1)
        could_be_levels = self.distinct_numbers <= 10 and strays > 3 * distinct_strays
        rare = (strays <= 0.02 * self.filled and not could_be_levels) or (strays == 1 and self.numbers >= 4)
        return rare or (self.numbers >= self.filled / 2 and self.distinct_numbers >= 10 * distinct_strays)

    def _is_codes(self, name: str) -> bool:
        """Codes are padded to one width, or often. A stray zero before a few amounts makes no code of the rest."""
        if not self.codes or self.with_point or self.with_comma:
            return False
        if self.longest_code >= CODE_DIGITS or names_a_key(name):
            return True
        return self.codes > RARELY_PADDED * self.filled or (self.widths == 1 and not names_a_quantity(name))

    def unit(self) -> str | None:
        if self.clocks > self.numbers:
            return CLOCK_UNIT
        return unit_of([*self.currencies, *self.units, *["%"] * bool(self.percents)])

    def shown_mark(self) -> str | None:
        """The decimal mark, if some cell allows only one."""
        return None if not (self.with_point or self.with_comma) else "." if self.with_point >= self.with_comma else ","


def trimmed(text: pl.Expr) -> pl.Expr:
    """Without the differences that cannot be seen: outer spaces, no-break spaces, accents as separate characters."""
    text = text.str.replace_many(["\xa0", "\u202f", "\u200b", "\0"], [" ", " ", "", ""]).str.strip_chars()
    text = text.str.normalize("NFC")
    return pl.when(text != "").then(text)


def is_marker(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().is_in(MISSING_MARKERS)


def is_filled(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells.is_not_null()
    return next(convert([cells], ~is_marker(trimmed(pl.col("cell"))).fill_null(True)))


def _batches(columns: list[pl.Series]) -> Iterator[tuple[list[pl.Series], pl.DataFrame]]:
    size = max(BATCH_CELLS // columns[0].len(), 1) if columns else 1
    for start in range(0, len(columns), size):
        batch = columns[start : start + size]
        yield batch, pl.concat(batch, rechunk=True).to_frame("cell")


def convert(columns: list[pl.Series], conversion: pl.Expr) -> Iterator[pl.Series]:
    """Apply an expression of `pl.col("cell")` to each column."""
    for batch, stacked in _batches(columns):
        converted, rows = stacked.lazy().select(conversion).collect().to_series(), batch[0].len()
        for position, cells in enumerate(batch):
            yield converted.slice(position * rows, rows).alias(cells.name)


def survey(columns: list[pl.Series]) -> Iterator[Survey]:
    text, rows, value = pl.col("text"), pl.col("rows"), pl.col("value")
    point, comma = pl.col("point"), pl.col("comma")

    def count(condition: pl.Expr) -> pl.Expr:
        return (rows * condition).sum()

    for batch, stacked in _batches(columns):
        positions = np.repeat(np.arange(len(batch), dtype=np.int32), batch[0].len())
        yield from map(
            Survey._make,
            stacked.with_columns(column=positions)
            .lazy()
            .group_by("column", "cell")
            .agg(rows=pl.len().cast(pl.Int64))
            .with_columns(text=trimmed(pl.col("cell")))
            .with_columns(value=pl.when(~is_marker(text)).then(text))
            .with_columns(bare=bare(value), folded=value.str.to_lowercase())
            .with_columns(
                point=fits(pl.col("bare"), "."),
                comma=fits(pl.col("bare"), ","),
                either=pl.col("bare").str.contains(EITHER_MARK),
                currency=value.str.extract(CURRENCY, 0),
                unit=value.str.extract(rf"\d\s*({UNIT})$").str.to_lowercase().str.replace(r"(\w\w)s$", "${1}"),
                clock=value.str.contains(CLOCK),
                code=value.str.contains(CODE),
                boolean=pl.col("folded").is_in(TRUE | FALSE),
                date=value.str.contains(DATE_LIKE),
                list=value.str.contains(r"""(?s)^\[(\s*|\s*u?['"{].*|[^\[\]]*,[^\[\]]*,.*)\]$"""),
                words=value.str.count_matches(" ", literal=True) + 1,
            )
            .group_by("column")
            .agg(
                filled=count(value.is_not_null()),
                distinct=value.drop_nulls().n_unique(),
                untidy=count(text.ne_missing(pl.col("cell"))),
                numbers=count(point | comma),
                distinct_numbers=(point | comma).sum(),
                with_point=count(point & ~comma),
                with_comma=count(comma & ~point),
                doubtful=value.filter("either").min(),
                doubtful_with_point=value.filter("either", value.str.contains(".", literal=True)).min(),
                dressed=count((point | comma) & value.cast(pl.Float64, strict=False).is_null()),
                currencies=pl.col("currency").filter(point | comma).drop_nulls().unique(),
                units=pl.col("unit").filter(point | comma).drop_nulls().unique(),
                percents=count((point | comma) & value.str.contains("[%％]")),
                clocks=count(pl.col("clock")),
                codes=count(pl.col("code")),
                widths=value.drop_nulls().str.len_bytes().n_unique(),
                longest_code=value.filter("code").str.len_bytes().max().fill_null(0),
                booleans=count(pl.col("boolean")),
                dates=count(pl.col("date")),
                lists=count(pl.col("list")),
                words=count(pl.col("words")),
                longest=text.str.len_chars().max().fill_null(0),
                case_variants=pl.col("folded").n_unique() < value.n_unique(),
                stray=value.filter(~(point | comma)).min(),
            )
            .sort("column")
            .drop("column")
            .collect()
            .rows(),
        )
