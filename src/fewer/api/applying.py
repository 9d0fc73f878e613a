"""A saved selection, applied to the next file."""

import logging
import warnings
from collections.abc import Mapping
from typing import Any

import polars as pl

from fewer.api.results import Report
from fewer.api.writing import Place, write_frame
from fewer.reading import ReadOptions, replay

log = logging.getLogger("fewer")


def apply(
    result: Report | Place,
    data: Any,
    out: Place | None = None,
    *,
    reading: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> pl.DataFrame:
    """The chosen columns of a file or frame, with every row, read with the decisions of the run that chose them.

    `result` is a report, a result.json or its folder. `out` is a CSV, TSV or Parquet file to write as well; an existing
    one is replaced only with `overwrite`, and an input never. `reading` overrides how the file is split into cells.
    """
    report = result if isinstance(result, Report) else Report.load(result)
    table = replay(report.findings.reading, data, ReadOptions.of(reading))
    for notice in table.notices:
        if notice.warning:
            warnings.warn(notice.message, stacklevel=2)
        else:
            log.info(notice.message)
    if out is not None:
        write_frame(table.frame, out, inputs=[data, result, report.findings.provenance.source], overwrite=overwrite)
    return table.frame
