"""The encoding as a scikit-learn transformer."""

import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe
from sklearn.base import BaseEstimator, TransformerMixin

from fewer.data.columns import Columns
from fewer.data.encoding import MAX_DUMMIES, Features, KnownLevels, LevelMeans, Text, encoded, medians
from fewer.data.target import Target
from fewer.data.task import Task
from fewer.errors import InputError


@dataclass(eq=False, repr=False)
class Encoder(TransformerMixin, BaseEstimator):
    """Text becomes one-hot levels, with missing as a level, and dates become their parts.

    Parameters
    ----------
    task : whether y holds classes or quantities.
    fill_gaps : replace missing numbers by the training median, beside a feature that marks them if training had any.
    text : for a model that splits on categories itself, "category" returns a frame in which text is a category column,
        and "code" an array in which it is the number of its level. "unchanged" only gives a frame plain names.
    most_levels : a column with more becomes the mean of y at each level, cross-fitted on the training rows.
    """

    task: Task
    _: KW_ONLY
    fill_gaps: bool = False
    text: Text = "one-hot"
    most_levels: float = MAX_DUMMIES

    def features(self, table: Columns, target: Target, rows: np.ndarray | None = None) -> Features:
        """What it would learn from these rows. The native backends encode through this."""
        return Features(table, target, rows, mark_gaps=self.fill_gaps, text=self.text, most_levels=self.most_levels)

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> Any:
        return self.learn(Columns(X), Target.of(np.asarray(y), self.task))

    def learn(self, table: Columns, target: Target) -> Any:
        """`fit_transform`, for a table and a target that are posed already."""
        self.n_features_in_, self.holds_, self._names = table.n_columns, table.holds, table.names
        self.encodings_, self.sources_ = {}, np.arange(table.n_columns)
        if self.text != "unchanged":
            features = self.features(table, target)
            self.encodings_, self.sources_ = features.encodings, features.sources
            if self.fill_gaps:
                blocks = table.blocks(np.ones(table.n_columns, bool))
                self.medians_ = np.concatenate([medians(features.matrix(block, np.float64)) for block in blocks])
        result = self._apply(table, slice(None))
        for encoding in self.encodings_.values():
            if isinstance(encoding, LevelMeans):
                encoding.forget_rows()
        return result

    def transform(self, X: Any) -> Any:
        table = Columns(X, self.holds_)
        if table.n_columns != self.n_features_in_:
            raise InputError(f"X has {table.n_columns} columns, but the encoder was fitted on {self.n_features_in_}.")
        return self._apply(table, None)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        given = self._names if input_features is None else input_features
        names = [f"x{column}" for column in range(self.n_features_in_)] if given is None else given
        suffixes = {column: encoding.suffixes for column, encoding in self.encodings_.items()}
        return np.array([f"{name}{end}" for at, name in enumerate(names) for end in suffixes.get(at, [""])], object)

    def _apply(self, table: Columns, training_rows: slice | None) -> Any:
        if table.is_sparse:
            X = table.X.tocsr().astype(np.float64)
            gaps = ~np.isfinite(X.data)
            X.data[gaps] = self.medians_[X.indices[gaps]] if self.fill_gaps else np.nan
            return X
        if self.text == "unchanged":
            return renamed(table.X, plain_names(self.get_feature_names_out())) if table.is_frame else table.X
        matrix = encoded(table, self.encodings_, np.arange(table.n_columns), np.float64, training_rows)
        matrix = np.where(np.isnan(matrix), self.medians_, matrix) if self.fill_gaps else matrix
        if self.text != "category":
            return matrix
        cells = [
            _category(table.X, values, len(encoding.levels)) if isinstance(encoding, KnownLevels) else values
            for values, encoding in zip(matrix.T, map(self.encodings_.get, self.sources_.tolist()), strict=True)
        ]
        library = nw.get_native_namespace(table.X) if is_pandas_dataframe(table.X) else pl
        return library.DataFrame(dict(zip(plain_names(self.get_feature_names_out()), cells, strict=True)))


def plain_names(names: Iterable[Any]) -> list[str]:
    """Names that every library takes. Boosters refuse some marks, and LightGBM reads a space as an underscore."""
    plain = [re.sub(r"""[\[\]{}<>",:\x00-\x1f]""", "_", str(name)) or "_" for name in names]
    is_distinct = len({name.replace(" ", "_") for name in plain}) == len(plain)
    return plain if is_distinct else [f"{name}_{position}" for position, name in enumerate(plain)]


def renamed(X: Any, names: list[str]) -> Any:
    frame = nw.from_native(X, eager_only=True)
    return frame.rename(dict(zip(frame.columns, names, strict=True))).to_native()


def _category(X: Any, codes: np.ndarray, n_levels: int) -> Any:
    codes = np.nan_to_num(codes, nan=-1).astype(np.int32)
    if is_pandas_dataframe(X):
        return nw.get_native_namespace(X).Categorical.from_codes(codes, range(n_levels))
    levels = [str(code) for code in range(n_levels)]
    return pl.Series([*levels, None], dtype=pl.Enum(levels)).gather(codes)
