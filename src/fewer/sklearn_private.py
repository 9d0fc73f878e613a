"""Every name that we use and scikit-learn does not promise to keep. They are why its version has an upper bound."""

from collections.abc import Callable
from typing import Any

from sklearn.utils import _safe_indexing as take_rows

__all__ = ["callback_context", "callbacks_set_on", "check_parameters", "metric_behind", "take_rows", "with_any_scoring"]


def check_parameters(estimator: Any) -> None:
    """Raise the `ValueError` that `fit` would."""
    estimator._validate_params()


def with_any_scoring(kind: Any) -> dict[str, Any]:
    """For a subclass's `_parameter_constraints`: those of this class, but with any name allowed as `scoring`."""
    return kind._parameter_constraints | {"scoring": [None, str, callable]}


def metric_behind(scorer: Any) -> tuple[Callable[..., float], int]:
    """The function and the sign that `make_scorer` was given, or the scorer itself."""
    return getattr(scorer, "_score_func", scorer), getattr(scorer, "_sign", 1)


def callbacks_set_on(estimator: Any) -> list[Any]:
    return list(getattr(estimator, "_skl_callbacks", ()))


def callback_context(estimator: Any, n_subtasks: int) -> Any:
    return estimator._init_callback_context(max_subtasks=n_subtasks)
