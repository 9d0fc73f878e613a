"""Nested objects, flattened to columns with dotted names."""

import ast
import json
import re
import warnings
from collections import Counter
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from fewer.errors import InputError
from fewer.reading.formats.frames import as_written, from_values
from fewer.reading.kinds.numbers import MISSING_MARKERS, is_missing
from fewer.reading.model import Cells
from fewer.reading.names import distinct_names
from fewer.reading.notices import Notice, counted, quoted
from fewer.reading.options import DEEPEST_NESTING, LONGEST_CELL, check_width

MOST_SPARSE_CELLS = 20_000_000
"""Objects whose keys are data, such as IDs, would flatten to rows times rows cells, nearly all of them empty."""

_OBJECT_START = r"""^\s*\{\s*(u?['"]|\})"""
_STRING_LITERAL = re.compile(r"""u?('[^']*'|"[^"]*")""")
TOO_DEEP = f"The records nest more than {DEEPEST_NESTING} levels deep, which is the limit: flatten them first."


def fields_of(objects: list[Any]) -> dict[str, list[Any]] | None:
    """Each key's value in every row. None if the keys are too many and too rare to be columns."""
    keys = Counter(chain.from_iterable(filter(None, objects)))
    check_width(len(keys))
    if len(keys) * len(objects) > max(MOST_SPARSE_CELLS, 200 * keys.total()):
        return None
    fields: dict[Any, list[Any]] = {key: [None] * len(objects) for key in keys}
    for row, members in enumerate(objects):
        for key, value in (members or {}).items():
            fields[key][row] = value
    return {str(key): values for key, values in fields.items()}


def flatten(cells: Cells) -> Cells:
    """Open every column of objects, whether they are real or written out inside strings."""
    columns = cells.frame.get_columns()
    leaves = [leaf for column in columns for leaf in _leaves(column, 0, cells.notices)]
    if all(leaf.cells is column for leaf, column in zip(leaves, columns, strict=False)):
        return cells
    check_width(len(leaves))
    named = dict(zip(distinct_names((leaf.cells.name for leaf in leaves), cells.notices), leaves, strict=True))
    cells.frame = pl.DataFrame([leaf.cells.alias(name) for name, leaf in named.items()])
    cells.nested = {name for name, leaf in named.items() if leaf.depth}
    cells.objects = {name: leaf.unit for name, leaf in named.items() if leaf.unit}
    return cells


class _Leaf(NamedTuple):
    cells: pl.Series
    depth: int
    unit: str | None = None
    """The object, if any, that the column is selected with."""


def _leaves(column: pl.Series, depth: int, notices: list[Notice]) -> list[_Leaf]:
    if depth > DEEPEST_NESTING:
        raise InputError(TOO_DEEP)
    dtype = column.dtype
    if isinstance(dtype, pl.Binary | pl.Decimal):
        column = as_written(column)
        dtype = column.dtype
    opening = _opening(column) if dtype == pl.String else ""
    written_out = opening.startswith("{") and _holds_objects(column)
    if written_out or dtype == pl.Object:
        children = _children(column, notices)
    elif dtype == pl.Struct:
        children = [child.alias(f"{column.name}.{child.name}") for child in column.struct.unnest()]
    else:
        return [_Leaf(_unquoted(column) if opening.startswith(("'", "u'", 'u"')) else column, depth)]
    if not children:
        return [_Leaf(from_values(column.name, [None] * column.len()), depth)]
    leaves = [leaf for child in children for leaf in _leaves(child, depth + 1, notices)]
    # An object inside a string is one attribute's value, unless it holds further objects.
    if written_out and all(leaf.depth == depth + 1 for leaf in leaves):
        return [leaf._replace(unit=column.name) for leaf in leaves]
    return leaves


def _opening(column: pl.Series) -> str:
    """The first cell that is not missing, which usually spares a pass over the column."""
    for row in range(min(column.len(), 10)):
        if not is_missing(cell := column[row]):
            return cell.strip()
    return next((cell.strip() for cell in column.unique(maintain_order=True) if not is_missing(cell)), "")


def _holds_objects(column: pl.Series) -> bool:
    filled = column.filter(~column.str.strip_chars().str.to_lowercase().is_in(MISSING_MARKERS))
    return filled.str.contains(_OBJECT_START).sum() > filled.len() / 2


def _children(column: pl.Series, notices: list[Notice]) -> list[pl.Series]:
    parse = lru_cache(maxsize=4096)(_literal)
    values = [parse(value) if isinstance(value, str) else value for value in column.to_list()]
    if strays := [value for value in values if value is not None and not isinstance(value, dict)]:
        message = (
            f"{quoted(column.name)}: {counted(len(strays), 'cell')} among objects, such as {quoted(strays[0])}, "
            "held no object and count as missing."
        )
        notices.append(Notice("stray text", message, len(strays), warning=True))
    fields = fields_of([value if isinstance(value, dict) else None for value in values])
    if fields is None:  # no record, but a collection
        return [from_values(column.name, [[]] * column.len())]
    return [from_values(f"{column.name}.{key.strip()}", field) for key, field in fields.items()]


def _literal(text: str) -> Any:
    """What a JSON or Python literal stands for, or else the text. Nothing is run."""
    text = text.strip()
    if is_missing(text):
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
    if not bare.str.contains(f"^{_STRING_LITERAL.pattern}$").all():
        return column
    return column.str.extract(r"""^u?['"](.*)['"]$""")
