"""Which scikit-learn trees and forests the engine stands in for, and their parameters in its terms."""

from dataclasses import fields
from inspect import signature
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target

from fewer.data.problem import Problem
from fewer.engine.trees.arrays.settings import Settings

_TREES = {"DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreeClassifier", "ExtraTreeRegressor"}
_FORESTS = {"RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier", "ExtraTreesRegressor"}
_CRITERIA = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy", "squared_error": "squared_error"}
_SAME_NAME = {field.name for field in fields(Settings)} - {"criterion"}
_HONOURED = _SAME_NAME | {"criterion", "splitter", "class_weight", "random_state"}
_NO_EFFECT_ON_SCORES = {"n_jobs", "verbose", "oob_score", "warm_start"}
_MOST_CLASSES = 1000
_LIGHTEST_SHARE = 1e-4


def why_not_trees(problem: Problem) -> str | None:
    model = type(problem.estimator)
    if not model.__module__.startswith("sklearn.") or model.__name__ not in _TREES | _FORESTS:
        return "it is not one of scikit-learn's trees or forests"
    return _why_not_parameters(problem.estimator) or _why_not_data(problem)


def _why_not_parameters(estimator: Any) -> str | None:
    try:
        estimator._validate_params()
    except ValueError as error:
        return str(error).rstrip(".")
    for name, parameter in signature(type(estimator)).parameters.items():
        value = getattr(estimator, name)
        if name not in _HONOURED | _NO_EFFECT_ON_SCORES and not np.array_equal(value, parameter.default):
            return f"it sets {name}"
    if estimator.criterion not in _CRITERIA:
        return f"its criterion is {estimator.criterion!r}"
    if not getattr(estimator, "bootstrap", True) and (estimator.max_samples is not None or estimator.oob_score):
        return "it needs a bootstrap and has none"
    return None


def _why_not_data(problem: Problem) -> str | None:
    y, class_weight = problem.y, getattr(problem.estimator, "class_weight", None)
    if problem.fit_params or problem.score_params:
        return "it is given parameters for fitting or scoring"
    if not problem.encodes and not problem.columns.all_numbers:
        return "some columns are not numbers"
    if y is None or y.ndim != 1:
        return "the target is not one column"
    if problem.weights is not None and not (problem.weights.min() >= 0 and 0 < problem.weights.sum() < np.inf):
        return "the weights are negative, all zero or not finite"
    if problem.weights is not None and not getattr(problem.estimator, "bootstrap", False):
        positive = problem.weights[problem.weights > 0]
        if np.quantile(positive, 0.05) < _LIGHTEST_SHARE * positive.mean():
            return "the weights are too unequal for its fixed point"
    if problem.task == "regression":
        return _why_not_quantities(y)
    if y.dtype.kind in "fO" and type_of_target(y) not in ("binary", "multiclass"):
        return "the target is not classes"
    classes = np.unique(y).tolist()
    if not 2 <= len(classes) <= _MOST_CLASSES:
        return f"the target has {len(classes):,} classes"
    if isinstance(class_weight, list) or (isinstance(class_weight, dict) and not class_weight.keys() <= set(classes)):
        return "class_weight does not match the classes"
    return None


def _why_not_quantities(y: np.ndarray) -> str | None:
    if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
        return "the target is not finite numbers"
    # scikit-learn takes a node whose variance is under 2e-16 to be pure, and its squares of huge numbers overflow.
    spread = float(y.max()) - float(y.min())
    return "the target's values are too tiny or too huge" if 0 < spread < 1e-6 or spread > 1e100 else None


def tree_settings(estimator: Any, fallback_seed: int) -> Settings:
    given = vars(estimator)
    is_forest = type(estimator).__name__ in _FORESTS
    random_cuts = "ExtraTrees" in type(estimator).__name__ if is_forest else estimator.splitter == "random"
    return Settings(
        criterion=_CRITERIA[estimator.criterion],  # ty: ignore[invalid-argument-type]
        random_cuts=random_cuts,
        balance_samples=bool(given.get("bootstrap")) and given.get("class_weight") == "balanced_subsample",
        seed=int(estimator.random_state if isinstance(estimator.random_state, Integral) else fallback_seed),
        **{name: given[name] for name in _SAME_NAME & given.keys()},
    )


def training_weights(estimator: Any, classes: np.ndarray, codes: np.ndarray, weights: np.ndarray | None) -> Any:
    """Row weights times class weights, for one training set; None if there are neither."""
    class_weight = getattr(estimator, "class_weight", None)
    if class_weight is None or (class_weight == "balanced_subsample" and estimator.bootstrap):
        return weights
    if isinstance(class_weight, dict):
        by_class = np.array([class_weight.get(label, 1.0) for label in classes.tolist()], float)
    else:
        # Forests balance the classes' weights, and single trees their counts.
        sizes = np.bincount(codes, weights if type(estimator).__name__ in _FORESTS else None, len(classes))
        by_class = sizes.sum() / np.count_nonzero(sizes) / np.where(sizes > 0, sizes, np.inf)
    return by_class[codes] * (1 if weights is None else weights)
