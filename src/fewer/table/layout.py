"""Finding the table on a page of cells: below the titles, above the totals and notes."""

import re
from itertools import pairwise, zip_longest

import polars as pl

from fewer.errors import InputError
from fewer.table.model import Cells, Notice, counted, quoted
from fewer.table.names import distinct_names
from fewer.table.numbers import MISSING_MARKERS
from fewer.table.options import ReadOptions

HEAD_ROWS = 100
TAIL_ROWS = 20

_FIGURE = re.compile(r"[-+(]?[$€£]? ?\.?\d[\d.,:/ -]*([eE][-+]?\d+)? ?[%€)]?")
_TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt(summe|ergebnis)?|average|mean|合计|总计|合計|итого)"
    r"\s*(:|\(.*\)|général|general)?",
    re.IGNORECASE,
)
_NOTE = re.compile(r"[#*©]|(source|notes?|generated|exported|printed|end of)\b|\(?\d+ (rows|records)|[^:]+: ", re.I)


def table_in(
    rows: list[list[str]], options: ReadOptions, notices: list[Notice] | None = None, start: int | None = None
) -> Cells:
    start = find_header(rows[:HEAD_ROWS]) or 0 if start is None else start
    columns = zip_longest(*rows[start:], fillvalue="")
    grid = pl.DataFrame(
        [pl.Series(str(i), [cell or None for cell in cells], pl.String) for i, cells in enumerate(columns)]
    )
    return tidy(grid, rows[:start], options, notices or [])


def _filled(row: list[str] | tuple[str | None, ...]) -> list[str]:
    return [text for cell in row if cell and (text := cell.strip())]


def _is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(cell) is not None


def is_note(row: list[str]) -> bool:
    """A line such as "Source: survey, 2024", which has as many cells as it happens to have commas."""
    filled = _filled(row)
    if not filled or _is_figure(filled[0]):
        return False
    return bool(_NOTE.match(filled[0])) or (len(filled) == 1 and len(filled[0].split()) > 3)


