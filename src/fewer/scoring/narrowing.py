"""A pipeline whose `ColumnTransformer` lists columns, rewritten for the columns that a candidate has."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from fewer.table.columns import Columns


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


def narrowed(estimator: Any, table: Columns, present: np.ndarray) -> Any:
    """A clone for X cut to the columns at `present`. Each transformer keeps those of its columns that are there."""
    model = clone(estimator)
    if (step := column_transformer(model)) is not None:
        step.transformers = [(name, part, _narrow(listed, table, present)) for name, part, listed in step.transformers]
    return model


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
        raise ValueError(f"The ColumnTransformer lists {unknown[0]!r}, which is not a column of X.")
    return [by_name[item] if isinstance(item, str) else everything[item] for item in items]
