"""Delimited text, split into cells that are all still text."""

import csv
import re
from collections.abc import Iterable
from itertools import islice, takewhile
from typing import NamedTuple

import polars as pl

from fewer.errors import InputError
from fewer.reading.formats.formulas import may_hold_escapes, unescaped
from fewer.reading.formats.header import HEAD_ROWS, filled, find_header, is_note, is_word
from fewer.reading.formats.layout import grid_of, table_in
from fewer.reading.formats.quoting import quotes_are_in_place, with_doubled_quotes
from fewer.reading.formats.separators import SAMPLE_CHARACTERS, find_separator, first_rows, lines_of, rows_of
from fewer.reading.model import Cells
from fewer.reading.notices import Notice, counted, quoted
from fewer.reading.options import LONGEST_CELL, ReadOptions

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n"])"?[,;\t]*\n', re.IGNORECASE)


class _Page(NamedTuple):
    grid: pl.DataFrame
    """The cells from the table's first row on."""
    above: list[list[str]]
    short: list[tuple[int, str]]
    """The line and the first cell of each row with too few cells."""
    notices: list[Notice]


def read_delimited(text: str, options: ReadOptions) -> Cells:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.rstrip("\x1a\0")
    if declared := _SEPARATOR_LINE.match(text):
        text = "\n" + text[declared.end() :]  # the blank line keeps line numbers true
    previous_limit = csv.field_size_limit(LONGEST_CELL)
    try:
        separator = options.separator or (declared[1] if declared else find_separator(text))
        text, quoting = with_doubled_quotes(text, separator)
        page = _split_regular(text, separator) or _split_irregular(text, separator, options)
    finally:
        csv.field_size_limit(previous_limit)
    grid = pl.DataFrame(list(map(unescaped, page.grid))) if may_hold_escapes(text) else page.grid
    cells = table_in(grid, page.above, options, page.notices)
    cells.notices += _note_short(page.short, grid.width, cells.frame) + quoting
    cells.separator, cells.heeded = separator, ("separator", "encoding", "header")
    return cells


def _split_regular(text: str, separator: str) -> _Page | None:
    """Polars is many times faster than `csv`, but takes only well-formed rows and pads short ones unasked."""
    head = first_rows(text, separator)
    rows = [row for _, row in head]
    start = find_header(rows)
    if separator == " " or start is None or re.search(rf'{re.escape(separator)} +"', text[:SAMPLE_CHARACTERS]):
        return None
    try:
        grid = pl.read_csv(
            text.encode(), separator=separator, has_header=False, infer_schema=False, skip_lines=head[start][0]
        )
    except pl.exceptions.PolarsError:
        return None
    if grid.width != len(rows[start]):
        return None
    short = []
    # A row whose last cell is blank ends in a separator. If there are more gaps than that, some rows are short.
    if gaps := grid.to_series(-1).null_count():
        offset = sum(map(len, islice(lines_of(text, separator), head[start][0])))
        endings = (f"{separator}\n", "\n\n")
        if gaps != sum(text.count(ending, offset) for ending in endings) + text.endswith(separator):
            short = _check_widths(islice(rows_of(text, separator), start, None), separator, grid.width)
    return _Page(grid, rows[:start], short, [])


def _split_irregular(text: str, separator: str, options: ReadOptions) -> _Page:
    numbered = list(rows_of(text, separator))
    rows = [row for _, row in numbered]
    start = find_header(rows[:HEAD_ROWS]) or 0
    header, following = rows[start], [row for row in rows[start + 1 : start + HEAD_ROWS] if row]
    one_longer = all(len(row) == len(header) + 1 for row in following) and any(row[-1].strip() for row in following)
    notices = []
    if options.header and one_longer and len({row[0] for row in following}) == len(following) > 1:
        header.insert(0, "")
        message = (
            f"Rows have one more cell than the header, so the first ({quoted(following[0][0])}) was read as a row "
            "name, as R writes them. If it is none, quote the cells that hold the separator, or set --separator."
        )
        notices.append(Notice("ragged rows", message, len(rows) - start - 1, warning=True))
    for row in takewhile(lambda row: not filled(row) or is_note(row), reversed(rows[start + 1 :])):
        if len(row) != len(header):
            row[:] = [separator.join(filled(row))]  # a note below the table is one cell, whatever commas it has
    if not quotes_are_in_place(text, separator):
        _check_quotes(numbered[start:], separator, len(header))
    short = _check_widths(numbered[start:], separator, len(header))
    return _Page(grid_of([row[: len(header)] for row in rows[start:]]), rows[:start], short, notices)


def _check_quotes(rows: list[tuple[int, list[str]]], separator: str, width: int) -> None:
    """An unclosed quote swallows the following lines into one cell, which would lose them in silence."""
    for before, row in rows:
        for cell in row:
            lines = filled(cell.split("\n")[1:]) if "\n" in cell else []
            if width > 1 and sum(line.count(separator) >= width - 1 for line in lines) > 0.8 * len(lines):
                raise InputError(f"Line {before + 1:,} opens a quote that is not closed, at {quoted(cell)}: close it.")


def _check_widths(rows: Iterable[tuple[int, list[str]]], separator: str, width: int) -> list[tuple[int, str]]:
    """Refuse rows with too many cells, since some of those are in the wrong column, and list those with too few."""
    short = []
    for before, row in rows:
        if len(row) == width:
            continue
        _check_quotes([(before, row)], separator, width)
        if extra := [cell for cell in row[width:] if cell.strip()]:
            raise InputError(
                f"Line {before + 1:,} has {len(row)} cells where the first row has {width}; the extra one is "
                f"{quoted(extra[0])}. Quote any cell that holds the separator, or set --separator."
            )
        if len(row) < width and filled(row):
            short.append((before + 1, row[0]))
    return short


def _note_short(short: list[tuple[int, str]], width: int, table: pl.DataFrame) -> list[Notice]:
    """Titles and notes are short too, but those are no longer in the table."""
    kept = set(table.to_series().fill_null("").str.strip_chars()) if short and table.width else set()
    short = [(line, cell) for line, cell in short if cell.strip() in kept or not is_word(cell.strip())]
    if not short:
        return []
    message = (
        f"Found {counted(len(short), 'row')} with fewer than {width} cells, first on line {short[0][0]:,} "
        f"({quoted(short[0][1])}); the last columns count as missing there. If that is wrong, check --separator."
    )
    return [Notice("ragged rows", message, len(short), warning=True)]
