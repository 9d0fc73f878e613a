"""Boosted trees on the boosting engine."""

import threading
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from fewer.data.problem import Problem
from fewer.data.split import Fold
from fewer.engine.boosting.arrays.fold import MOST_ROWS
from fewer.engine.threads import Threads
from fewer.models.backend import Backend, Learner
from fewer.models.boosting.for_lightgbm import LightGBMRecipe
from fewer.models.boosting.for_sklearn import ClassicRecipe, HistogramRecipe
from fewer.models.boosting.for_xgboost import XGBoostRecipe
from fewer.models.boosting.given import UnhonouredError
from fewer.models.boosting.learner import BoostingLearner
from fewer.models.boosting.recipe import Translation
from fewer.models.boosting.table import BoostingTable
from fewer.models.plain.numbered_classes import NumberedClasses

_RECIPES: dict[str, type[Translation]] = {
    f"{name}{task}": recipe
    for name, recipe in {
        "lightgbm.LGBM": LightGBMRecipe,
        "xgboost.XGB": XGBoostRecipe,
        "sklearn.HistGradientBoosting": HistogramRecipe,
        "sklearn.GradientBoosting": ClassicRecipe,
    }.items()
    for task in ("Classifier", "Regressor")
}
_KEPT_BINS_BYTES, _KEPT_BYTES_PER_CELL = 2**28, 2
"""Folds keep their bins while those fit in the larger of these. Other folds bin for each fit, with the same result."""


class BoostingBackend(Backend):
    is_exact = False

    def __init__(self, problem: Problem, threads: Threads, real: Backend | None = None) -> None:
        super().__init__(problem, threads, real)
        self.recipe = recipe_for(problem)
        self._keepers, self._lock = WeakKeyDictionary(), threading.Lock()

    @classmethod
    def why_not(cls, problem: Problem) -> str | None:
        try:
            recipe = recipe_for(problem)
            _check_outcomes(problem, recipe)
            BoostingTable(problem, recipe)
        except UnhonouredError as refusal:
            return str(refusal)
        return None

    def prepare(self, fold: Fold) -> Learner:
        # What a library makes of training rows that lack a class is its own business, unless many are left.
        target = self.problem.target
        present = np.count_nonzero(np.bincount(target.numbers[fold.train])) if target.n_classes else 0
        if present < target.n_classes and (present < 3 or self.recipe.needs_numbered_classes):
            return self.real.prepare(fold)
        with self._lock:
            size = (len(fold.train) + len(fold.test)) * self._width * (1 + (self.recipe.settings.max_bins > 255))
            keeps = sum(self._keepers.values()) + size <= self._kept_bytes
            self._keepers[learner := BoostingLearner(self, self.table, fold, keeps)] = size * keeps
        return learner

    def cost(self, size: int) -> float:
        settings, rows = self.recipe.settings, len(self.problem.folds[0].train)
        leaves = min(self._leaves, 1 + rows / max(8, 2 * settings.least_rows))
        features = size * self.problem.columns.n_columns / len(self.problem.units)
        per_feature = 5e-10 * rows * (1 + np.log2(leaves) / 4) + 4e-10 * leaves * min(settings.max_bins, rows / 3)
        return 5e-4 + self._n_trees * (1e-6 * leaves + 5e-9 * rows + features * per_feature)

    def memory(self) -> int:
        """The bins that are kept, and one fit's bins, blocks and scores."""
        rows = self.problem.columns.n_rows
        kept = min(self._kept_bytes, 2 * rows * self._width * (1 + len(self.problem.folds)))
        return kept + rows * (4 * self._width + 100 + 8 * self.problem.target.n_classes) + 2**26

    def model_bytes(self) -> int:
        return int(48 * self._n_trees * min(self._leaves, self.problem.columns.n_rows))

    def batch_length(self, n_subsets: int) -> int:
        return 1

    @cached_property
    def table(self) -> BoostingTable:
        return BoostingTable(self.problem, self.recipe)

    @cached_property
    def _width(self) -> int:
        return int(self.problem.widths.sum())

    @property
    def _kept_bytes(self) -> int:
        return max(_KEPT_BINS_BYTES, _KEPT_BYTES_PER_CELL * self.problem.columns.n_rows * self._width)

    @property
    def _leaves(self) -> float:
        return min(self.recipe.settings.max_leaves or np.inf, 2 ** min(30, self.recipe.settings.max_depth or 30))

    @property
    def _n_trees(self) -> int:
        return self.recipe.settings.rounds * self.recipe.by_task(1, 1, self.recipe.n_classes)


def recipe_for(problem: Problem) -> Translation:
    estimator = problem.estimator.estimator if type(problem.estimator) is NumberedClasses else problem.estimator
    recipe = _RECIPES.get(f"{type(estimator).__module__.partition('.')[0]}.{type(estimator).__name__}")
    if recipe is None:
        raise UnhonouredError("it is not one of the boosters' own classifiers or regressors")
    return recipe(problem, estimator)


def _check_outcomes(problem: Problem, recipe: Translation) -> None:
    target = problem.target
    if problem.importance_getter and recipe.own_importance is None:
        raise UnhonouredError("it has no feature_importances_")
    if not target.is_vector:
        raise UnhonouredError("the target is not one column")
    if len(target) > MOST_ROWS:
        raise UnhonouredError(f"the table has over {MOST_ROWS:,} rows")
    if target.n_classes:
        if target.n_classes < 2 or (target.classes.dtype.kind == "f" and (target.classes % 1).any()):
            raise UnhonouredError("the target is not two or more classes")
        if recipe.needs_numbered_classes and target.classes.tolist() != list(range(target.n_classes)):
            raise UnhonouredError("the classes are not numbered from 0")
    elif target.values.dtype.kind not in "biuf" or not np.isfinite(target.numbers).all():
        raise UnhonouredError("the target is not finite numbers")
    if recipe.validation:
        y = np.asarray(recipe.validation[1])
        is_known = np.isin(y, target.classes) if target.n_classes else y.dtype.kind in "biuf" and np.isfinite(y)
        if y.shape != (len(recipe.validation[0]),) or not np.all(is_known):
            raise UnhonouredError("its validation target is not like y")
    try:
        weights = recipe.weights(np.arange(len(target)))
    except (ValueError, TypeError) as error:
        raise UnhonouredError("class_weight does not match the classes") from error
    # A typical row must keep a few binary digits when gradients become whole numbers.
    finest = 2.0 ** (-22 if recipe.settings.habits.counts_rows and weights is not None else -27)
    if weights is not None:
        if not (weights.min() >= 0 and 1e-12 < weights.sum() < 1e18):
            raise UnhonouredError("the weights are negative, all zero or not finite")
        if np.quantile(weights[weights > 0], 0.05) < finest * weights.sum():
            raise UnhonouredError("the weights are too unequal for its fixed point")
    if not target.n_classes and (distances := np.abs(target.numbers - np.median(target.numbers))).any():
        if not 1e-6 < distances.max() < 1e12:
            raise UnhonouredError("the target's values are too tiny or too huge")
        if np.median(distances[distances > 0]) < finest * distances.sum():
            raise UnhonouredError("a few of the target's values are too far from the rest for its fixed point")
