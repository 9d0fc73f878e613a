"""The encoding as a scikit-learn transformer, which learns its levels and fill values from the training rows."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe
from sklearn.base import BaseEstimator, TransformerMixin

from fewer.data.columns import Columns, Holds
from fewer.data.encoding import MAX_DUMMIES, Dummies, Features, feature_names
from fewer.errors import InputError

MAX_CATEGORIES = 255
"""What histogram boosting can take."""


class Encoder(TransformerMixin, BaseEstimator):
    """Text becomes one-hot levels, with missing as a level and the rarest pooled; dates become their parts.

    Parameters
    ----------
    fill_gaps : replace missing numbers by the training median.
    text : for a model that splits on categories itself, "category" returns a frame in which text is a category column,
        and "code" an array in which it is the number of its level.
    """

    def __init__(self, *, fill_gaps: bool = False, text: Literal["one-hot", "category", "code"] = "one-hot") -> None:
        self.fill_gaps = fill_gaps
        self.text = text

    def fit(self, X: Any, y: Any = None) -> Self:
        table = Columns(X)
        self.n_features_in_, self.holds_ = table.n_columns, table.holds
        text = np.flatnonzero(table.holds == Holds.LEVELS).tolist()
        cap = MAX_DUMMIES if self.text == "one-hot" else MAX_CATEGORIES
        self.dummies_ = {column: Dummies.learn(*table.levels(column), cap) for column in text}
        features = Features(table, self.dummies_)
        widths = (
            features.widths if self.text == "one-hot" else np.where(table.holds == Holds.LEVELS, 1, features.widths)
        )
        self.sources_ = np.repeat(np.arange(table.n_columns), widths)
        self._names = table.names
        if self.fill_gaps:
            self.medians_ = _medians(features, self.sources_)
        return self

    def transform(self, X: Any) -> Any:
        table = Columns(X)
        if table.n_columns != self.n_features_in_:
            raise InputError(f"X has {table.n_columns} columns, but the encoder was fitted on {self.n_features_in_}.")
        table.holds = self.holds_  # a few rows may look like another kind, as when all are missing
        if table.is_sparse:
            return self._sparse(table.X)
        features = Features(table, self.dummies_)
        if self.text == "category":
            return self._frame(features)
        if self.text == "code":
            return np.column_stack(self._cells(features, lambda codes, _: np.where(codes < 0, np.nan, codes)))
        matrix = features.matrix(np.arange(table.n_columns), np.float64)
        return np.where(np.isnan(matrix), self.medians_, matrix) if self.fill_gaps else matrix

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        given = self._names if input_features is None else input_features
        names = [f"x{column}" for column in range(self.n_features_in_)] if given is None else map(str, given)
        named = []
        for column, (name, holds) in enumerate(zip(names, self.holds_, strict=True)):
            named += (
                [name]
                if self.text != "one-hot" and holds == Holds.LEVELS
                else feature_names(name, holds, self.dummies_.get(column))
            )
        return np.array(named, object)

    def _sparse(self, X: Any) -> Any:
        X = X.tocsr().astype(np.float64)
        gaps = ~np.isfinite(X.data)
        X.data[gaps] = self.medians_[X.indices[gaps]] if self.fill_gaps else np.nan
        return X

    def _cells(self, features: Features, coded: Callable[[np.ndarray, int], Any]) -> list[Any]:
        """A vector for each feature. `coded` makes one of a text column's level numbers and their count."""
        table, cells = features.columns, []
        for column in range(table.n_columns):
            if table.holds[column] == Holds.LEVELS:
                dummies = self.dummies_[column]
                cells.append(coded(dummies.positions(*table.levels(column)), len(dummies.names)))
            else:
                cells += list(features.of(column, np.float64).T)
        return cells

    def _frame(self, features: Features) -> Any:
        table = features.columns
        cells = self._cells(features, partial(_category, table.X))
        # Boosters refuse names with brackets, commas or quotes, so only letters and digits are carried over.
        names = [
            "".join(letter if letter.isalnum() else "_" for letter in name) for name in self.get_feature_names_out()
        ]
        if len(set(names)) < len(names):
            names = [f"{name}_{position}" for position, name in enumerate(names)]
        library = nw.get_native_namespace(table.X) if is_pandas_dataframe(table.X) else pl
        return library.DataFrame(dict(zip(names, cells, strict=True)))


def _category(X: Any, codes: np.ndarray, n_levels: int) -> Any:
    if is_pandas_dataframe(X):
        return nw.get_native_namespace(X).Categorical.from_codes(codes, range(n_levels))
    levels = [str(code) for code in range(n_levels)]
    return pl.Series([*levels, None], dtype=pl.Enum(levels)).gather(codes)


def _medians(features: Features, sources: np.ndarray) -> np.ndarray:
    table, medians = features.columns, np.zeros(len(sources))
    for block in table.blocks(table.holds != Holds.LEVELS):
        values = features.matrix(block, np.float64)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # a column with no values is filled with zero
            medians[np.isin(sources, block)] = np.nan_to_num(np.nanmedian(values, axis=0))
    return medians
