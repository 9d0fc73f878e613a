"""Telling totals and notes from the last rows of data."""

import math
import re

import polars as pl

from fewer.reading.formats.header import HEAD_ROWS, Row, filled, is_figure, is_note, is_word
from fewer.reading.kinds.numbers import parse_numbers
from fewer.reading.notices import Notice, counted, quoted

MOST_FOOTER_ROWS = 30

TOTAL = re.compile(
    r"((grand|sub|overall)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt(summe|ergebnis)?|合计|总计|合計|итого)"
    r"\s*(:|\(.*\)|général|general)?",
    re.IGNORECASE,
)
_STATISTIC = re.compile(r"(average|avg|mean|median|min|max|count|std|sd):?", re.IGNORECASE)
_SUBTOTAL = r"(?i)^\s*sub[ -]?total|\S total\s*$"


def without_footer(body: pl.DataFrame, notices: list[Notice]) -> pl.DataFrame:
    end, labels, total_column = body.height, [], None
    while end > 1 and len(labels) < MOST_FOOTER_ROWS:
        row = body.row(end - 1)
        if cells := filled(row):
            above = body.head(end - 1)
            column = next(position for position, cell in enumerate(row) if cell and cell.strip())
            if _is_total(row, column, above):
                total_column = column
            elif not (_is_bare_total(row, above) or _is_footnote(row, column, above)):
                break
            labels.append(cells[0])
        end -= 1
    if labels:
        message = f"Skipped {counted(len(labels), 'total or note row')} below the table, from {quoted(labels[-1])}."
        notices.append(Notice("footer rows", message, len(labels)))
    body = body.head(end)
    if total_column is not None:
        subtotals = body.to_series(total_column).str.contains(_SUBTOTAL).fill_null(False)
        if count := int(subtotals.sum()):
            notices.append(Notice("subtotal rows", f"Skipped {counted(count, 'subtotal row')}.", count))
            return body.filter(~subtotals)
    return body


def _is_total(row: Row, column: int, above: pl.DataFrame) -> bool:
    label, *rest = filled(row)
    if any(cell[0].isalpha() and is_word(cell) for cell in rest):
        return False
    # "Average" is as often a rating as a statistic, so it must also be out of place.
    is_label = TOTAL.fullmatch(label) or (_STATISTIC.fullmatch(label) and _starts_with_figures(above, column))
    return bool(is_label) and not _occurs(row, column, above)


def _is_bare_total(row: Row, above: pl.DataFrame) -> bool:
    """Sums with no label: some cells are blank, and the others add up their columns."""
    cells = filled(row)
    if len(cells) == len(row) or above.height < 5 or not all(map(is_figure, cells)):
        return False
    positions = [position for position, cell in enumerate(row) if cell and cell.strip()]
    for position in positions[:5]:
        text = above.to_series(position).clone().append(pl.Series([row[position]])).to_frame("cell")
        readings = text.select(**{mark: parse_numbers(pl.col("cell").str.strip_chars(), mark) for mark in ".,"})
        numbers = min(readings, key=pl.Series.null_count).fill_null(0).to_numpy()
        if (numbers[:-1] != 0).sum() < 3 or not math.isclose(numbers[:-1].sum(), numbers[-1], rel_tol=1e-4):
            return False
    return True


def _is_footnote(row: Row, column: int, above: pl.DataFrame) -> bool:
    """A nearly empty row that does not continue its column."""
    cells = filled(row)
    if len(cells) > len(row) / 2 or not is_word(cells[0]) or _occurs(row, column, above):
        return False
    if is_note(cells):
        usual = _first_half(above, column)
        return sum(is_note([cell]) for cell in usual) <= len(usual) / 2
    after_a_gap = above.height > 1 and not filled(above.row(-1)) and bool(filled(above.row(0)))
    return len(cells) == 1 and (after_a_gap or (column == 0 and _starts_with_figures(above, column)))


def _occurs(row: Row, column: int, above: pl.DataFrame) -> bool:
    return bool((above.to_series(column) == row[column]).any())


def _first_half(above: pl.DataFrame, column: int) -> list[str]:
    """Cells that are surely data, and not more of the footer."""
    return filled(above.to_series(column).head(min(HEAD_ROWS, above.height // 2 + 1)).to_list())


def _starts_with_figures(above: pl.DataFrame, column: int) -> bool:
    usual = _first_half(above, column)
    return bool(usual) and all(map(is_figure, usual))
