"""A digest of everything that a fitter's answers depend on, the same in every process."""

import inspect
from collections.abc import Mapping
from functools import partial
from hashlib import sha256
from importlib.metadata import version
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

import narwhals as nw
import numpy as np
from scipy import sparse

from fewer.data.columns import Columns, Holds
from fewer.models.families import library_versions
from fewer.models.fitter import Fitter
from fewer.models.plain.thread_limits import THREAD_PARAMETERS

MAX_DEPTH = 5
"""Of objects and functions within each other. Estimators and containers are followed to any depth."""
PLAIN_DATA = str | bytes | int | float | np.generic | np.ndarray | tuple | list | dict | set | frozenset
_VERSIONS = {name: version(name) for name in ("fewer", "scikit-learn")}
_table_digests: WeakKeyDictionary[Columns, bytes] = WeakKeyDictionary()


def fingerprint(fitter: Fitter) -> str:
    problem = fitter.problem
    target, split, metric = problem.target, problem.split, problem.metric
    parts = {name: getattr(problem, name) for name in problem.__dataclass_fields__} | {
        "columns": _table(problem.columns),
        "units": problem.units.of_column,
        "target": [target.values, target.task, target.classes, target.positive],
        "split": [split.groups, split.times],
        "metric": metric.scorer or metric.name,
    }
    return digest_of([versions_of(fitter), fitter.engine, fitter.raise_errors, parts])


def versions_of(fitter: Fitter) -> str:
    """Another version of any of these may give other answers."""
    versions = _VERSIONS | library_versions(fitter.problem.estimator)
    return ", ".join(f"{name} {number}" for name, number in versions.items())


def digest_of(value: Any) -> str:
    _feed(digest := sha256(), value)
    return digest.hexdigest()


def _table(table: Columns) -> bytes:
    if table not in _table_digests:
        digest = sha256()
        _feed(digest, [table.names, table.n_rows, table.holds])
        if table.is_sparse:
            _feed(digest, table.X)
        else:
            for block in table.blocks(table.holds == Holds.NUMBERS):
                digest.update(np.asfortranarray(table.numbers(block)).T.data)
        for column in np.flatnonzero(table.holds != Holds.NUMBERS).tolist():
            is_text = table.holds[column] == Holds.LEVELS
            _feed(digest, table.levels(column) if is_text else table.moments(column).dt.epoch("us").to_numpy())
        _table_digests[table] = digest.digest()
    return _table_digests[table]


def _feed(digest: Any, value: Any, depth: int = 0, within: tuple[int, ...] = ()) -> None:
    """By content, never by address or pickle, both of which differ between processes."""
    digest.update(type(value).__qualname__.encode())
    if isinstance(value, np.ndarray):
        digest.update(f"{value.dtype}{value.shape}".encode())
        digest.update(repr(value.tolist()).encode() if value.dtype.kind in "OT" else value.tobytes())
    elif value is None or isinstance(value, str | bytes | int | float | np.generic | slice):
        digest.update(f"{value!r};".encode())
    elif depth < MAX_DEPTH and id(value) not in within:
        is_structure = isinstance(value, Mapping | list | tuple | CodeType) or hasattr(value, "get_params")
        for part in _parts(value):
            _feed(digest, part, depth + (not is_structure), (*within, id(value)))
        digest.update(b")")


def _parts(value: Any) -> Any:
    if isinstance(value, Mapping):
        return [part for key in sorted(value, key=str) for part in (key, value[key])]
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, type):
        methods = [each.__code__ for each in vars(value).values() if _is_in_script(each)]
        return [value.__module__, value.__qualname__, methods]
    if sparse.issparse(value):
        matrix = value.tocsc()
        return [matrix.shape, matrix.data, matrix.indices, matrix.indptr]
    if isinstance(frame := nw.from_native(value, pass_through=True, allow_series=True), nw.DataFrame | nw.Series):
        return [_table(Columns(value)) if isinstance(frame, nw.DataFrame) else frame.to_numpy()]
    if hasattr(value, "get_params"):
        parameters = value.get_params(deep=False)
        return [
            type(value),
            {name: each for name, each in parameters.items() if name not in (*THREAD_PARAMETERS, "verbose")},
        ]
    return _parts_of_code(value)


def _parts_of_code(value: Any) -> Any:
    if isinstance(value, np.random.RandomState):
        return value.get_state()
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if inspect.ismodule(value):
        return [value.__name__]
    if inspect.isfunction(value):
        if (value.__module__ or "").startswith("sklearn."):
            return [value.__qualname__]
        used = inspect.getclosurevars(value)
        parts = [value.__qualname__, value.__code__, value.__defaults__, value.__kwdefaults__, used.nonlocals]
        if _is_in_script(value):
            parts += [each for each in used.globals.values() if isinstance(each, PLAIN_DATA) or _is_in_script(each)]
        return parts
    return [type(value), getattr(value, "__name__", None), getattr(value, "__dict__", None)]


def _is_in_script(value: Any) -> bool:
    """Whether it is a function of the user's script or notebook, which they edit between runs."""
    return inspect.isfunction(value) and value.__module__ == "__main__"
