"""A frame in the forms that people open in a spreadsheet, where text must stay text."""

from pathlib import Path
from typing import Any

import polars as pl

from fewer.errors import InputError
from fewer.reading.formats.formulas import escaped
from fewer.reading.formats.separators import SEPARATORS
from fewer.reading.notices import quoted

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_575, 16_384, 32_767
"""Excel's limits: the rows below a header, the columns, and the characters in a cell."""

_TEXT = (pl.String, pl.Categorical, pl.Enum)


def write_delimited(frame: pl.DataFrame, path: Path, separator: str) -> int:
    """Returns how many cells and names were escaped."""
    header = pl.Series(frame.columns, dtype=pl.String)
    texts = [header, *(column.cast(pl.String) for column in frame if column.dtype in _TEXT)]
    names, *safe = map(escaped, texts)
    count = sum(int((before != after).sum()) for before, after in zip(texts, [names, *safe], strict=True))
    frame = frame.with_columns(safe)
    frame.columns = names.to_list()
    # Unquoted, another separator could pass for this file's.
    others = [*SEPARATORS.replace(separator, ""), *" " * (frame.width == 1)]
    misleading = any(text.str.contains_any(others).any() for text in texts)
    frame.write_csv(
        path,
        separator=separator,
        quote_style="non_numeric" if misleading else "necessary",
        null_value='""' if frame.width == 1 else "",  # a blank line is skipped by most readers
    )
    return count


def write_workbook(frame: pl.DataFrame, path: Path) -> None:
    """Cell by cell, since polars' own writer takes "{=1}" for a formula and shows numbers rounded."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    for count, limit, what in ((frame.height, SHEET_ROWS, "rows"), (frame.width, SHEET_COLUMNS, "columns")):
        if count > limit:
            raise InputError(f"A sheet holds {limit:,} {what} of data, not {count:,}: write .csv or .parquet.")
    frame = pl.DataFrame([_for_a_sheet(column) for column in frame])
    options = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
    try:
        with Workbook(path, options) as book:
            sheet = book.add_worksheet()
            sheet.add_write_handler(str, _write_text)
            day, moment = (book.add_format({"num_format": code}) for code in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))
            formats = [day if dtype == pl.Date else moment if dtype == pl.Datetime else None for dtype in frame.dtypes]
            for column in (column for column, style in enumerate(formats) if style):
                sheet.set_column(column, column, 19)  # a date that does not fit is shown as ####
            sheet.write_row(0, 0, frame.columns)
            for row, values in enumerate(frame.iter_rows(), 1):
                for column, value in enumerate(values):
                    if value is not None:
                        sheet.write(row, column, value, formats[column])
    except FileCreateError as error:
        raise error.args[0] from None


def _write_text(sheet: Any, row: int, column: int, text: str, *_: Any) -> int:
    if text.startswith("<r>") and text.endswith("</r>"):  # in one piece, XlsxWriter would take it for markup
        return sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    return sheet.write_string(row, column, text)


def _for_a_sheet(column: pl.Series) -> pl.Series:
    """As text, if a sheet's numbers and dates cannot hold the values: 16 digits, a zone, or a day before 1901."""
    dtype = column.dtype
    if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
        raise InputError(f"A sheet cannot hold the lists or bytes of {quoted(column.name)}: write .parquet.")
    if (
        dtype in _TEXT
        or (dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any())
        or (dtype in (pl.Date, pl.Datetime) and (getattr(dtype, "time_zone", None) or (column.dt.year() < 1901).any()))
    ):
        column = column.cast(pl.String)
    elif dtype == pl.Float32:  # by way of its digits, or 0.1 would become 0.100000001
        column = column.cast(pl.String).cast(pl.Float64)
    if len(column.name) > SHEET_CELL or (column.dtype == pl.String and (column.str.len_chars() > SHEET_CELL).any()):
        raise InputError(
            f"A sheet holds {SHEET_CELL:,} characters in a cell, and {quoted(column.name)} has more: "
            "write .csv or .parquet."
        )
    return column
