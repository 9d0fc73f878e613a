"""Delimited text, split into cells that are all still text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import polars as pl

from fewer.errors import InputError
from fewer.table.layout import HEAD_ROWS, find_header, is_note, table_in, tidy
from fewer.table.model import Cells, Notice, counted, quoted
from fewer.table.options import LONGEST_CELL, ReadOptions, check_width

SEPARATORS = "\t;|,"
"""In order of preference: a comma is the likeliest to be part of a cell."""
SAMPLE_CHARACTERS = 200_000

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
        cells = _split_regular(text, separator, options) or _split_irregular(text, separator, options)
    finally:
        csv.field_size_limit(previous_limit)
    cells.separator = separator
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
        if size > SAMPLE_CHARACTERS // 4 and len(head) > 3:
            break
    return head


def _separator(text: str) -> str:
    """The one that cuts the most lines into equally many cells. `csv.Sniffer` is misled by titles and decimal commas."""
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
    if grid.to_series(-1).null_count():
        # No row is too long, so all are whole if no separator is lacking.
        expected = grid.height * (grid.width - 1) + sum(len(row) - 1 for row in rows[:start] if row)
        if '"' in text or text.count(separator) != expected:
            body = (row for row in islice(_rows(text, separator), start, None))
            notices = _check_widths(body, grid.width)
    return tidy(grid, rows[:start], options, notices)


def _split_irregular(text: str, separator: str, options: ReadOptions) -> Cells:
    numbered = list(_rows(text, separator))
    rows = [row for _, row in numbered]
    start = find_header(rows[:HEAD_ROWS]) or 0
    header, following = rows[start], [row for row in rows[start + 1 : start + HEAD_ROWS] if row]
    if options.header and following and all(len(row) == len(header) + 1 and row[-1].strip() for row in following):
        header.insert(0, "")  # R leaves its row names without a heading
    _check_quotes(numbered[start:], separator, len(header))
    notices = _check_widths(iter(numbered[start:]), len(header))
    return table_in([row[: len(header)] for row in rows], options, notices, start)


def _check_quotes(rows: list[tuple[int, list[str]]], separator: str, width: int) -> None:
    """An unclosed quote swallows the following lines into one cell, which would lose them in silence."""
    for before, row in rows:
        for cell in row:
            if "\n" in cell and any(line.count(separator) == width - 1 > 0 for line in cell.split("\n")[1:-1]):
                raise InputError(f"Line {before + 1:,} opens a quote that is not closed, at {quoted(cell)}: close it.")


def _check_widths(rows: Iterator[tuple[int, list[str]]], width: int) -> list[Notice]:
    """Refuse rows with too many cells, since some of those are in the wrong column, and count those with too few."""
    short = []
    for before, row in rows:
        if len(row) == width or is_note(row):
            continue
        if extra := [cell for cell in row[width:] if cell.strip()]:
            raise InputError(
                f"Line {before + 1:,} has {len(row)} cells where the first row has {width}; the extra one is "
                f"{quoted(extra[0])}. Quote any cell that holds the separator, or set --separator."
            )
        if len(row) < width and any(row):
            short.append((before + 1, row[0]))
    if not short:
        return []
    message = (
        f"Found {counted(len(short), 'row')} with fewer than {width} cells, first on line {short[0][0]:,} "
        f"({quoted(short[0][1])}); the last columns count as missing there. If that is wrong, check --separator."
    )
    return [Notice("ragged rows", message, len(short), warning=True)]
