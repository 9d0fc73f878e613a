"""The extra arguments of a fit, cut to a fold's rows and a candidate's columns."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from fewer.data.columns import Columns
from fewer.data.encoder import Encoder
from fewer.errors import InputError
from fewer.sklearn_private import take_rows

VALIDATION_TABLES = ("eval_set", "eval_X", "X_val")
ABOUT_VALIDATION = ("eval_", "_val", "_eval_set")
ONE_PER_COLUMN = ("feature_name", "categorical_feature", "cat_features", "text_features", "feature_weights")


class FitParams:
    def __init__(self, params: Mapping[str, Any], table: Columns) -> None:
        self._params, self._table = dict(params), table
        for name, value in params.items():
            if _bare(name) in ONE_PER_COLUMN and not isinstance(value, str | None):
                raise InputError(
                    f"The fit parameter {name!r} lists columns, which change from fit to fit; "
                    "use the model's own setting, or a frame's names and dtypes, instead."
                )

    def with_weights(self, estimator: Any, weights: np.ndarray | None) -> Self:
        if weights is not None:
            self._params[_weight_parameter(estimator)] = weights
        return self

    @property
    def has_validation_set(self) -> bool:
        return any(_bare(name) in VALIDATION_TABLES for name in self._params)

    def of(self, rows: np.ndarray, columns: np.ndarray | None, encoder: Encoder | None = None) -> dict[str, Any]:
        cut = {}
        for name, value in self._params.items():
            bare = _bare(name)
            if bare == "eval_set" and value is not None:
                pairs = [value] if isinstance(value, tuple) and not isinstance(value[0], tuple) else value
                value = [(self._validation(X, columns, encoder), y) for X, y in pairs]
            elif bare in VALIDATION_TABLES and isinstance(value, tuple):
                value = tuple(self._validation(X, columns, encoder) for X in value)
            elif bare in VALIDATION_TABLES and value is not None:
                value = self._validation(value, columns, encoder)
            elif self._has_a_value_per_row(bare, value):
                value = take_rows(value, rows)
            cut[name] = value
        return cut

    def _has_a_value_per_row(self, name: str, value: Any) -> bool:
        if name.startswith(ABOUT_VALIDATION) or name.endswith(ABOUT_VALIDATION):
            return False
        shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
        return tuple(shape[:1]) == (self._table.n_rows,)

    def _validation(self, X: Any, columns: np.ndarray | None, encoder: Encoder | None) -> Any:
        given = Columns(X)
        if given.n_columns != self._table.n_columns or (
            given.names and self._table.names and given.names != self._table.names
        ):
            raise InputError(
                "The validation table does not have the columns of X; give it the same ones, in the same order."
            )
        part = given.take(None, columns)
        return part if encoder is None else encoder.transform(part)


def _bare(name: str) -> str:
    return name.rpartition("__")[2]


def _weight_parameter(estimator: Any) -> str:
    if get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{_weight_parameter(estimator[-1])}"
    if not any(has_fit_parameter(estimator, name) for name in ("sample_weight", "fit_params", "params", "kwargs")):
        raise InputError(
            f"{type(estimator).__name__} takes no sample_weight; leave the weights out, or use another model."
        )
    return "sample_weight"
