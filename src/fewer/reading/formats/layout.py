"""From a page of cells to the table on it, without titles, margins, empty rows, totals and notes."""

from itertools import zip_longest

import polars as pl

from fewer.errors import InputError
from fewer.reading.formats.blocks import without_breaks
from fewer.reading.formats.footer import without_footer
from fewer.reading.formats.header import filled, looks_like_data, starts_with_units
from fewer.reading.model import Cells
from fewer.reading.names import distinct_names
from fewer.reading.notices import Notice, counted, quoted
from fewer.reading.options import ReadOptions


def grid_of(rows: list[list[str]]) -> pl.DataFrame:
    columns = enumerate(zip_longest(*rows, fillvalue=""))
    return pl.DataFrame([pl.Series(str(i), [cell or None for cell in cells], pl.String) for i, cells in columns])


def table_in(grid: pl.DataFrame, above: list[list[str]], options: ReadOptions, notices: list[Notice]) -> Cells:
    """Name the columns of a grid that starts at the table's first row, and remove the rows that hold no data."""
    if not grid.height:
        raise InputError("The data is empty: it has no cells.")
    if titles := [cells[0] for row in above if (cells := filled(row))]:
        message = f"Skipped {counted(len(titles), 'title row')} above the table, starting with {quoted(titles[0])}."
        notices.append(Notice("title rows", message, len(titles)))
    first = [(cell or "").strip() for cell in grid.row(0)] if options.header else [""] * grid.width
    body = without_footer(grid.slice(1) if options.header else grid, notices)
    lead = next((position for position, name in enumerate(first) if name or _has_text(body.to_series(position))), 0)
    body = without_breaks(body, first if options.header else None, lead, notices)
    if options.header and starts_with_units(body):
        message = f"Skipped 1 row of units or labels below the header: {quoted(', '.join(filled(body.row(0))))}."
        notices.append(Notice("units row", message, 1))
        body = body.slice(1)

    # Margins and trailing separators leave columns with neither a name nor a value.
    used = [position for position, name in enumerate(first) if name or _has_text(body.to_series(position))]
    if spare := grid.width - len(used):
        message = f"Skipped {counted(spare, 'column')} with no name and no values."
        notices.append(Notice("empty columns", message, spare))
        body = body[:, used]
    header = [" ".join(first[position].split()) for position in used]
    if options.header and body.height and looks_like_data(header, body):
        message = f"The first row ({quoted(', '.join(header[:8]))}) looks like data; if it is, use --no-header."
        notices.append(Notice("header", message, 1, warning=True))
    body.columns = distinct_names(header, notices)
    return Cells(body, notices)


def _has_text(cells: pl.Series) -> bool:
    return cells.null_count() < cells.len() and bool(filled([cells[0]]) or (cells.str.strip_chars() != "").any())
