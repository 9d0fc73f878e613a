"""One way in for every format: find the reader, then type what it returns."""

import gzip
import io
import os
import re
import sys
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fewer.errors import InputError
from fewer.reading.formats.delimited import read_delimited
from fewer.reading.formats.frames import from_frame
from fewer.reading.formats.nesting import flatten
from fewer.reading.formats.records import read_records
from fewer.reading.formats.workbook import read_workbook
from fewer.reading.kinds.typist import typed
from fewer.reading.model import Cells, Table
from fewer.reading.names import distinct_names
from fewer.reading.notices import Notice, listed, quoted
from fewer.reading.options import FILE_OPTIONS, ReadOptions, check_width

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
# Offered more code pages, the detector takes a mostly numeric Western file for one of them as often as not.
_USUAL_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030"]


def read(source: Any, options: ReadOptions | None = None) -> Table:
    """Read a path, "-" for standard input, or a pandas, polars or Arrow frame."""
    options = options or ReadOptions()
    cells = load(source, options)
    cells.notices += unheeded(options, cells)
    return typed(cells, options, {})


def unheeded(options: ReadOptions, cells: Cells) -> list[Notice]:
    """An option for another format, such as --sheet for a CSV file, often means that the wrong file was named."""
    stated = options.stated()
    flags = [flag for option, flag in FILE_OPTIONS.items() if option in stated and option not in cells.heeded]
    message = f"Ignored {' and '.join(flags)}, which data in this format has no use for."
    return [Notice("unused options", message, len(flags), warning=True)] if flags else []


def load(source: Any, options: ReadOptions) -> Cells:
    cells = _load_file(os.fspath(source), options) if isinstance(source, str | os.PathLike) else from_frame(source)
    if not cells.frame.width:
        raise InputError("The data is empty: it has no columns.")
    if not cells.frame.height:
        raise InputError("The data has a header but no rows.")
    check_width(cells.frame.width)
    # Polars takes these names for patterns, even in the methods of a Series.
    names = cells.frame.columns
    if patterns := {name for name in names if name == "*" or (name.startswith("^") and name.endswith("$"))}:
        cells.frame = cells.frame.clone()
        cells.frame.columns = distinct_names((name + "_" * (name in patterns) for name in names), cells.notices)
        message = f"Added an underscore to the reserved names {listed(sorted(patterns))}."
        cells.notices.append(Notice("reserved names", message, len(patterns)))
    return flatten(cells)


def _load_file(name: str, options: ReadOptions) -> Cells:
    """The first bytes tell the format, since names often do not."""
    path = Path(name).expanduser()
    shown = "standard input" if name == "-" else repr(name)
    try:
        if path.is_file():
            with path.open("rb") as file:
                if file.read(4) == _PARQUET:  # from the path, so that the bytes are not held beside the frame
                    return from_frame(pl.read_parquet(path, glob=False))
        data = sys.stdin.buffer.read() if name == "-" else path.read_bytes()
        if data.startswith(_GZIP):
            data = gzip.decompress(data)
        if data.startswith(_PARQUET):
            return from_frame(pl.read_parquet(io.BytesIO(data)))
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or f"it is damaged ({quoted(error)})"
        raise InputError(f"Cannot read {shown}: {cause}.") from error
    if data.startswith(_WORKBOOKS):
        return read_workbook(data, options)

    text, notices = _decode(data, options.encoding, shown)
    del data
    if not text or text.isspace():
        raise InputError(f"There is no table in {shown}: it is empty.")
    is_json = _JSON_START.match(text) or _JSON_SUFFIXES.intersection(map(str.lower, path.suffixes[-2:]))
    cells = read_records(text) if is_json else read_delimited(text, options)
    cells.notices[:0] = notices
    return cells


def _decode(data: bytes, stated: str | None, shown: str) -> tuple[str, list[Notice]]:
    import chardet

    # All of the bytes, since the first accent may be in the last row.
    detect = partial(chardet.detect, max_bytes=len(data) + 1, include_encodings=_USUAL_ENCODINGS, prefer_superset=False)
    encoding = stated or detect(data)["encoding"]
    if encoding is None:
        raise InputError(f"Cannot read {shown}: it is binary, not delimited text, JSON, Parquet or a workbook.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"Cannot read {shown} as {encoding} text: name its encoding with --encoding.") from error
    if stated or encoding.lower().startswith(("ascii", "utf")):
        return text, []
    return text, [Notice("encoding", f"Read the text as {encoding}; if letters look wrong, use --encoding.")]
