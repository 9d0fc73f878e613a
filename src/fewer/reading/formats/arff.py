"""Weka's ARFF, dense or sparse.

SciPy's reader refuses strings, sparse rows, accents and quotes that the first row lacks, and drops extra cells unseen.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from fewer.errors import InputError
from fewer.reading.model import Cells
from fewer.reading.names import distinct_names
from fewer.reading.notices import Notice, quoted
from fewer.reading.options import MOST_EXPANDED_CELLS

ARFF_START = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(?:\{{(.*)\}}|(\w+)\s*(.*))", re.IGNORECASE)
_CELL = re.compile(rf"(?:\s*+,|\s*\t)\s*+((?:\d+ +)?(?:{_QUOTED})(?= *(?:[,\t]|$))|[^,\t]*)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")
_DATE_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMM": "%b",
    "MM": "%m",
    "dd": "%d",
    "HH": "%H",
    "mm": "%M",
    "ss": "%S",
    "'": "",
}


class _Attribute(NamedTuple):
    name: str | None
    type: str
    omitted: str | None
    """What a sparse row means by leaving it out."""
    date_format: str = ""


def read_arff(text: str) -> Cells:
    lines, attributes = _lines(text), []
    for number, line in lines:
        if line.lower() == "@data":
            break
        if not line.lower().startswith("@relation"):
            attributes.append(_attribute(number, line))
    body, omitted = list(lines), [attribute.omitted for attribute in attributes]
    if len(body) * len(attributes) > max(MOST_EXPANDED_CELLS, len(text)):
        raise InputError(f"The sparse rows stand for over {MOST_EXPANDED_CELLS:,} cells, the limit: use Selector.")
    rows = [_row(number, line, omitted) for number, line in body]
    notices: list[Notice] = []
    names = distinct_names((attribute.name for attribute in attributes), notices)
    columns = (pl.Series(name, cells, pl.String) for name, cells in zip(names, zip(*rows, strict=True), strict=False))
    frame = pl.DataFrame(list(map(_as_declared, columns, attributes))) if rows else pl.DataFrame(schema=names)
    return Cells(frame, notices, heeded=("encoding",))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line that holds more than a comment, with its number."""
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        content = found[0] if "%" in line and (found := _BEFORE_COMMENT.match(line)) else line
        if content := content.strip():
            yield number, content


def _attribute(number: int, line: str) -> _Attribute:
    if found := _ATTRIBUTE.fullmatch(line):
        name, levels, kind = _value(found[1]), found[2], (found[3] or "").lower()
        if levels is not None:
            return _Attribute(name, "nominal", _value(_cells(levels.strip())[0]))
        if kind in (*_NUMERIC, "string", "date"):
            return _Attribute(name, kind, "0" if kind in _NUMERIC else None, _value(found[4]) or "")
    raise InputError(
        f"Line {number:,} ({quoted(line)}) is neither @data nor a numeric, nominal, string or date @attribute."
    )


def _cells(line: str) -> list[str]:
    return _CELL.findall(f",{line}") if re.search("['\"\t]", line) else line.split(",")


def _row(number: int, line: str, omitted: list[str | None]) -> list[str | None]:
    if not (line.startswith("{") and line.endswith("}")):
        row = list(map(_value, _cells(line)))
        if len(row) == len(omitted) and not line.startswith("{"):
            return row
        raise InputError(f"Line {number:,} ({quoted(line)}) is no row of {len(omitted)} values, one per @attribute.")
    row = omitted.copy()
    for cell in filter(str.strip, _cells(line[1:-1].replace("\t", " "))):
        position, _, value = cell.strip().partition(" ")
        if not (value and position.isdecimal() and int(position) < len(row)):
            raise InputError(f"Line {number:,} has {quoted(cell)} where an attribute's number and a value belong.")
        row[int(position)] = _value(value)
    return row


def _value(cell: str) -> str | None:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return None if cell in ("?", "") else cell


def _as_declared(cells: pl.Series, attribute: _Attribute) -> pl.Series:
    """Cells that do not fit their declared type stay text, and are typed and reported like those of any file."""
    if attribute.type == "nominal":
        return cells.cast(pl.Categorical)
    readings = [cells.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64) if attribute.type in _NUMERIC]
    if attribute.type == "date" and attribute.date_format:
        pattern = re.sub("|".join(_DATE_FIELDS), lambda field: _DATE_FIELDS[field[0]], attribute.date_format)
        with suppress(pl.exceptions.PolarsError):
            readings = [cells.str.strptime(pl.Datetime if "%H" in pattern else pl.Date, pattern)]
    return next((values for values in readings if values.null_count() == cells.null_count()), cells)
