"""The measure of a fitted model: a scikit-learn scorer, and its name when native code may compute it instead."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from inspect import signature
from typing import Any, Self

import numpy as np
from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.pipeline import Pipeline

from fewer.errors import InputError

SHORT_NAMES = {
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "mae": "neg_mean_absolute_error",
    "log_loss": "neg_log_loss",
}
_OF_ONE_CLASS = {
    "f1": (metrics.f1_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
    "jaccard": (metrics.jaccard_score, "predict"),
    "average_precision": (metrics.average_precision_score, ("decision_function", "predict_proba")),
}
_FOR_CLASSES = (*_OF_ONE_CLASS, "accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss", "neg_brier")
_FOR_TWO_CLASSES = {"roc_auc": "roc_auc_ovr", "average_precision": "neg_log_loss"} | {
    name: f"{name}_macro" for name in ("f1", "precision", "recall", "jaccard")
}


@dataclass(frozen=True)
class Metric:
    """Higher is better."""

    name: str | None
    """scikit-learn's name, or None for a scorer of the user's own."""
    scorer: Callable[..., float]
    positive: Any = None
    """With two classes, the label that F1 and its kin are about."""

    @classmethod
    def of(cls, scoring: Any, estimator: Any, y: np.ndarray) -> Self:
        """`scoring` as scikit-learn reads it: a name, a scorer, or None for the estimator's own `score`."""
        labels, counts = np.unique(y, return_counts=True) if is_classifier(estimator) else (np.empty(0), np.empty(0))
        positive = _positive(labels.tolist(), counts) if len(labels) == 2 else None
        if scoring is None:
            return cls(_own_metric(estimator), metrics.check_scoring(estimator), positive)
        if callable(scoring):
            return cls(None, metrics.check_scoring(estimator, scoring), positive)
        name = _known_name(scoring)
        if name.startswith(_FOR_CLASSES) and is_regressor(estimator):
            raise InputError(
                f"The scorer {name!r} is for classes and this is a regression; use 'rmse', or a classifier."
            )
        if name in _FOR_TWO_CLASSES and len(labels) > 2 and y.ndim == 1:
            raise InputError(
                f"The scorer {name!r} is for two classes and the target has {len(labels)}; "
                f"use {_FOR_TWO_CLASSES[name]!r}."
            )
        if name in _OF_ONE_CLASS and positive not in (None, 1):
            function, response = _OF_ONE_CLASS[name]
            return cls(name, metrics.make_scorer(function, response_method=response, pos_label=positive), positive)
        if name == "neg_log_loss" and len(labels) and y.ndim == 1:
            return cls(name, neg_log_loss, positive)
        return cls(name, metrics.get_scorer(name), positive)

    @property
    def takes_weights(self) -> bool:
        parameters = signature(getattr(self.scorer, "_score_func", self.scorer)).parameters.values()
        return any(each.name == "sample_weight" or each.kind == each.VAR_KEYWORD for each in parameters)

    def __str__(self) -> str:
        return self.name or getattr(self.scorer, "__name__", repr(self.scorer))


# Its code and docstring are part of a checkpoint's fingerprint.
def neg_log_loss(model: Any, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
    """scikit-learn's, but it also scores a fold whose training or test rows lack a rare class."""
    probabilities = np.asarray(model.predict_proba(X))
    of_truth = (probabilities * (np.asarray(y)[:, None] == np.asarray(model.classes_))).sum(axis=1, dtype=float)
    tiny = float(np.finfo(probabilities.dtype).eps)
    return float(np.average(np.log(np.clip(of_truth, tiny, 1 - tiny)), weights=sample_weight))


def _known_name(scoring: Any) -> str:
    if not isinstance(scoring, str):
        raise InputError(f"scoring must be one metric's name or a scorer, not {scoring!r}.")
    names = metrics.get_scorer_names()
    if (name := SHORT_NAMES.get(scoring, scoring)) in names:
        return name
    nearest = get_close_matches(scoring, [*SHORT_NAMES, *names], n=1)
    remedy = f"did you mean {nearest[0]!r}?" if nearest else "use a scikit-learn name such as 'roc_auc', or 'rmse'."
    raise InputError(f"There is no metric {scoring!r}; {remedy}")


def _positive(labels: list[Any], counts: np.ndarray) -> Any:
    """1, as in scikit-learn, when that is a label; otherwise the rarer class."""
    if 1 in labels:
        return labels[labels.index(1)]
    return labels[0] if counts[0] < counts[1] else labels[1]


def _own_metric(estimator: Any) -> str | None:
    model = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    return {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}.get(getattr(type(model), "score", None))
