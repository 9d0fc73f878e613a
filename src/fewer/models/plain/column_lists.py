"""Settings that name columns, such as constraints or a `ColumnTransformer`, rewritten for those that a subset has."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from fewer.data.columns import Columns
from fewer.errors import InputError
from fewer.models.families import SKLEARN_LISTINGS, Listing, family_of, final_model

_NAMES_NO_COLUMN = ("auto", "from_dtype", "pairwise", "no_interactions", "", "()", "[]")

Rewrite = Callable[[np.ndarray], Any]
"""Gives a setting's value for features that are made from these columns of X."""


class ColumnLists(dict[str, Rewrite]):
    """By parameter. All are read when it is made, so that one that cannot follow is refused before any fit."""

    def __init__(self, estimator: Any, table: Columns) -> None:
        self._table, self._by_name = table, {name: at for at, name in enumerate(table.names or ())}
        for prefix, part, sees_x in _parts(estimator, "", True):
            if isinstance(part, ColumnTransformer):
                lists = [self._for_transformer(listed, sees_x) for *_, listed in part.transformers]
                self[f"{prefix}transformers"] = partial(_transformers, part.transformers, lists)
            family = family_of(part)
            listings = SKLEARN_LISTINGS | dict(family.listings) if part is final_model(part) else {}
            for name, value in part.get_params(deep=False).items() if listings else ():
                if (
                    name in listings
                    and value is not None
                    and not (isinstance(value, str) and value in _NAMES_NO_COLUMN)
                ):
                    try:
                        self[prefix + name] = self._read(value, listings[name], family.name, sees_x)
                    except (ValueError, TypeError, IndexError) as error:
                        raise InputError(
                            f"{type(part).__name__}'s {name} cannot follow its columns into a subset: {error}."
                        ) from None

    def rewritten(self, sources: np.ndarray) -> dict[str, Any]:
        return {name: rewrite(sources) for name, rewrite in self.items()}

    def _read(self, value: Any, listing: Listing, family: str, sees_x: bool) -> Rewrite:
        if listing == "file":
            raise ValueError("it cannot be rewritten, so leave it out")
        value = _parsed(value, listing) if isinstance(value, str) else value
        if not sees_x:
            if listing == "sets" or not all(isinstance(item, str) and item in self._by_name for item in value):
                raise ValueError("an earlier step changes the columns; give names that X has, or a model that sees X")
            return lambda sources: self._without_absent(value, sources) or None
        if listing == "list":
            listed = self._positions(value)
            return lambda sources: _places(listed, sources) or ([] if family == "catboost" else None)
        if listing == "sets":
            return partial(_sets, [self._positions(each) for each in value], family)
        if isinstance(value, Mapping):
            given = dict(zip(self._positions(list(value)), value.values(), strict=True))
            value = [given.get(column, int(listing == "each or 1")) for column in range(self._table.n_columns)]
        if len(value) != self._table.n_columns:
            raise ValueError(f"it has {len(value):,} values for {self._table.n_columns:,} columns; give one for each")
        values = np.asarray(value)
        return lambda sources: (tuple if family == "xgboost" else list)(values[sources].tolist())

    def _for_transformer(self, listed: Any, sees_x: bool) -> Rewrite:
        # Further down a pipeline, positions are no longer those of X, but names may still be.
        if callable(listed) or not (sees_x or isinstance(listed, str) or np.ndim(listed)):
            return lambda _: listed
        try:
            columns = self._positions(listed) if sees_x else [listed] if isinstance(listed, str) else list(listed)
        except (ValueError, IndexError) as error:
            raise InputError(f"The model's ColumnTransformer cannot be used: {error}.") from None
        rewrite = partial(_places if sees_x else self._without_absent, columns)
        # A single column, as opposed to a list of one, reaches its transformer as a vector.
        return (lambda sources: next(iter(rewrite(sources)), [])) if np.isscalar(listed) else rewrite

    def _without_absent(self, listed: Any, sources: np.ndarray) -> Any:
        present = set(sources.tolist())
        kept = [item for item in listed if not isinstance(item, str) or self._by_name.get(item, sources[0]) in present]
        return {name: listed[name] for name in kept} if isinstance(listed, Mapping) else kept

    def _positions(self, listed: Any) -> list[int]:
        everything = range(self._table.n_columns)
        if isinstance(listed, slice):
            if isinstance(listed.start, str) or isinstance(listed.stop, str):
                first, last = self._positions([0 if listed.start is None else listed.start, listed.stop or -1])
                listed = slice(first, last + 1)
            return list(everything[listed])
        items = [listed] if np.isscalar(listed) else list(listed)
        if len(items) == len(everything) and isinstance(items[0], bool | np.bool_):
            return np.flatnonzero(items).tolist()
        for item in items:
            if item not in self._by_name if isinstance(item, str) else not -len(everything) <= item < len(everything):
                raise ValueError(f"it lists {item!r}, which is not a column of X")
        return [self._by_name[item] if isinstance(item, str) else everything[item] for item in items]


def _parts(estimator: Any, prefix: str, sees_x: bool) -> Iterator[tuple[str, Any, bool]]:
    """Each nested estimator after the prefix of its parameters, and whether it gets X's columns in their places."""
    yield prefix, estimator, sees_x
    if isinstance(estimator, Pipeline):
        for name, step in estimator.steps:
            if hasattr(step, "get_params"):
                yield from _parts(step, f"{prefix}{name}__", sees_x)
                sees_x &= isinstance(step, OneToOneFeatureMixin | SimpleImputer) or hasattr(step, "fit_resample")
        return
    for name, value in estimator.get_params().items():
        if "__" not in name and hasattr(value, "get_params") and not isinstance(value, type):
            yield from _parts(value, f"{prefix}{name}__", sees_x and not isinstance(estimator, ColumnTransformer))


def _parsed(text: str, listing: Listing) -> Any:
    """The spellings "1,0,-1", "(1,0,-1)", "0:1,age:-1", "name:a,b", "[0,1],[2]" and "[[0,1],[2]]"."""
    if listing == "sets":
        return [json.loads(each) for each in re.findall(r"\[[^][]*]", text)] or [json.loads(f"[{text}]")]
    if text.startswith("name:"):
        return text.removeprefix("name:").split(",")
    items = [item.strip() for item in text.strip("()[] ,").split(",")]
    if ":" not in text:
        return list(map(json.loads, items))
    pairs = (item.rpartition(":") for item in items)
    return {int(column) if column.isdigit() else column: json.loads(value) for column, _, value in pairs}


def _places(columns: list[int], sources: np.ndarray) -> list[int]:
    """The features of these columns, in the order in which they are listed. `sources` ascend."""
    firsts, ends = np.searchsorted(sources, columns).tolist(), np.searchsorted(sources, columns, "right").tolist()
    return [place for first, end in zip(firsts, ends, strict=True) for place in range(first, end)]


def _sets(sets: list[list[int]], family: str, sources: np.ndarray) -> Any:
    """Columns in no set may all interact in scikit-learn, stand alone in XGBoost, and are not used by LightGBM."""
    left = [places for columns in sets if (places := _places(columns, sources))]
    if sets and not left and family == "lightgbm":
        raise ValueError("interaction_constraints allows none of these columns")
    return json.dumps(left or [[0]]) if sets and family == "xgboost" else left or None


def _transformers(given: list[tuple], lists: list[Rewrite], sources: np.ndarray) -> list[tuple]:
    return [(name, part, rewrite(sources)) for (name, part, _), rewrite in zip(given, lists, strict=True)]
