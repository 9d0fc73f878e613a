"""A model that lists columns, as a `ColumnTransformer` does, rewritten for the columns that a candidate has."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from fewer.data.columns import Columns
from fewer.errors import InputError

COLUMN_LISTS = ("categorical_features", "cat_features")
VALUE_PER_COLUMN = ("monotonic_cst", "monotone_constraints")


def first_step(estimator: Any) -> Any:
    """The part of an estimator that is the first to see X."""
    if isinstance(estimator, Pipeline):
        return first_step(next(step for _, step in estimator.steps if step not in (None, "passthrough")))
    for wrapped in ("estimator", "regressor"):
        if isinstance(inner := getattr(estimator, wrapped, None), Pipeline):
            return first_step(inner)
    return estimator


def column_transformer(estimator: Any) -> ColumnTransformer | None:
    return step if isinstance(step := first_step(estimator), ColumnTransformer) else None


def lists_columns(estimator: Any) -> bool:
    return bool(_column_transformers(estimator) or _column_settings(first_step(estimator)))


def narrowed(estimator: Any, table: Columns, present: np.ndarray) -> Any:
    """A clone for features made from the columns at `present`. Each list keeps those of its columns that are there."""
    model = clone(estimator)
    first = first_step(model)
    absent = set(table.names or ()) - {table.name(column) for column in present.tolist()}
    for step in _column_transformers(model):
        # Further down a pipeline, positions are no longer those of X, but names may still be.
        narrow = partial(_narrow, table=table, present=present) if step is first else partial(_without, absent=absent)
        step.transformers = [(name, part, narrow(listed)) for name, part, listed in step.transformers]
    for name, value in _column_settings(first).items():
        if isinstance(value, dict):
            value = {column: each for column, each in value.items() if column not in absent}
        elif name in VALUE_PER_COLUMN:
            value = tuple(np.asarray(value)[present].tolist())
        else:
            value = _narrow(value, table, present)
        first.set_params(**{name: value or None})
    return model


def _column_transformers(estimator: Any) -> list[Any]:
    return [part for part in (estimator, *estimator.get_params().values()) if isinstance(part, ColumnTransformer)]


def _column_settings(model: Any) -> dict[str, Any]:
    given = model.get_params(deep=False)
    return {
        name: given[name]
        for name in (*COLUMN_LISTS, *VALUE_PER_COLUMN)
        if isinstance(given.get(name), list | tuple | dict | np.ndarray)
    }


def _without(listed: Any, absent: set[Any]) -> Any:
    if isinstance(listed, str):
        return [] if listed in absent else listed
    if callable(listed) or isinstance(listed, slice) or np.isscalar(listed):
        return listed
    return [item for item in listed if not (isinstance(item, str) and item in absent)]


def _narrow(listed: Any, table: Columns, present: np.ndarray) -> Any:
    if callable(listed):
        return listed
    now_at = {column: position for position, column in enumerate(present.tolist())}
    kept = [now_at[column] for column in _positions(listed, table) if column in now_at]
    # A single column, as opposed to a list of one, reaches its transformer as a vector.
    return kept[0] if kept and np.isscalar(listed) else kept


def _positions(listed: Any, table: Columns) -> list[int]:
    everything, names = range(table.n_columns), table.names or []
    if isinstance(listed, slice):
        if isinstance(listed.start, str) or isinstance(listed.stop, str):
            last = None if listed.stop is None else names.index(listed.stop) + 1
            listed = slice(None if listed.start is None else names.index(listed.start), last)
        return list(everything[listed])
    items = [listed] if np.isscalar(listed) else list(listed)
    if items and isinstance(items[0], bool | np.bool_):
        return np.flatnonzero(items).tolist()
    by_name = {name: position for position, name in enumerate(names)}
    if unknown := [item for item in items if isinstance(item, str) and item not in by_name]:
        raise InputError(f"The model lists {unknown[0]!r}, which is not a column of X; pass a frame that has it.")
    return [by_name[item] if isinstance(item, str) else everything[item] for item in items]
