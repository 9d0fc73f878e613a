"""JSON and JSON Lines, as one column per top-level key."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from fewer.errors import InputError
from fewer.reading.formats.frames import as_text, from_values
from fewer.reading.formats.nesting import TOO_DEEP, fields_of
from fewer.reading.model import Cells
from fewer.reading.names import distinct_names
from fewer.reading.notices import Notice, counted, quoted

_BETWEEN_RECORDS = re.compile(r"[\s,]*")


def read_records(text: str) -> Cells:
    """JSON Lines, an array of records, or an object that wraps one."""
    notices: list[Notice] = []
    documents = list(_documents(text))
    records = _records_in(documents[0], notices) if len(documents) == 1 else documents
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"Record {number} is {quoted(as_text(record))}, but every JSON record must be an object.")
    fields = fields_of(records)
    if fields is None:
        raise InputError("Nearly every record has different keys, so they make no table: give them the same keys.")
    names = distinct_names((key.strip() for key in fields), notices)
    return Cells(
        pl.DataFrame(list(map(from_values, names, fields.values()))), notices, records=True, heeded=("encoding",)
    )


def _documents(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(strict=False), 0
    try:
        while (gap := _BETWEEN_RECORDS.match(text, position)) and gap.end() < len(text):
            document, position = decoder.raw_decode(text, gap.end())
            yield document
    except json.JSONDecodeError as error:
        place = (
            f"line {error.lineno}, column {error.colno}, near {quoted(text[max(error.pos - 15, 0) : error.pos + 15])}"
        )
        raise InputError(f"The JSON is not valid at {place}: {error.msg}.") from error
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except ValueError as error:
        raise InputError("The JSON holds a number with thousands of digits: quote it or remove it.") from error


def _records_in(document: Any, notices: list[Notice]) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    header, rows = document.get("columns"), document.get("data")
    if isinstance(header, list) and isinstance(rows, list) and all(_is_list(row, len(header)) for row in rows):
        names = distinct_names(map(str, header), notices)
        return [dict(zip(names, row, strict=True)) for row in rows]
    parts = list(document.values())
    if len(parts) > 1 and isinstance(parts[0], list) and all(_is_list(part, len(parts[0])) for part in parts):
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


def _is_list(value: Any, length: int) -> bool:
    return isinstance(value, list) and len(value) == length
