"""Spreadsheets: one sheet's cells as text, laid out like a delimited file's."""

import io
from typing import Any

from fewer.errors import InputError
from fewer.reading.formats.frames import as_cell, as_text
from fewer.reading.formats.header import HEAD_ROWS, find_header
from fewer.reading.formats.layout import grid_of, table_in
from fewer.reading.model import Cells
from fewer.reading.names import loosely
from fewer.reading.notices import Notice, counted, listed, quoted
from fewer.reading.options import ReadOptions


def read_workbook(data: bytes, options: ReadOptions) -> Cells:
    """The sheet asked for, or else the visible one with the most cells: cover sheets and notes are small."""
    from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        names = visible if options.sheet is None else [_sheet_name(str(options.sheet), book.sheet_names)]
        try:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
            merges = {sheet.name: sheet.merged_cell_ranges for sheet in sheets}
        except MergedCellsNotSupported:  # OpenDocument
            sheets, merges = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names], {}
    except CalamineError as error:
        raise InputError(f"Cannot open the file as a workbook ({quoted(error)}): save it as xlsx or CSV.") from error
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"There is no table in {listed(names)}: the sheet is empty.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    values = sheet.to_python()
    notices = _spread_merged(values, merges.get(sheet.name, []), sheet.start or (0, 0))
    rows = [[as_cell(value) or "" for value in row] for row in values]
    start = find_header(rows[:HEAD_ROWS]) or 0
    if options.header:
        rows[start] = [as_text(value) or "" for value in values[start]]
    cells = table_in(grid_of(rows[start:]), rows[:start], options, notices)
    cells.heeded = ("sheet", "header")
    if others := [other.name for other in sheets if other is not sheet]:
        message = f"Read the largest sheet, {quoted(sheet.name)}; use --sheet for {listed(others)}."
        cells.notices.insert(0, Notice("sheet", message, len(others), warning=True))
    return cells


def _spread_merged(values: list[list[Any]], merges: list[Any], corner: tuple[int, int]) -> list[Notice]:
    """Give each cell of a merged range the value that the file keeps only in its first.

    Titles, notes, the label of a total and names over groups of columns are merged for looks, and stay one cell.
    So nothing spreads into an empty row, and across a row only what follows another cell in a row of data.
    """
    if not merges:
        return []
    in_use, count = [any(value != "" for value in row) for row in values], 0
    header = find_header([[as_text(value) or "" for value in row] for row in values[:HEAD_ROWS]]) or 0
    for merge in merges:
        (top, left), (bottom, right) = ((row - corner[0], column - corner[1]) for row, column in merge)
        if not (0 <= top < len(values) and 0 <= left < len(values[0])) or (value := values[top][left]) == "":
            continue
        across = top > header and any(cell != "" for cell in values[top][:left])
        for row in range(top, min(bottom + 1, len(values))):
            for column in range(left, min(right + 1, len(values[0])) if across else left + 1):
                if in_use[row] and (row, column) != (top, left):
                    values[row][column] = value
                    count += 1
    return [Notice("merged cells", f"Filled {counted(count, 'merged cell')} from the first.", count)] if count else []


def _sheet_name(wanted: str, names: list[str]) -> str:
    numbers = {str(number): name for number, name in enumerate(names, 1)}
    if name := (numbers | {loosely(name): name for name in names}).get(loosely(wanted)):
        return name
    raise InputError(f"The workbook has no sheet {quoted(wanted)}. Give --sheet one of {listed(names, 10)}.")
