"""A saved selection, applied to the next file."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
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

    `result` is a report, a result.json or its folder. `out` is a CSV, TSV, xlsx or Parquet file to write as well; an
    existing one is replaced only with `overwrite`, and an input never. `reading` overrides how the file is split.
    """
    report = result if isinstance(result, Report) else Report.load(result)
    if report.findings.cut_short:
        warnings.warn(
            "The run that made this result was cut short, so its columns are only the best so far. "
            "Run it again to the end before you rely on them.",
            stacklevel=2,
        )
    table = replay(report.findings.reading, data, ReadOptions.of(reading))
    for notice in table.notices:
        if notice.warning:
            warnings.warn(notice.message, stacklevel=2)
        else:
            log.info(notice.message)
    if out is not None:
        saved = None if isinstance(result, Report) or Path(result).expanduser().is_dir() else result
        write_frame(table.frame, out, inputs=[data, saved, report.findings.provenance.source], overwrite=overwrite)
    return table.frame
