"""Findings to JSON text and back. Loading builds only the classes of `findings`, so it runs no code from the file."""

import json
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from fewer.assess.findings import FORMAT, CommonFindings, Findings
from fewer.errors import InputError


def to_json(findings: CommonFindings) -> str:
    return json.dumps(findings, default=vars, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def from_json(text: str | bytes, name: str) -> Findings:
    """The findings in the text of the file called `name`. Unknown keys are ignored."""
    try:
        content = json.loads(text)
        version = content["format"]
        if version == FORMAT and "searches" not in content:
            return _build(Findings, content)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"{name} is not a result of `fewer select`, or is damaged ({type(error).__name__}: {error}); "
            "give the result.json that it wrote."
        ) from None
    if version == FORMAT:
        raise InputError(f"{name} is a comparison, which chooses no columns; run `fewer select` with its best search.")
    raise InputError(f"{name} has format {version!r} and this version reads format {FORMAT}; upgrade fewer.")


def _build(kind: Any, value: Any) -> Any:
    """`value`, checked against the annotation `kind`, with objects turned into their dataclasses."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return value
    if origin in (UnionType, Union):  # always `something | None`
        return None if value is None else _build(arguments[0], value)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"{value!r} is none of {arguments}")
        return value
    expected = dict if is_dataclass(kind) else (int, float) if kind is float else origin or kind
    if not isinstance(value, expected):
        raise TypeError(f"expected {getattr(kind, '__name__', kind)}, found {type(value).__name__}")
    if is_dataclass(kind):
        if absent := [key for key in _required(kind) if key not in value]:
            raise KeyError(absent[0])
        return kind(**{key: _build(hint, value[key]) for key, hint in _hints(kind).items() if key in value})
    if origin is list:
        return [_build(arguments[0], item) for item in value]
    if origin is dict:
        return {key: _build(arguments[1], item) for key, item in value.items()}
    return value


@cache
def _required(kind: Any) -> list[str]:
    return [field.name for field in fields(kind) if field.default is field.default_factory is MISSING]


@cache
def _hints(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}
