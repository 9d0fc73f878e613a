"""Which scikit-learn trees and forests the engine stands in for, and their parameters in its terms."""

from dataclasses import fields
from numbers import Integral

import numpy as np
from sklearn import ensemble, tree
from sklearn.utils.multiclass import type_of_target

from fewer.data.columns import Holds
from fewer.data.problem import Problem
from fewer.data.split import Fold
from fewer.engine.trees.arrays.fold import TreeFold
from fewer.engine.trees.arrays.settings import Settings
from fewer.models.backend import unhonoured

_CLASSES = {
    getattr(module, name + task)
    for module, names in ((tree, ("DecisionTree", "ExtraTree")), (ensemble, ("RandomForest", "ExtraTrees")))
    for name in names
    for task in ("Classifier", "Regressor")
}
_CRITERIA = {"gini": "gini", "entropy": "entropy", "log_loss": "entropy", "squared_error": "squared_error"}
_SAME_NAME = {field.name for field in fields(Settings)} - {"criterion"}
_AT_ANY_VALUE = _SAME_NAME | {"class_weight", "random_state", "n_jobs", "verbose", "oob_score", "warm_start"}
_MOST_CLASSES = 1000
_LIGHTEST_SHARE = 1e-4
_COARSEST_SHARE = 1e-3
"""Of a typical distance from the median, to which fixed point may round a target."""


def why_not_trees(problem: Problem) -> str | None:
    estimator, table, target = problem.estimator, problem.columns, problem.target
    if type(estimator) not in _CLASSES:
        return "it is not one of scikit-learn's own trees or forests"
    if reason := unhonoured(
        estimator,
        _AT_ANY_VALUE,
        criterion=tuple(_CRITERIA),
        splitter=("best", "random"),
        ccp_alpha=(0,),
        monotonic_cst=(None,),
        categorical_features=(None,) if Holds.LEVELS in table.holds else (None, "from_dtype"),
    ):
        return reason
    if not getattr(estimator, "bootstrap", True) and (estimator.max_samples is not None or estimator.oob_score):
        return "it needs a bootstrap and has none"
    if problem.fit_params or problem.score_params:
        return "it is given parameters for fitting or scoring"
    if problem.encoder is None and not table.all_numbers:
        return "some columns are not numbers"
    if not target.is_vector:
        return "the target is not one column"
    return _why_not_weights(problem) or (_why_not_classes if target.n_classes else _why_not_quantities)(problem)


def _why_not_weights(problem: Problem) -> str | None:
    class_weight, labels = getattr(problem.estimator, "class_weight", None), problem.target.classes.tolist()
    if isinstance(class_weight, list) or (isinstance(class_weight, dict) and not class_weight.keys() <= set(labels)):
        return "class_weight does not match the classes"
    if (weights := training_weights(problem, problem.fold(None).train)) is None:
        return None
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        return "the weights are negative, all zero or not finite"
    positive = weights[weights > 0]
    is_lopsided = np.quantile(positive, 0.05) < _LIGHTEST_SHARE * positive.mean()
    if is_lopsided and not getattr(problem.estimator, "bootstrap", False):
        return "the weights are too unequal for its fixed point"
    return None


def _why_not_classes(problem: Problem) -> str | None:
    classes = problem.target.classes
    if classes.dtype.kind in "fO" and type_of_target(problem.target.values) not in ("binary", "multiclass"):
        return "the target is not classes"
    return None if 2 <= len(classes) <= _MOST_CLASSES else f"the target has {len(classes):,} classes"


def _why_not_quantities(problem: Problem) -> str | None:
    if problem.target.values.dtype.kind not in "biuf" or not np.isfinite(y := problem.target.numbers).all():
        return "the target is not finite numbers"
    # scikit-learn takes a node whose variance is under 2e-16 to be pure, and its squares of huge numbers overflow.
    if 0 < (spread := float(y.max()) - float(y.min())) < 1e-6 or spread > 1e100:
        return "the target's values are too tiny or too huge"
    distances, fold = np.abs(y - np.median(y)), tree_fold(problem, tree_settings(problem), problem.fold(None))
    if spread and fold.resolution > _COARSEST_SHARE * np.median(distances[distances > 0]):
        return "a few of the target's values are too far from the rest for its fixed point"
    return None


def tree_settings(problem: Problem) -> Settings:
    estimator, given = problem.estimator, vars(problem.estimator)
    return Settings(
        criterion=_CRITERIA[estimator.criterion],  # ty: ignore[invalid-argument-type]
        random_cuts=given.get("splitter") == "random" or type(estimator).__name__.startswith("ExtraTrees"),
        balance_samples=bool(given.get("bootstrap")) and given.get("class_weight") == "balanced_subsample",
        seed=int(estimator.random_state if isinstance(estimator.random_state, Integral) else problem.seed),
        **{name: given[name] for name in _SAME_NAME & given.keys()},
    )


def tree_fold(problem: Problem, settings: Settings, fold: Fold) -> TreeFold:
    target = problem.target
    return TreeFold(settings, target.numbers, target.n_classes, *fold, training_weights(problem, fold.train))


def training_weights(problem: Problem, rows: np.ndarray) -> np.ndarray | None:
    """Row weights times class weights, for one training set; None if there are neither."""
    estimator, weights = problem.estimator, None if problem.weights is None else problem.weights[rows]
    class_weight = getattr(estimator, "class_weight", None)
    if class_weight is None or (class_weight == "balanced_subsample" and estimator.bootstrap):
        return weights
    codes, labels = problem.target.numbers[rows], problem.target.classes.tolist()
    if isinstance(class_weight, dict):
        by_class = np.array([class_weight.get(label, 1.0) for label in labels], float)
    else:
        # Forests balance the classes' weights, and single trees their counts.
        sizes = np.bincount(codes, weights if hasattr(estimator, "n_estimators") else None, len(labels))
        by_class = sizes.sum() / np.count_nonzero(sizes) / np.where(sizes > 0, sizes, np.inf)
    return by_class[codes] * (1 if weights is None else weights)
