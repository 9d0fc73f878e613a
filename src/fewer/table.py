"""A file or frame as typed columns, with a notice for each repair."""

from dataclasses import replace
from typing import Any

from fewer import reading
from fewer.display.advice import reworded, rewording_errors
from fewer.reading import ReadOptions, Table

__all__ = ["ReadOptions", "read"]


@rewording_errors
def read(source: Any, options: ReadOptions | None = None) -> Table:
    """Read a file, a folder of Parquet parts, "-" for standard input, or a pandas, polars or Arrow frame."""
    table = reading.read(source, options)
    return replace(table, notices=[replace(notice, message=reworded(notice.message)) for notice in table.notices])
