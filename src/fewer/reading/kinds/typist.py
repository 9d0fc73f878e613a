"""Deciding each column's kind, in one step for all formats."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from fewer.errors import InputError
from fewer.reading.kinds.dates import narrowed, parse_dates
from fewer.reading.kinds.labels import FALSE, TRUE, case_variants
from fewer.reading.kinds.numbers import CLOCK_UNIT, CODE_DIGITS, parse_clock, parse_numbers, unit_of
from fewer.reading.kinds.plain import already_typed, plain_numbers
from fewer.reading.kinds.stamps import FORMS, stamps_in
from fewer.reading.kinds.survey import MOSTLY, Survey, convert, is_marker, survey, trimmed
from fewer.reading.model import Cells, Column, Kind, Table
from fewer.reading.names import matching
from fewer.reading.notices import Notice, counted, listed, quoted
from fewer.reading.options import LONGEST_CELL, ReadOptions

_TEXT = trimmed(pl.col("cell"))
_FOLDED = _TEXT.str.to_lowercase()
_CONVERSIONS = {
    ".": parse_numbers(_TEXT, "."),
    ",": parse_numbers(_TEXT, ","),
    ".,": pl.coalesce(parse_numbers(_TEXT, "."), parse_numbers(_TEXT, ",")),
    ",.": pl.coalesce(parse_numbers(_TEXT, ","), parse_numbers(_TEXT, ".")),
    ":": parse_clock(_TEXT),
    "boolean": pl.when(_FOLDED.is_in(TRUE | {"yes", "y", "1"}))
    .then(True)
    .when(_FOLDED.is_in(FALSE | {"no", "n", "0"}))
    .then(False),
    "date": pl.when(~is_marker(_TEXT)).then(_TEXT),
    "text": _TEXT,
}


def typed(cells: Cells, options: ReadOptions, known: Mapping[str, Column]) -> Table:
    """Type every column, which empties `cells`. Those in `known` take the kind that they had in an earlier file."""
    names = dict.fromkeys(cells.frame.columns)
    typist = _Typist(options, cells.separator, {**known, **_declared(names, options)}, list(cells.notices))
    unsettled = [text for column in cells.hand_over() if (text := typist.settle_quickly(column)) is not None]
    typist.settle(unsettled)
    frame = pl.DataFrame([typist.values[name] for name in names])
    columns = {name: typist.columns[name] for name in names}
    return Table(frame, columns, typist.notices, options, cells.nested, cells.objects)


def _declared(names: Mapping[str, None], options: ReadOptions) -> dict[str, Column]:
    categorical = matching(options.categorical, names, "--categorical")
    numeric = matching(options.numeric, names, "--numeric")
    if both := sorted(categorical & numeric):
        raise InputError(f"{listed(both)} cannot be both --categorical and --numeric.")
    category, number = Column("category", declared=True), Column("number", declared=True)
    return dict.fromkeys(categorical, category) | dict.fromkeys(numeric, number)


@dataclass
class _Typist:
    """Settles columns one kind of evidence at a time, and keeps the notices."""

    options: ReadOptions
    separator: str | None
    known: dict[str, Column]
    notices: list[Notice]
    values: dict[str, pl.Series] = field(default_factory=dict)
    columns: dict[str, Column] = field(default_factory=dict)

    def settle_quickly(self, cells: pl.Series) -> pl.Series | None:
        """Settle a column that needs no survey, or else return it as text."""
        known = self.known.get(cells.name)
        if cells.dtype == pl.String:
            plain = plain_numbers(cells) if known is None or known.kind in ("number", "date") else None
            if plain is None:
                return cells
            numbers, mark = plain
            if not self._record_stamps(numbers):
                if known and known.kind == "date":
                    return cells
                self._record(numbers, "number", mark)
            self._note_markers(cells.name, numbers.null_count() - cells.null_count())
            if mark == ",":
                self._note_format(cells.name, mark, numbers.len() - numbers.null_count())
        elif cells.null_count() == cells.len():
            return pl.Series(cells.name, dtype=pl.String).clear(cells.len())
        else:
            unit = CLOCK_UNIT if cells.dtype == pl.Time else None
            cells, kind = already_typed(cells)
            if kind == "number" and self._record_stamps(cells):
                return None
            if known and known.kind != kind:
                if kind in ("list", "text"):
                    raise InputError(
                        f"{quoted(cells.name)} holds {cells.dtype}, which cannot be read as a {known.kind}."
                    )
                return _whole_if_possible(cells).cast(pl.String)
            self._record(narrowed(cells) if kind == "date" and not known else cells, kind, unit=unit)
        return None

    def settle(self, columns: list[pl.Series]) -> None:
        surveys = {cells.name: seen for cells, seen in zip(columns, survey(columns), strict=True)}
        kinds = {name: self._kind(name, seen) for name, seen in surveys.items()}
        marks = {column.spelling for column in self.columns.values()} - {None}
        marks |= {seen.shown_mark() for name, seen in surveys.items() if kinds[name] == "number"} - {None}
        batches: dict[str, list[pl.Series]] = {}
        for cells in columns:
            name, seen = cells.name, surveys[cells.name]
            if seen.longest > LONGEST_CELL:
                raise InputError(
                    f"{quoted(name)} has a cell of over {LONGEST_CELL:,} characters, the limit: shorten it."
                )
            is_long_digits = seen.longest_code >= CODE_DIGITS and seen.numbers == seen.filled
            if is_long_digits and self._record_stamps(cells.str.strip_chars(" '").cast(pl.Int64, strict=False)):
                continue
            if kinds[name] == "number":
                batches.setdefault(self._number_format(name, seen, marks), []).append(cells)
            elif kinds[name] in _CONVERSIONS or seen.untidy:
                batches.setdefault(kinds[name] if kinds[name] in _CONVERSIONS else "text", []).append(cells)
            else:
                self._record_text(cells, kinds[name], seen)
        for conversion, batch in batches.items():
            for text, values in zip(batch, convert(batch, _CONVERSIONS[conversion]), strict=True):
                name, seen = text.name, surveys[text.name]
                if conversion == "text":
                    self._record_text(values, kinds[name], seen)
                elif conversion == "date":
                    self._record_dates(text, values, seen, european=self.separator == ";" or marks == {","})
                elif conversion == "boolean":
                    self._record_parsed(text, values, "boolean", None, seen)
                else:
                    self._record_numbers(text, values, conversion[0], seen)

    def _kind(self, name: str, seen: Survey) -> Kind:
        if name not in self.known:
            return seen.kind(name)
        # Dates that were stored as numbers are parsed as numbers first.
        return "number" if self.known[name].unit in FORMS and seen.numbers > seen.dates else self.known[name].kind

    def _number_format(self, name: str, seen: Survey, marks_in_file: set[str | None]) -> str:
        """A key of the conversions. Where both decimal marks occur, the commoner is tried first."""
        if seen.clocks > seen.numbers:
            return ":"
        mark = self._decimal_mark(name, seen, marks_in_file)
        return mark + ".,".replace(mark, "") if seen.with_point and seen.with_comma else mark

    def _decimal_mark(self, name: str, seen: Survey, marks_in_file: set[str | None]) -> str:
        """The column's own cells decide; failing that the user, the earlier file, or the other columns."""
        earlier = self.known[name].spelling if name in self.known else None
        if mark := seen.shown_mark() or self.options.decimal:
            return mark
        if not seen.doubtful:
            return earlier or "."
        mark = earlier or (str(*marks_in_file) if len(marks_in_file) == 1 else "," if self.separator == ";" else ".")
        borne_out = marks_in_file <= {earlier} if earlier else marks_in_file == {"."} and "." in seen.doubtful
        if not borne_out:
            role, other = "decimal mark" if mark in seen.doubtful else "thousands separator", ".,".replace(mark, "")
            message = (
                f"{quoted(seen.doubtful)} is ambiguous, and was read with a {role}; if not, use --decimal '{other}'."
            )
            self._note("ambiguous numbers", name, message, seen.numbers, warning=True)
        return mark

    def _record(self, values: pl.Series, kind: Kind, spelling: str | None = None, unit: str | None = None) -> None:
        name = values.name
        self.values[name] = values
        self.columns[name] = Column(kind, spelling, name in self.known and self.known[name].declared, unit)

    def _record_stamps(self, numbers: pl.Series) -> bool:
        """Record the numbers as dates, if that is what they are."""
        name = numbers.name
        known = self.known.get(name)
        if (known and known.kind != "date") or not (stamps := stamps_in(numbers, expected=known is not None)):
            return False
        moments, form = stamps
        self._record(narrowed(moments), "date", unit=form)
        remedy = "" if known else "; use --numeric if they are quantities"
        count = moments.len() - moments.null_count()
        self._note("dates as numbers", name, f"read {counted(count, 'number')} as dates ({form}){remedy}.", count)
        if lost := moments.null_count() - numbers.null_count():
            example = numbers.filter(moments.is_null()).drop_nulls()[0]
            message = f"{counted(lost, 'number')} among dates, such as {example}, read as missing."
            self._note("stray numbers", name, message, lost, warning=True)
        return True

    def _note(self, topic: str, name: str, message: str, count: int, warning: bool = False) -> None:
        self.notices.append(Notice(topic, f"{quoted(name)}: {message}", count, name, warning))

    def _note_markers(self, name: str, count: int) -> None:
        if count:
            self._note("missing markers", name, f"read {counted(count, 'blank or marked cell')} as missing.", count)

    def _note_format(self, name: str, mark: str | None, count: int) -> None:
        form = "a decimal comma" if mark == "," else "thousands separators, signs or units"
        self._note("number formats", name, f"read {counted(count, 'number')} with {form}.", count)

    def _record_parsed(
        self, text: pl.Series, values: pl.Series, kind: Kind, spelling: str | None, seen: Survey
    ) -> None:
        name, parsed = text.name, values.len() - values.null_count()
        self._record(values, kind, spelling, seen.unit() if kind == "number" else None)
        self._note_markers(name, values.len() - text.null_count() - seen.filled)
        if strays := seen.filled - parsed:
            lost = text.filter(values.is_null()).to_frame("cell").filter(~is_marker(_TEXT)).item(0, 0)
            if not parsed:
                raise InputError(f"{quoted(name)} should hold {kind}s, but has none: its first cell is {quoted(lost)}.")
            remedy = "" if name in self.known else " Use --categorical if the column holds labels."
            message = f"{counted(strays, 'cell')} among {kind}s, such as {quoted(lost)}, read as missing.{remedy}"
            self._note("stray text", name, message, strays, warning=True)

    def _record_numbers(self, text: pl.Series, values: pl.Series, mark: str, seen: Survey) -> None:
        name = text.name
        spelling = mark if mark != ":" and (seen.doubtful or seen.shown_mark()) else None
        self._record_parsed(text, _whole_if_possible(values), "number", spelling, seen)
        if not seen.unit() and self._record_stamps(self.values[name]):
            return
        if mark == ":":
            self._note("times", name, f"read {counted(seen.clocks, 'time')} as seconds.", seen.clocks)
        elif seen.dressed:
            self._note_format(name, spelling, seen.dressed)
        if seen.shown_mark() == "," and seen.doubtful_with_point:
            message = f"beside decimal commas, the point in {quoted(seen.doubtful_with_point)} separates thousands."
            self._note("thousands", name, message, seen.numbers)
        if " and " in (currencies := unit_of(seen.currencies) or ""):
            message = f"the currency signs {currencies} were removed, and nothing was converted."
            self._note("currencies", name, message, seen.dressed, warning=True)

    def _record_dates(self, text: pl.Series, cleaned: pl.Series, seen: Survey, european: bool) -> None:
        name = text.name
        stated = self.options.date_order or (self.known[name].spelling if name in self.known else None)
        usual = "dmy" if european or "." in str(cleaned.drop_nulls().first())[:3] else "mdy"
        dates, order, doubtful = parse_dates(cleaned, list(dict.fromkeys([stated or usual, "dmy", "mdy", "ymd"])))
        if name not in self.known and dates.len() - dates.null_count() < MOSTLY * seen.filled:
            return self._record_text(next(convert([text], _TEXT)), "category", seen)
        self._record_parsed(text, dates, "date", order, seen)
        if doubtful and order != stated:
            first, other = ("day", "mdy") if order == "dmy" else ("month", "dmy")
            message = f"{quoted(doubtful)} is ambiguous, and was read {first} first; if not, use --date-order {other}."
            self._note("date order", name, message, seen.filled, warning=True)
        elif stated and order not in (None, stated):
            self._note("other date order", name, f"the dates fit {order}, not {stated}.", seen.filled, warning=True)
        return None

    def _record_text(self, values: pl.Series, kind: Kind, seen: Survey) -> None:
        name = values.name
        if kind == "empty":
            values = values.clear(values.len())
        if seen.untidy:
            self._note("spaces", name, f"tidied the spaces or accents of {counted(seen.untidy, 'cell')}.", seen.untidy)
        if kind == "category" and name not in self.known:
            if seen.case_variants:
                values = self._merge_case(values)
            if seen.codes and seen.numbers == seen.filled:
                message = "digits with leading zeros, or very many, stay codes; use --numeric if they are quantities."
                self._note("codes", name, message, seen.codes)
            elif seen.numbers > seen.filled / 2:
                cause = f"cells such as {quoted(seen.stray)}" if seen.stray else "its mixed units"
                message = f"mostly numbers, but read as labels because of {cause}; --numeric reads only the numbers."
                self._note("mixed columns", name, message, seen.filled - seen.numbers, warning=True)
        self._record(values, kind)

    def _merge_case(self, values: pl.Series) -> pl.Series:
        counts = dict(values.drop_nulls().alias("level").value_counts().rows())
        if not (variants := case_variants(counts)):
            return values
        count, (rare, common) = sum(counts[level] for level in variants), next(iter(variants.items()))
        message = (
            f"merged {counted(count, 'cell')} in another letter case, such as {quoted(rare)} into {quoted(common)}; "
            "--categorical keeps them apart."
        )
        self._note("letter case", values.name, message, count)
        return values.replace(variants)


def _whole_if_possible(values: pl.Series) -> pl.Series:
    if not values.dtype.is_float():
        return values
    whole = values.cast(pl.Int64, strict=False)
    return whole if whole.cast(values.dtype).equals(values) else values
