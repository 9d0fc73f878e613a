"""What a recipe remembers of one column, and how the same column of the next file is held to that."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import polars as pl

from fewer.errors import InputError
from fewer.reading.kinds.clocks import at_times
from fewer.reading.kinds.dates import narrowed
from fewer.reading.kinds.gap_codes import gap_codes, spelt, without_codes
from fewer.reading.kinds.labels import FALSE, TRUE
from fewer.reading.kinds.scales import Sizes, check_scale
from fewer.reading.kinds.survey import is_filled
from fewer.reading.model import Column, Table
from fewer.reading.notices import Notice, counted, quoted

AS_WRITTEN = Column("category", declared=True)


class Earlier(NamedTuple):
    column: Column
    fractional: bool
    timed: bool | None
    """Whether its dates had times of day. None if the recipe does not say."""
    sizes: Sizes | None

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> Self:
        column = Column(
            entry["kind"],
            entry["spelling"],
            entry["declared"],
            entry.get("unit") and str(entry["unit"]),
            tuple(map(float, entry.get("gap_codes", ()))),
            entry.get("clock") and str(entry["clock"]),
            bool(entry.get("filled_only")),
        )
        sizes = Sizes(*map(float, entry["sizes"])) if entry.get("sizes") else None
        if sizes and not sizes.least > 0 < sizes.typical:
            raise ValueError("sizes")
        return cls(column, entry["fractional"], entry.get("timed"), sizes)

    @property
    def to_read(self) -> Column:
        return AS_WRITTEN if self.column.filled_only else self.column

    def matched(self, table: Table, name: str, as_it_is: bool, notices: list[Notice]) -> pl.Series:
        """The column `name` of the next file, as a model fitted on the first one needs it."""
        cells = table.frame.get_column(name)
        if self.column.filled_only:
            folded = cells.cast(pl.String).str.to_lowercase()
            is_done = not cells.null_count() and folded.is_in(TRUE | FALSE).all()  # as in what `apply` wrote
            return folded.is_in(TRUE) if is_done else is_filled(cells)
        if self.column.kind == "date":
            return self._moments(cells, table)
        if self.column.kind != "number":
            return cells
        if not as_it_is:
            cells = self._without_codes(cells, notices)
            if self.sizes or self.column.unit:
                notices += check_scale(cells, table.columns[name].unit, self.column.unit, self.sizes)
        # Neither whole values among decimals, nor whole numbers saved as 3.0, may change the output's schema.
        if self.fractional:
            return cells.cast(pl.Float64) if cells.dtype.is_integer() else cells
        if cells.dtype.is_float() and (whole := cells.cast(pl.Int64, strict=False)).eq_missing(cells).all():
            return whole
        return cells

    def _without_codes(self, numbers: pl.Series, notices: list[Notice]) -> pl.Series:
        """The first file's codes for "missing", and new ones that lie beyond all of its values."""
        new = []
        if self.sizes and not self.column.declared:
            found = gap_codes(without_codes(numbers, self.column.gap_codes))
            new = [code for code in found if not self.sizes.least <= abs(code) <= self.sizes.most]
        for codes in filter(None, [self.column.gap_codes, new]):
            cleaned = without_codes(numbers, codes)
            if count := cleaned.null_count() - numbers.null_count():
                why = "far from all other values; --numeric keeps it" if codes is new else "as in the first file"
                message = f"{quoted(numbers.name)}: {spelt(codes)} ({counted(count, 'cell')}) read as missing, {why}."
                notices.append(Notice("codes for missing", message, count, numbers.name, warning=codes is new))
            numbers = cleaned
        return numbers

    def _moments(self, cells: pl.Series, table: Table) -> pl.Series:
        name, clock = quoted(cells.name), self.column.clock
        form, earlier_form = table.columns[cells.name].unit, self.column.unit
        if table.columns[cells.name].kind != "date":
            example = cells.drop_nulls()[0]
            raise InputError(f"{name} held dates ({earlier_form}) in the first file, but holds {example} here.")
        if form and earlier_form and form != earlier_form:
            raise InputError(f"{name} is in {form} here, but was in {earlier_form} in the first file: convert it.")
        if self.timed is None:
            return cells
        # Moments that already have their times, as in what `apply` wrote, need no second column.
        if clock and (days := narrowed(cells)).dtype == pl.Date:
            if clock not in table.columns:
                raise InputError(f"The data lacks {quoted(clock)}, which gave {name} its time of day.")
            return at_times(days, table.frame.get_column(clock))
        return cells.cast(pl.Datetime("us")) if self.timed else narrowed(cells)
