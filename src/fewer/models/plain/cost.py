"""Rough time and memory of one fit of a scikit-learn-style estimator, from the shape of the problem alone."""

import math
from typing import Any

from sklearn.pipeline import Pipeline

from fewer.data.problem import Problem
from fewer.models.plain.numbered_classes import NumberedClasses

SECONDS_PER_CALL = 0.003
SECONDS_PER_SORTED_CELL = 2e-8


def final_model(estimator: Any) -> Any:
    if isinstance(estimator, NumberedClasses):
        return getattr(estimator, "estimator_", estimator.estimator)
    return final_model(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def fit_seconds(problem: Problem, size: int) -> float:
    """Within a factor of a few for the common families; an unknown model is taken to be like a small forest."""
    model, rows = final_model(problem.estimator), max(2, len(problem.folds[0].train))
    features = size * problem.columns.n_columns / len(problem.units)
    family = " ".join(f"{base.__module__}.{base.__name__}" for base in type(model).__mro__)
    per_sorted_feature = SECONDS_PER_SORTED_CELL * rows * math.log2(rows)
    if "sklearn.tree" in family:
        return SECONDS_PER_CALL + per_sorted_feature * features
    if any(name in family for name in ("linear_model", "naive_bayes", "discriminant_analysis", "sklearn.dummy")):
        return SECONDS_PER_CALL + 1e-7 * rows * features
    if "sklearn.neighbors" in family:
        return SECONDS_PER_CALL + 2e-10 * rows**2 * (features + 10)
    if "sklearn.svm" in family:
        return SECONDS_PER_CALL + 1e-9 * rows**2 * (features + 10)
    rounds = getattr(model, "n_estimators", None) or getattr(model, "max_iter", None) or 100
    if any(name in family for name in ("lightgbm", "xgboost", "HistGradientBoosting")):
        return SECONDS_PER_CALL + rounds * (4e-4 + features * (3e-5 + 3e-9 * rows))
    if "sklearn.ensemble" in family:
        searched = math.sqrt(features) if getattr(model, "max_features", None) in ("sqrt", "log2") else features
        return SECONDS_PER_CALL + rounds * (1e-3 + 0.6 * per_sorted_feature * searched)
    return 0.02 + 5 * per_sorted_feature * features


def fit_bytes(problem: Problem) -> int:
    """A fold's training and test rows, and the copy that most models make."""
    columns = problem.columns
    cells = columns.X.nnz * 1.5 if columns.is_sparse else columns.n_rows * int(problem.features.widths.sum())
    return int(cells * (8 + 4))
