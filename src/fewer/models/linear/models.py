"""Which scikit-learn estimators the native linear engine can stand in for."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from fewer.data.problem import Problem
from fewer.engine.linear.fold import LinearModel
from fewer.engine.linear.metrics import METRICS, UNWEIGHTED

EXACT_SOLVERS = ("auto", "cholesky", "svd")


def linear_model(estimator: Any) -> LinearModel:
    regressor = _regressor(estimator)
    alpha, cutoff = (regressor.alpha, 0) if type(regressor) is Ridge else (0, max(regressor.tol, np.finfo(float).eps))
    return LinearModel(float(alpha), float(cutoff), bool(regressor.fit_intercept), regressor is not estimator)


def has_native_metric(problem: Problem) -> bool:
    name = problem.metric.name
    return name in METRICS and not problem.score_params and (problem.test_weights is None or name not in UNWEIGHTED)


def why_not_linear(problem: Problem) -> str | None:
    regressor, table, weights = _regressor(problem.estimator), problem.columns, problem.weights
    if type(regressor) not in (LinearRegression, Ridge):
        return "it is not a LinearRegression or Ridge, alone or after a StandardScaler"
    if regressor.positive:
        return "positive=True is not native"
    if type(regressor) is Ridge and regressor.solver not in EXACT_SOLVERS:
        return f"solver={regressor.solver!r} is iterative"
    if type(regressor) is Ridge and not (isinstance(regressor.alpha, Real) and 0 < float(regressor.alpha) < np.inf):
        return "alpha is not one positive number"
    if regressor is not problem.estimator and not (regressor.fit_intercept and weights is None):
        return "after a scaler it needs an intercept and no row weights"
    if regressor is not problem.estimator and not has_native_metric(problem):
        return f"after a scaler it cannot be scored by {problem.metric}"
    if problem.fit_params:
        return "it has fit parameters"
    if (
        problem.y is None
        or problem.y.ndim != 1
        or problem.y.dtype.kind not in "biuf"
        or not np.isfinite(problem.y).all()
    ):
        return "the target is not one column of numbers"
    if table.is_sparse:
        return "X is sparse"
    if not problem.encodes and (not table.all_numbers or table.has_gaps):
        return "X has text or missing values"
    if weights is not None and not ((weights >= 0).all() and all(weights[fold.train].any() for fold in problem.folds)):
        return "some weights are negative, or a fold has none"
    return None


def _regressor(estimator: Any) -> Any:
    """The estimator, or what follows a plain StandardScaler in it."""
    if type(estimator) is Pipeline and len(estimator) == 2:
        scaler, regressor = (step for _, step in estimator.steps)
        if type(scaler) is StandardScaler and scaler.with_std:
            return regressor
    return estimator
