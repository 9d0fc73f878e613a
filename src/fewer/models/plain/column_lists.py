"""Settings that name columns, such as constraints or a `ColumnTransformer`, rewritten for those that a subset has."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from fewer.data.columns import Columns
from fewer.errors import InputError
from fewer.models.families import SKLEARN_LISTINGS, Listing, family_of, final_model

_NAMES_NO_COLUMN = ("auto", "from_dtype", "pairwise", "no_interactions", "passthrough", "", "()", "[]")

Rewrite = Callable[[np.ndarray], Any]
"""Gives a setting's value for features that are made from these columns of X."""


class ColumnLists(dict[str, Rewrite]):
    """By parameter. All are read when it is made, so that one that cannot follow is refused before any fit."""

    def __init__(self, estimator: Any, table: Columns) -> None:
        self._table, self._by_name = table, {name: at for at, name in enumerate(table.names or ())}
        self.passes_names = False
        """Whether a setting stays a name, so that its model must be reached by a frame."""
        for prefix, part, sees_x in _parts(estimator, "", True):
            if isinstance(part, ColumnTransformer):
                lists = [self._for_transformer(listed, sees_x) for *_, listed in part.transformers]
                self[f"{prefix}transformers"] = partial(_transformers, part.transformers, lists)
            for name, value, listing in _settings(part):
                try:
                    self[prefix + name] = self._read(name, value, listing, family_of(part).name, sees_x)
                except (ValueError, TypeError, IndexError) as error:
                    raise _refusal(part, name, error) from None
            if name := next(_listed_in_grid(part), None):
                raise _refusal(part, name, "it is among the candidates; set it on the model that is tuned instead")

    def rewritten(self, sources: np.ndarray) -> dict[str, Any]:
        return {name: rewrite(sources) for name, rewrite in self.items()}

    def _read(self, name: str, value: Any, listing: Listing, family: str, sees_x: bool) -> Rewrite:
        if listing == "file":
            raise ValueError("it cannot be rewritten, so leave it out")
        value = _parsed(value, listing) if isinstance(value, str) else value
        if not sees_x:
            if listing == "sets" or not all(isinstance(item, str) and item in self._by_name for item in value):
                raise ValueError("an earlier step changes the columns; give names that X has, or a model that sees X")
            self.passes_names = True
            return lambda sources: self._without_absent(value, sources) or None
        if listing == "list":
            listed = self._positions(value)
            if family == "catboost":  # with a list, a wrapper such as GridSearchCV could not clone it
                return lambda sources: tuple(_places(listed, sources))
            return lambda sources: _places(listed, sources) or None
        if listing == "sets":
            return partial(_sets, [self._positions(each) for each in value], family)
        if isinstance(value, Mapping):
            given = dict(zip(self._positions(list(value)), value.values(), strict=True))
            value = [given.get(column, int(listing == "each or 1")) for column in range(self._table.n_columns)]
        if name == "monotone_constraints" and family in ("xgboost", "catboost"):  # they leave the last columns free
            value = [*value, *[0] * (self._table.n_columns - len(value))]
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
        self.passes_names |= any(column in self._by_name for column in columns if isinstance(column, str))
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
    for name, child, gets_x in children_of(estimator):
        yield from _parts(child, f"{prefix}{name}__", sees_x and gets_x)


def children_of(estimator: Any) -> Iterator[tuple[str, Any, bool]]:
    """The estimators directly in it that get any of its columns, and whether they get all of them in their places."""
    for name, value in estimator.get_params().items():
        if "__" not in name and _is_estimator(value):
            if name != "final_estimator":
                yield name, value, not isinstance(estimator, ColumnTransformer)
            elif getattr(estimator, "passthrough", False):  # a stack's last model gets predictions, and only then X
                yield name, value, False


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _listings(part: Any) -> dict[str, Listing]:
    return SKLEARN_LISTINGS | dict(family_of(part).listings) if part is final_model(part) else {}


def _names_columns(value: Any) -> bool:
    return not (value is None or _is_estimator(value) or (isinstance(value, str) and value in _NAMES_NO_COLUMN))


def _settings(part: Any) -> Iterator[tuple[str, Any, Listing]]:
    listings = _listings(part)
    for name, value in part.get_params(deep=False).items() if listings else ():
        if name in listings and _names_columns(value):
            yield name, value, listings[name]


def _listed_in_grid(search: Any) -> Iterator[str]:
    """The keys of a parameter search whose candidates list columns, or are estimators that do."""
    grids = getattr(search, "param_grid", None) or getattr(search, "param_distributions", None) or ()
    for grid in [grids] if isinstance(grids, Mapping) else grids:
        options = {key: list(each) if isinstance(each, Iterable) else [each] for key, each in grid.items()}
        offered = {key: list(_estimators_in(each)) for key, each in options.items()}
        parts = chain(_estimators_in([getattr(search, "estimator", None)]), *offered.values())
        names = {"transformers"}.union(*map(_listings, parts))
        for key, candidates in options.items():
            is_setting = key.rpartition("__")[2] in names and any(map(_names_columns, candidates))
            if is_setting or any(map(_lists_columns, offered[key])):
                yield key


def _estimators_in(value: Any) -> Iterator[Any]:
    if _is_estimator(value):
        yield from (part for _, part, _ in _parts(value, "", True))
    elif isinstance(value, list | tuple):
        yield from chain.from_iterable(map(_estimators_in, value))


def _lists_columns(part: Any) -> bool:
    if isinstance(part, ColumnTransformer):
        return not all(callable(listed) for *_, listed in part.transformers)
    return any(_settings(part))


def _refusal(part: Any, name: str, cause: object) -> InputError:
    return InputError(f"{type(part).__name__}'s {name} cannot follow its columns into a subset: {cause}.")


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
