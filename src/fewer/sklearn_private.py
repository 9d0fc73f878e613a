"""Every name that we use and scikit-learn does not promise to keep. They are why its version has an upper bound."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing as take_rows

__all__ = [
    "callback_context",
    "callbacks_set_on",
    "check_parameters",
    "histogram_gains",
    "metric_behind",
    "take_rows",
    "with_any_scoring",
]


def check_parameters(estimator: Any) -> None:
    """Raise the `ValueError` that `fit` would."""
    estimator._validate_params()


def with_any_scoring(kind: Any) -> dict[str, Any]:
    """For a subclass's `_parameter_constraints`: those of this class, but with any name allowed as `scoring`."""
    return kind._parameter_constraints | {"scoring": [None, str, callable]}


def histogram_gains(model: Any) -> np.ndarray:
    """The whole gain of each feature in a fitted `HistGradientBoosting*`, which numbers its categories first."""
    nodes = np.concatenate([tree.nodes for trees in model._predictors for tree in trees])
    splits, width = nodes[nodes["is_leaf"] == 0], model.n_features_in_
    order = np.arange(width) if model.is_categorical_ is None else np.argsort(~model.is_categorical_, kind="stable")
    return np.bincount(order[splits["feature_idx"]], splits["gain"], width)


def metric_behind(scorer: Any) -> tuple[Callable[..., float], int]:
    """The function and the sign that `make_scorer` was given, or the scorer itself."""
    return getattr(scorer, "_score_func", scorer), getattr(scorer, "_sign", 1)


def callbacks_set_on(estimator: Any) -> list[Any]:
    return list(getattr(estimator, "_skl_callbacks", ()))


def callback_context(estimator: Any, n_subtasks: int) -> Any:
    return estimator._init_callback_context(max_subtasks=n_subtasks)
