"""Delimited text, split into cells that are all still text."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile

import polars as pl

from fewer.errors import InputError
from fewer.reading.formats.header import HEAD_ROWS, filled, find_header, is_note
from fewer.reading.formats.layout import grid_of, table_in
from fewer.reading.formats.quoting import with_doubled_quotes
from fewer.reading.model import Cells
from fewer.reading.notices import Notice, counted, quoted
from fewer.reading.options import LONGEST_CELL, ReadOptions, check_width

SEPARATORS = "\t;|,"
"""In order of preference: a comma is the likeliest to be part of a cell."""
SAMPLE_CHARACTERS = 200_000
SAMPLE_CELLS = 50_000

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w\n"])"?[,;\t]*\n', re.IGNORECASE)


def read_delimited(text: str, options: ReadOptions) -> Cells:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.rstrip("\x1a\0")
    if declared := _SEPARATOR_LINE.match(text):
        text = "\n" + text[declared.end() :]  # the blank line keeps line numbers true
    previous_limit = csv.field_size_limit(LONGEST_CELL)
    try:
        separator = options.separator or (declared[1] if declared else _separator(text))
        text, quoting = with_doubled_quotes(text, separator)
        cells = _split_regular(text, separator, options) or _split_irregular(text, separator, options)
    finally:
        csv.field_size_limit(previous_limit)
    cells.notices += quoting
    cells.separator, cells.heeded = separator, ("separator", "encoding", "header")
    return cells


def _lines(text: str, separator: str) -> Iterator[str]:
    for line in re.finditer(r".*\n|.+", text):
        yield line[0].replace("\t", " ").strip(" \n") + "\n" if separator == " " else line[0]


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of lines before it."""
    reader, before = csv.reader(_lines(text, separator), delimiter=separator, skipinitialspace=True), 0
    try:
        for row in reader:
            yield before, row
            before = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {before + 1:,} starts a cell of more than {LONGEST_CELL:,} characters, which is the limit: "
            "look for a quote that is never closed."
        ) from error


def _head(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """The first rows: fewer of them if they are long."""
    head, size = [], 0
    for before, row in islice(_rows(text, separator), HEAD_ROWS):
        check_width(len(row))
        head.append((before, row))
        size += len(row)
        if size > SAMPLE_CELLS and len(head) > 3:
            break
    return head


def _separator(text: str) -> str:
    """The one that cuts most lines into equally many cells. Titles and decimal commas mislead `csv.Sniffer`."""
    sample = text[: max(SAMPLE_CHARACTERS, 3 * text.find("\n"))][:LONGEST_CELL]

    def regularity(separator: str) -> tuple[float, bool]:
        rows = [row for _, row in _head(sample, separator) if row and not row[0].startswith("#")]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        # A wrong separator leaves the quotes of the right one inside its cells.
        return count / max(len(rows), 1), width > 0 and not any('"' in cell for row in rows for cell in row)

    scores = {separator: regularity(separator) for separator in SEPARATORS if separator in sample}
    best = max(scores, key=scores.__getitem__, default=",")
    aligned_by_spaces = scores.get(best, (0,))[0] < 0.2 and regularity(" ")[0] > 0.9
    return " " if aligned_by_spaces else best


def _split_regular(text: str, separator: str, options: ReadOptions) -> Cells | None:
    """Polars is many times faster than `csv`, but takes only well-formed rows and pads short ones unasked."""
    head = _head(text, separator)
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
    notices = []
    # A row whose last cell is blank ends in a separator. If there are more gaps than that, some rows are short.
    if gaps := grid.to_series(-1).null_count():
        offset = sum(map(len, islice(_lines(text, separator), head[start][0])))
        endings = (f"{separator}\n", "\n\n")
        if gaps != sum(text.count(ending, offset) for ending in endings) + text.endswith(separator):
            notices = _check_widths(islice(_rows(text, separator), start, None), grid.width)
    return table_in(grid, rows[:start], options, notices)


def _split_irregular(text: str, separator: str, options: ReadOptions) -> Cells:
    numbered = list(_rows(text, separator))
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
    _check_quotes(numbered[start:], separator, len(header))
    notices += _check_widths(numbered[start:], len(header))
    return table_in(grid_of([row[: len(header)] for row in rows[start:]]), rows[:start], options, notices)


def _check_quotes(rows: list[tuple[int, list[str]]], separator: str, width: int) -> None:
    """An unclosed quote swallows the following lines into one cell, which would lose them in silence."""
    for before, row in rows:
        for cell in row:
            lines = filled(cell.split("\n")[1:]) if "\n" in cell else []
            if width > 1 and sum(line.count(separator) >= width - 1 for line in lines) > 0.8 * len(lines):
                raise InputError(f"Line {before + 1:,} opens a quote that is not closed, at {quoted(cell)}: close it.")


def _check_widths(rows: Iterable[tuple[int, list[str]]], width: int) -> list[Notice]:
    """Refuse rows with too many cells, since some of those are in the wrong column, and count those with too few."""
    short, last_whole = [], 0
    for before, row in rows:
        if len(row) == width:
            last_whole = before
            continue
        if extra := [cell for cell in row[width:] if cell.strip()]:
            raise InputError(
                f"Line {before + 1:,} has {len(row)} cells where the first row has {width}; the extra one is "
                f"{quoted(extra[0])}. Quote any cell that holds the separator, or set --separator."
            )
        if len(row) < width and filled(row):
            short.append((before + 1, row))
    short = [(line, row[0]) for line, row in short if line <= last_whole or not is_note(row)]
    if not short:
        return []
    message = (
        f"Found {counted(len(short), 'row')} with fewer than {width} cells, first on line {short[0][0]:,} "
        f"({quoted(short[0][1])}); the last columns count as missing there. If that is wrong, check --separator."
    )
    return [Notice("ragged rows", message, len(short), warning=True)]
