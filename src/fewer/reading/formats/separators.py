"""Cutting text into rows of cells, and finding the separator that does it best."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from fewer.errors import InputError
from fewer.reading.formats.header import HEAD_ROWS
from fewer.reading.formats.quoting import quotes_are_in_place
from fewer.reading.options import LONGEST_CELL, check_width

SEPARATORS = "\t;|,"
"""In order of preference: a comma is the likeliest to be part of a cell."""
SAMPLE_CHARACTERS = 200_000
SAMPLE_CELLS = 50_000


def lines_of(text: str, separator: str) -> Iterator[str]:
    for line in re.finditer(r".*\n|.+", text):
        yield line[0].replace("\t", " ").strip(" \n") + "\n" if separator == " " else line[0]


def rows_of(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of lines before it."""
    reader, before = csv.reader(lines_of(text, separator), delimiter=separator, skipinitialspace=True), 0
    try:
        for row in reader:
            yield before, row
            before = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"Line {before + 1:,} starts a cell of more than {LONGEST_CELL:,} characters, which is the limit: "
            "look for a quote that is never closed."
        ) from error


def first_rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """The first rows: fewer of them if they are long."""
    head, size = [], 0
    for before, row in islice(rows_of(text, separator), HEAD_ROWS):
        check_width(len(row))
        head.append((before, row))
        size += len(row)
        if size > SAMPLE_CELLS and len(head) > 3:
            break
    return head


class _Fit(NamedTuple):
    """How well a separator cuts the first rows."""

    regularity: float
    """The share of rows that have the usual number of cells, if that is more than one."""
    quotes_in_place: bool
    """A wrong separator leaves the quotes of the right one inside its cells."""
    widths: list[int]


def find_separator(text: str) -> str:
    """The one that cuts most lines into equally many cells. Titles and decimal commas mislead `csv.Sniffer`."""
    sample = text[: max(SAMPLE_CHARACTERS, 3 * text.find("\n"))][:LONGEST_CELL]
    fit = partial(_fit, sample, len(sample) < len(text))
    fits = {separator: fit(separator) for separator in SEPARATORS if separator in sample} or {",": fit(",")}
    best = max(fits, key=lambda separator: fits[separator][:2])
    found, commas = fits[best], fits.get(",") or fit(",")
    one_column = set(commas.widths) == {1} and commas.quotes_in_place
    if found.regularity < 0.2 or (best == "\t" and _has_aligned_cells(sample)):
        spaces = fit(" ")
        if spaces.regularity > 0.9 and spaces.regularity >= found.regularity:
            return " "
    return "," if one_column and (not found.quotes_in_place or _is_sporadic(found.widths)) else best


def _fit(sample: str, is_cut: bool, separator: str) -> _Fit:
    head = first_rows(sample, separator)
    lines = head.pop()[0] if is_cut and len(head) > 2 else None
    rows = [row for _, row in head if row]
    widths = [len(row) for row in rows if not row[0].startswith("#")] or list(map(len, rows))
    regularity = max(Counter(width for width in widths if width > 1).values(), default=0) / max(len(widths), 1)
    return _Fit(regularity, quotes_are_in_place("".join(islice(lines_of(sample, separator), lines)), separator), widths)


def _is_sporadic(widths: list[int]) -> bool:
    """Whether the first line lacks the separator, and the first that has it heads no table."""
    start = next((row for row, width in enumerate(widths) if width > 1), 0)
    below = widths[start + 1 :]
    return start > 0 and sum(width > 1 for width in below) <= len(below) / 2


def _has_aligned_cells(sample: str) -> bool:
    """Whether most lines have a run of spaces between two words, which no tab explains."""
    lines = [line for line in islice(lines_of(sample, "\t"), HEAD_ROWS) if line.strip()]
    return sum(bool(re.search(r"\S  +\S", re.sub('"[^"]*"', "_", line))) for line in lines) > 0.8 * len(lines)
