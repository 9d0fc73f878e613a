"""JSON and nested objects, flattened to columns with dotted names."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import polars as pl

from fewer.errors import InputError
from fewer.table.frames import as_text, from_values
from fewer.table.model import Cells, Notice, counted, quoted
from fewer.table.names import distinct_names
from fewer.table.numbers import MISSING_MARKERS
from fewer.table.options import DEEPEST_NESTING, LONGEST_CELL, check_width

MOST_CELLS = 500_000_000
"""Objects whose keys are data, such as IDs, would otherwise flatten to rows times rows cells."""

_BETWEEN_RECORDS = re.compile(r"[\s,]*")
_OBJECT_START = r"""^\s*\{\s*(u?['"]|\})"""
_STRING_LITERAL = re.compile(r"""u?('[^']*'|"[^"]*")""")
_TOO_DEEP = f"The records nest more than {DEEPEST_NESTING} levels deep, which is the limit: flatten them first."


def read_records(text: str) -> Cells:
    """JSON Lines, an array of records, or an object that wraps one."""
    notices: list[Notice] = []
    documents = list(_documents(text))
    records = _records_in(documents[0], notices) if len(documents) == 1 else documents
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"Record {number} is {quoted(as_text(record))}, but every JSON record must be an object.")
    fields = _fields(records, "The data")
    names = distinct_names((key.strip() for key in fields), notices)
    return Cells(pl.DataFrame(list(map(from_values, names, fields.values()))), notices)


def _documents(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(strict=False), 0
    try:
        while (gap := _BETWEEN_RECORDS.match(text, position)) and gap.end() < len(text):
            document, position = decoder.raw_decode(text, gap.end())
            yield document
    except json.JSONDecodeError as error:
        raise InputError(f"The JSON is not valid at line {error.lineno}, column {error.colno}: {error.msg}.") from error
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        raise InputError("The JSON holds a number with thousands of digits: quote it or remove it.") from error


def _records_in(document: Any, notices: list[Notice]) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(header := document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        if all(isinstance(row, list) and len(row) == len(header) for row in rows):
            return [dict(zip(distinct_names(map(str, header), []), row, strict=True)) for row in rows]
    parts = list(document.values())
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts) and len(parts) > 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if len(parts) > 1 and all(isinstance(part, dict) and part for part in parts):
        if all(key.isdigit() for key in parts[0]):  # columns that map row numbers to values, as pandas writes them
            return [{name: part.get(row) for name, part in document.items()} for row in parts[0]]
        if all(part.keys() & parts[0].keys() for part in parts):
            return parts
    arrays = {key: part for key, part in document.items() if part and isinstance(part, list) and type(part[0]) is dict}
    # An envelope holds little else; a lone record with a list in it holds many plain values.
    if arrays and len(arrays[key := max(arrays, key=lambda key: len(arrays[key]))]) >= len(document) - 1:
        notices.append(Notice("records", f"Read the {counted(len(arrays[key]), 'record')} under {quoted(key)}."))
        return arrays[key]
    return [document]


def _fields(objects: list[Any], owner: str) -> dict[str, list[Any]]:
    """Each key's value in every row, None where it is absent."""
    fields: dict[str, list[Any]] = {}
    for row, members in enumerate(objects):
        for key, value in (members or {}).items():
            if (key := str(key)) not in fields:
                check_width(len(fields) + 1)
                if len(fields) * len(objects) > MOST_CELLS:
                    raise InputError(f"{owner} has over {len(fields):,} different keys, too many to flatten: trim it.")
                fields[key] = [None] * len(objects)
            fields[key][row] = value
    return fields


def flatten(cells: Cells) -> Cells:
    """Open every column of objects, whether they are real or written out inside strings."""
    leaves = [leaf for column in cells.frame.get_columns() for leaf in _leaves(column, 0, None, cells.notices)]
    if not any(depth for _, depth, _ in leaves):
        return cells
    check_width(len(leaves))
    names = distinct_names((column.name for column, _, _ in leaves), cells.notices)
    cells.frame = pl.DataFrame([column.alias(name) for name, (column, _, _) in zip(names, leaves, strict=True)])
    cells.nested = {name for name, (_, depth, _) in zip(names, leaves, strict=True) if depth}
    cells.objects = {name: unit for name, (_, _, unit) in zip(names, leaves, strict=True) if unit}
    return cells


def _leaves(
    column: pl.Series, depth: int, unit: str | None, notices: list[Notice]
) -> list[tuple[pl.Series, int, str | None]]:
    """Each flat column, with its depth and the object, if any, that it is selected with."""
    dtype, name = column.dtype, column.name
    if depth > DEEPEST_NESTING:
        raise InputError(_TOO_DEEP)
    written_out = dtype == pl.String and _starts_with_an_object(column)
    if dtype == pl.Struct:
        children = [child.alias(f"{name}.{child.name}") for child in column.struct.unnest()]
    elif written_out or dtype == pl.Object:
        children = _children(column, notices)
    else:
        return [(_unquoted(column) if depth and dtype == pl.String else column, depth, unit)]
    if not children:
        return [(pl.Series(name, [None] * column.len(), pl.String), depth + 1, unit)]
    leaves = [leaf for child in children for leaf in _leaves(child, depth + 1, unit, notices)]
    if written_out and all(leaf_depth == depth + 1 for _, leaf_depth, _ in leaves):
        return [(leaf, leaf_depth, name) for leaf, leaf_depth, _ in leaves]
    return leaves


def _starts_with_an_object(column: pl.Series) -> bool:
    for row in range(min(column.len(), 3)):  # the usual answer, without a pass over the column
        if (cell := column[row]) and "{" not in cell and cell.strip().lower() not in MISSING_MARKERS:
            return False
    filled = column.filter(~column.str.strip_chars().str.to_lowercase().is_in(MISSING_MARKERS))
    return bool(filled.len()) and filled.str.contains(_OBJECT_START).sum() > filled.len() / 2


def _children(column: pl.Series, notices: list[Notice]) -> list[pl.Series]:
    parse = lru_cache(maxsize=4096)(_literal)
    values = [parse(value) if isinstance(value, str) else value for value in column.to_list()]
    if strays := [value for value in values if value is not None and not isinstance(value, dict)]:
        message = (
            f"{quoted(column.name)}: {counted(len(strays), 'cell')} among objects, such as {quoted(strays[0])}, "
            "held no object and count as missing."
        )
        notices.append(Notice("stray text", message, len(strays), warning=True))
    fields = _fields([value if isinstance(value, dict) else None for value in values], quoted(column.name))
    return [from_values(f"{column.name}.{key.strip()}", field) for key, field in fields.items()]


def _literal(text: str) -> Any:
    """What a JSON or Python literal stands for, or else the text. Nothing is run."""
    text = text.strip()
    if text.lower() in MISSING_MARKERS:
        return None
    if len(text) <= LONGEST_CELL:
        for parse in (json.loads, ast.literal_eval):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return text


def _unquoted(column: pl.Series) -> pl.Series:
    """Where values were written by Python, u'free' and 'free' are the same level, and a bare None is missing."""
    bare = column.filter(column != "None")
    if not bare.len() or not bare.str.contains(f"^{_STRING_LITERAL.pattern}$").all():
        return column
    return column.str.extract(r"""^u?['"](.*)['"]$""")