def find_header(rows: list[list[str]]) -> int | None:
    """The position of the table's first row, or None if all rows are blank."""
    filled = {position: cells for position, row in enumerate(rows) if (cells := _filled(row))}
    if not filled:
        return None
    counts = sorted(map(len, filled.values()))
    width = counts[min(len(counts) * 9 // 10, max(len(counts) - 2, 0))]  # of a full row; a few may be overfull
    wide = [position for position, cells in filled.items() if len(cells) > width / 2]
    for position, following in pairwise(wide):
        cells, below = filled[position], filled[following]
        if len(rows[position]) != len(rows[following]) and is_note(rows[position]):
            continue
        # A title of several cells gives way to a fuller row of names. A header lacks at most its corner.
        if len(cells) + (not rows[position][0].strip()) >= len(below):
            return position
        below_is_names = not any(_is_figure(cell) or cell.lower() in MISSING_MARKERS for cell in below)
        figures_follow = any(_is_figure(cell) for later in wide if later > following for cell in filled[later])
        ends_early = len(rows[position]) < len(rows[following]) - 1
        if not (
            ends_early or is_note(rows[position]) or (below_is_names and (figures_follow or following > position + 1))
        ):
            return position
    return wide[-1]


def tidy(grid: pl.DataFrame, above: list[list[str]], options: ReadOptions, notices: list[Notice]) -> Cells:
    """Name the columns of a grid that starts at the table's first row, and remove the rows that hold no data."""
    if not grid.height:
        raise InputError("The data is empty: it has no cells.")
    if titles := [filled[0] for row in above if (filled := _filled(row))]:
        message = f"Skipped {counted(len(titles), 'title row')} above the table, starting with {quoted(titles[0])}."
        notices.append(Notice("title rows", message, len(titles)))
    first = grid.row(0)
    header = [" ".join((cell or "").split()) if options.header else "" for cell in first]
    body = grid.slice(1) if options.header else grid
    body = _without_footer(body, notices)
    body = _without_rows_like(body, [""] * grid.width, "empty row", notices)
    if options.header:
        body = _without_rows_like(body, [(cell or "").strip() for cell in first], "repeated header", notices)

    # Margins and trailing separators leave columns with neither a name nor a value.
    used = [(name, cells) for name, cells in zip(header, body.get_columns(), strict=True) if name or _has_text(cells)]
    if spare := grid.width - len(used):
        notices.append(
            Notice("empty columns", f"Skipped {counted(spare, 'column')} with no name and no values.", spare)
        )
    names = distinct_names((name for name, _ in used), notices)
    frame = pl.DataFrame([cells.alias(name) for name, (_, cells) in zip(names, used, strict=True)])
    if options.header and frame.height and _header_looks_like_data([name for name, _ in used], frame):
        message = f"The first row ({quoted(', '.join(names[:8]))}) looks like data; if it is, use --no-header."
        notices.append(Notice("header", message, 1, warning=True))
    return Cells(frame, notices)


def _has_text(cells: pl.Series) -> bool:
    return cells.null_count() < cells.len() and bool(cells[0] or (cells.str.strip_chars() != "").any())


def _without_rows_like(body: pl.DataFrame, pattern: list[str], what: str, notices: list[Notice]) -> pl.DataFrame:
    """Narrow the suspects column by column, so that a clean file costs one column's pass."""
    suspects = None
    for position, wanted in enumerate(pattern):
        cells = body.to_series(position)
        cells = cells if suspects is None else cells.gather(suspects)
        alike = (cells.str.strip_chars(" \t\xa0\ufeff").fill_null("") == wanted).arg_true()
        suspects = alike if suspects is None else suspects.gather(alike)
        if not suspects.len():
            return body
    if suspects is None:
        return body
    notices.append(Notice(f"{what}s", f"Skipped {counted(suspects.len(), what)}.", suspects.len()))
    return body.filter(pl.repeat(True, body.height, eager=True).scatter(suspects, False))


def _without_footer(body: pl.DataFrame, notices: list[Notice]) -> pl.DataFrame:
    end, labels = body.height, []
    while end and body.height - end < TAIL_ROWS + (body.height - end - len(labels)):
        row = body.row(end - 1)
        if filled := _filled(row):
            if not (_is_total(body, end - 1, row, filled) or _is_footnote(body, end - 1, row, filled)):
                break
            labels.append(filled[0])
        end -= 1
    if labels:
        message = f"Skipped {counted(len(labels), 'total or note row')} below the table, from {quoted(labels[-1])}."
        notices.append(Notice("footer rows", message, len(labels)))
    return body.head(end)


def _is_total(body: pl.DataFrame, position: int, row: tuple[str | None, ...], filled: list[str]) -> bool:
    if not _TOTAL.fullmatch(filled[0]) or any(
        cell[0].isalpha() and cell.lower() not in MISSING_MARKERS for cell in filled[1:]
    ):
        return False
    column = next(index for index, cell in enumerate(row) if cell and cell.strip())
    # "Average" or "Total" may be a level like any other, and then it occurs above.
    return not (body.to_series(column).head(position) == row[column]).any()


def _is_footnote(body: pl.DataFrame, position: int, row: tuple[str | None, ...], filled: list[str]) -> bool:
    """A nearly empty row that does not continue its column."""
    if body.width < 2 or len(filled) > max(body.width / 2, 1) or _is_figure(filled[0]) or not position:
        return False
    column = next(index for index, cell in enumerate(row) if cell and cell.strip())
    above = body.to_series(column).head(position)
    if filled[0].lower() in MISSING_MARKERS or (above == row[column]).any():
        return False
    usual = _filled(above.head(HEAD_ROWS).to_list())[: max(position // 2, 1)]
    if is_note(filled):
        return sum(is_note([cell]) for cell in usual) <= len(usual) / 2
    after_a_gap = position > 1 and not _filled(body.row(position - 1)) and bool(_filled(body.row(1)))
    return len(filled) == 1 and (after_a_gap or (column == 0 and all(map(_is_figure, usual))))


def _header_looks_like_data(header: list[str], frame: pl.DataFrame) -> bool:
    header = header[:HEAD_ROWS]
    columns = [_filled(frame.to_series(position).head(HEAD_ROWS).to_list()) for position in range(len(header))]
    over_figures = [name for name, cells in zip(header, columns, strict=True) if cells and all(map(_is_figure, cells))]
    if not over_figures:
        return sum(name in cells for name, cells in zip(header, columns, strict=True)) > len(header) / 2
    if not all(_is_figure(name) or name.lower() in MISSING_MARKERS for name in over_figures) or not any(over_figures):
        return False
    # Years, wavelengths and positions are numbers too, but they come in order.
    numbers = pl.Series(over_figures).cast(pl.Float64, strict=False).drop_nulls()
    in_order = numbers.is_sorted() or numbers.is_sorted(descending=True)
    return not (numbers.len() > 3 and in_order and numbers.n_unique() == numbers.len())
