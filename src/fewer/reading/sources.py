"""One way in for every format: find the reader, then type what it returns."""

import os
import re
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from fewer.errors import InputError
from fewer.reading.formats.archives import unpacked
from fewer.reading.formats.arff import ARFF_START, read_arff
from fewer.reading.formats.columnar import read_columnar, read_parts, start_of
from fewer.reading.formats.delimited import read_delimited
from fewer.reading.formats.frames import from_frame
from fewer.reading.formats.nesting import flatten
from fewer.reading.formats.records import read_records
from fewer.reading.formats.statistical import read_statistical
from fewer.reading.formats.workbook import read_workbook
from fewer.reading.kinds.typist import typed
from fewer.reading.kinds.zones import any_time_zone
from fewer.reading.model import Cells, Column, Table
from fewer.reading.names import distinct_names
from fewer.reading.notices import Notice, listed
from fewer.reading.options import FILE_OPTIONS, ReadOptions, check_width

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
# Offered more code pages, the detector takes a mostly numeric Western file for one of them as often as not.
_USUAL_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030"]


def read(source: Any, options: ReadOptions | None = None) -> Table:
    """Read a file, a folder of Parquet parts, "-" for standard input, or a pandas, polars or Arrow frame."""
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


@any_time_zone()
def load(source: Any, options: ReadOptions, known: Mapping[str, Column] | None = None) -> Cells:
    """`known` are the columns of an earlier file, for a format that can give either a code or its label."""
    is_path = isinstance(source, str | os.PathLike)
    cells = _load_file(os.fspath(source), options, known or {}) if is_path else from_frame(source)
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


def _load_file(name: str, options: ReadOptions, known: Mapping[str, Column]) -> Cells:
    """The first bytes tell the format, since names often do not."""
    path = Path(name).expanduser()
    shown = "standard input" if name == "-" else repr(name)
    try:
        if name not in ("-", "") and path.is_dir():
            return read_parts(path, shown)
        # From the path, so that the bytes are not held beside the frame.
        if name != "-" and path.is_file() and (frame := read_columnar(start_of(path), path, shown)) is not None:
            return Cells(frame)
        data = sys.stdin.buffer.read() if name == "-" else path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {shown}: {error.strerror}.") from error

    notices: list[Notice] = []
    data, name = unpacked(data, name, shown, notices)
    if (frame := read_columnar(data, data, shown)) is not None:
        cells = Cells(frame)
    elif data.startswith(_WORKBOOKS):
        cells = read_workbook(data, options)
    elif (cells := read_statistical(data, options, known, shown)) is None:
        text = _decode(data, options.encoding, shown, notices)
        del data
        cells = _read_text(text, name, options, shown)
    cells.notices[:0] = notices
    return cells


def _read_text(text: str, name: str, options: ReadOptions, shown: str) -> Cells:
    if not text or text.isspace():
        raise InputError(f"There is no table in {shown}: it is empty.")
    suffixes = {suffix.lower() for suffix in Path(name).suffixes[-2:]}
    if ARFF_START.match(text):
        return read_arff(text)
    return read_records(text) if _JSON_START.match(text) or suffixes & _JSON_SUFFIXES else read_delimited(text, options)


def _decode(data: bytes, stated: str | None, shown: str, notices: list[Notice]) -> str:
    import chardet

    # All of the bytes, since the first accent may be in the last row.
    detect = partial(chardet.detect, max_bytes=len(data) + 1, include_encodings=_USUAL_ENCODINGS, prefer_superset=False)
    encoding = stated or detect(data)["encoding"]
    if encoding is None:
        raise InputError(f"Cannot read {shown}: it is binary, and in no format that fewer reads. Save it as CSV.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"Cannot read {shown} as {encoding} text: name its encoding with --encoding.") from error
    if not (stated or encoding.lower().startswith(("ascii", "utf"))):
        notices.append(Notice("encoding", f"Read the text as {encoding}; if letters look wrong, use --encoding."))
    return text
