"""Which of scikit-learn's estimators the ridge backend stands in for."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from fewer.data.problem import Problem
from fewer.engine.linear.fold import LinearModel
from fewer.models.backend import unhonoured

_AT_ANY_VALUE = ("alpha", "fit_intercept", "copy_X", "tol", "max_iter", "n_jobs", "random_state")


def linear_model(estimator: Any) -> LinearModel:
    regressor = _regressor(estimator)
    alpha, cutoff = (regressor.alpha, 0) if type(regressor) is Ridge else (0, max(regressor.tol, np.finfo(float).eps))
    return LinearModel(float(alpha), float(cutoff), bool(regressor.fit_intercept), regressor is not estimator)


def why_not_ridge(problem: Problem) -> str | None:
    regressor, table, weights, y = (
        _regressor(problem.estimator),
        problem.columns,
        problem.weights,
        problem.target.values,
    )
    if type(regressor) not in (LinearRegression, Ridge):
        return "it is not a LinearRegression or Ridge, alone or after a StandardScaler"
    if reason := unhonoured(regressor, _AT_ANY_VALUE, positive=(False,), solver=("auto", "cholesky", "svd")):
        return reason
    if type(regressor) is Ridge and not (isinstance(regressor.alpha, Real) and 0 < float(regressor.alpha) < np.inf):
        return "alpha is not one positive number"
    if regressor is not problem.estimator and not (regressor.fit_intercept and weights is None):
        return "after a scaler it needs an intercept and no row weights"
    if problem.fit_params:
        return "it has fit parameters"
    if not problem.target.is_vector or y.dtype.kind not in "biuf" or not np.isfinite(y).all():
        return "the target is not one column of numbers"
    if table.is_sparse:
        return "X is sparse"
    if problem.encoder is None and (not table.all_numbers or table.has_gaps):
        return "X has text or missing values"
    if weights is not None and not ((weights >= 0).all() and all(weights[fold.train].any() for fold in problem.folds)):
        return "some weights are negative, or a fold has none"
    return None


def _regressor(estimator: Any) -> Any:
    """The estimator, or what follows a plain StandardScaler in it."""
    if type(estimator) is Pipeline and len(estimator) == 2:
        scaler, regressor = (step for _, step in estimator.steps)
        if type(scaler) is StandardScaler and not unhonoured(scaler, ("copy", "with_mean"), with_std=(True,)):
            return regressor
    return estimator
