"""The files of Stata, SPSS and SAS, in which a number may stand for a label or for a missing answer."""

import io
import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from fewer.errors import InputError
from fewer.reading.formats.frames import as_text
from fewer.reading.model import Cells, Column
from fewer.reading.names import matching
from fewer.reading.notices import Notice, counted, listed, quoted
from fewer.reading.options import ReadOptions

_FORMATS = {
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01": ("Stata", "read_dta"),
    rb"\$FL[23]@\(#\)": ("SPSS", "read_sav"),
    rb"\0{12}\xc2\xea\x81\x60": ("SAS", "read_sas7bdat"),
    rb"HEADER RECORD\*{7}LIB": ("SAS", "read_xport"),
}


def read_statistical(data: bytes, options: ReadOptions, known: Mapping[str, Column], shown: str) -> Cells | None:
    """None for any other format. The values that the file declares as missing are missing."""
    found = next((found for signature, found in _FORMATS.items() if re.match(signature, data)), None)
    if found is None:
        return None
    program, reader = found
    try:
        import pyreadstat
    except ImportError as error:
        raise InputError(f"To read the {program} file {shown}, run: pip install 'fewer[stats]'") from error
    try:
        frame, about = getattr(pyreadstat, reader)(io.BytesIO(data), output_format="polars", encoding=options.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read {shown} as a {program} file ({quoted(error)}): it is damaged, or needs --encoding."
        ) from error

    numeric = matching(options.numeric, frame.columns, "--numeric")
    labelled = [
        _as_labels(frame[name], labels)
        for name, labels in about.variable_value_labels.items()
        if name not in numeric
        and (known[name].kind == "category" if name in known else _has_a_label_for_each(frame[name], labels))
    ]
    cells = Cells(frame.with_columns(labelled), heeded=("encoding",))
    if names := [column.name for column in labelled]:
        message = f"Read {counted(len(names), 'column')} by value labels: {listed(names)}; --numeric reads the codes."
        cells.notices.append(Notice("value labels", message, len(names)))
    return cells


def _has_a_label_for_each(codes: pl.Series, labels: Mapping[Any, str]) -> bool:
    """A scale with labels only at its ends, or an age with one for "90 or over", is a quantity."""
    return codes.null_count() < codes.len() and all(
        code in labels or code == "" for code in codes.drop_nulls().unique()
    )


def _as_labels(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    present = codes.drop_nulls().unique()
    levels = pl.Series([labels.get(code) or as_text(code) or None for code in present], dtype=pl.String)
    return codes.replace_strict(present, levels, default=None, return_dtype=pl.String).cast(pl.Categorical)
