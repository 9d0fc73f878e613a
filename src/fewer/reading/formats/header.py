"""Telling a table's header from the titles above it and the data below it."""

import re
from collections.abc import Sequence
from itertools import pairwise

import polars as pl

from fewer.reading.kinds.numbers import is_missing

HEAD_ROWS = 100
Row = Sequence[str | None]

_FIGURE = re.compile(r"[-+(]?[$€£]? ?\.?\d[\d.,:/ -]*([eE][-+]?\d+)? ?[%€)]?")
_NOTE = re.compile(
    r"[#*©]|(generated|exported|printed|created|end of) |\(?\d+ (rows|records)|[^:]+:( |$)|```", re.IGNORECASE
)


def filled(row: Row) -> list[str]:
    return [text for cell in row if cell and (text := cell.strip())]


def is_figure(cell: str) -> bool:
    """Roughly a number or a date: good enough to tell data from names."""
    return _FIGURE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not is_figure(cell) and not is_missing(cell)


def is_note(row: Row) -> bool:
    """A line such as "Source: survey, 2024", which has as many cells as it happens to have commas."""
    cells = filled(row)
    if not cells or is_figure(cells[0]):
        return False
    return bool(_NOTE.match(cells[0])) or (len(cells) <= 2 and len(cells[0].split()) > 3)


def find_header(rows: list[list[str]]) -> int | None:
    """The position of the table's first row, or None if all rows are blank."""
    texts = {position: cells for position, row in enumerate(rows) if (cells := filled(row))}
    if not texts:
        return None
    counts = sorted(map(len, texts.values()))
    width = counts[min(len(counts) * 9 // 10, len(counts) - 1 - (len(counts) > 5))]  # a few rows may be overfull
    wide = [position for position, cells in texts.items() if len(cells) > width / 2]
    for position, following in pairwise(wide):
        row, below = rows[position], rows[following]
        below_is_names = all(map(is_word, texts[following]))
        if len(row) != len(below) and is_note(row) and (below_is_names or is_note(below)):
            continue
        # A header lacks at most its corner. A title of several cells gives way to a fuller row of names.
        if len(texts[position]) + (not row[0].strip()) >= len(texts[following]):
            return position
        figures_follow = any(is_figure(cell) for later in wide if later > following for cell in texts[later])
        stands_apart = following > position + 1 or len(row) < len(below) - 1
        if not (is_note(row) or (below_is_names and (figures_follow or stands_apart))):
            return position
    return wide[-1]


def _first_cells(body: pl.DataFrame) -> list[list[str]]:
    return [
        filled(body.to_series(position).head(HEAD_ROWS).to_list()) for position in range(min(body.width, HEAD_ROWS))
    ]


def _holds_figures(cells: list[str]) -> bool:
    return any(map(is_figure, cells)) and not any(map(is_word, cells))


def starts_with_units(body: pl.DataFrame) -> bool:
    """Whether the first row is a second line of the header: a rule, or words or units over columns of numbers."""
    row = [(cell or "").strip() for cell in body.row(0)] if body.height > 3 else []
    if not row or any(map(is_figure, row)):
        return False
    if (cells := filled(row)) and all(not cell.strip("-=+:") for cell in cells):
        return True
    words = [(cell, below) for cell, below in zip(row, _first_cells(body.slice(1)), strict=False) if is_word(cell)]
    if any(cell in below for cell, below in words):
        return False
    over_figures = [_holds_figures(below) for _, below in words]
    return sum(over_figures) > 1 or over_figures == [True]


def looks_like_data(header: list[str], body: pl.DataFrame) -> bool:
    columns = list(zip(header, _first_cells(body), strict=False))
    over_figures = [name for name, cells in columns if _holds_figures(cells)]
    if not over_figures:
        return sum(name in cells for name, cells in columns) > len(columns) / 2
    if not _holds_figures(over_figures):
        return False
    # Years, wavelengths and positions are numbers too, but they come in order.
    numbers = pl.Series(over_figures).cast(pl.Float64, strict=False).drop_nulls()
    in_order = numbers.is_sorted() or numbers.is_sorted(descending=True)
    return not (numbers.len() > 3 and in_order and numbers.n_unique() == numbers.len())
