"""Boosted trees on the boosting engine."""

import threading
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.utils.multiclass import type_of_target

from fewer.data.problem import Problem
from fewer.data.split import Fold
from fewer.data.units import Subset, ascending
from fewer.engine.boosting.arrays.fold import MOST_ROWS, BinnedFold, Labels
from fewer.engine.boosting.arrays.settings import Loss
from fewer.engine.boosting.booster import Booster, Detours, fit
from fewer.models.backend import Backend, Batch, Donors, Learner, Measure, Model, Positions
from fewer.models.boosting.for_lightgbm import LightGBMRecipe
from fewer.models.boosting.for_sklearn import ClassicRecipe, HistogramRecipe
from fewer.models.boosting.for_xgboost import XGBoostRecipe
from fewer.models.boosting.given import UnhonouredError
from fewer.models.boosting.recipe import Recipe
from fewer.models.boosting.table import BoostingTable
from fewer.models.plain.numbered_classes import NumberedClasses
from fewer.models.predictions import Predictions, Probabilities, Values

_RECIPES: dict[str, type[Recipe]] = {
    f"{name}{task}": recipe
    for name, recipe in {
        "lightgbm.LGBM": LightGBMRecipe,
        "xgboost.XGB": XGBoostRecipe,
        "sklearn.HistGradientBoosting": HistogramRecipe,
        "sklearn.GradientBoosting": ClassicRecipe,
    }.items()
    for task in ("Classifier", "Regressor")
}
_SCORES_AT_ONCE = 2**18


class BoostingBackend(Backend):
    is_exact = False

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
        is_strict = isinstance(self.recipe, XGBoostRecipe) and not isinstance(self.problem.estimator, NumberedClasses)
        is_lacking = present < target.n_classes and (present < 3 or is_strict)
        return self.real.prepare(fold) if is_lacking else BoostingLearner(self, fold)

    def cost(self, size: int) -> float:
        settings, rows = self.recipe.settings, len(self.problem.folds[0].train)
        leaves = min(self._leaves, 1 + rows / max(8, 2 * settings.least_rows))
        features = size * self.problem.columns.n_columns / len(self.problem.units)
        per_feature = 5e-10 * rows * (1 + np.log2(leaves) / 4) + 4e-10 * leaves * min(settings.max_bins, rows / 3)
        return 5e-4 + self._n_trees * (1e-6 * leaves + 5e-9 * rows + features * per_feature)

    def memory(self) -> int:
        """The bins of each fold and of all rows, and one fit's blocks and scores."""
        rows, width = self.problem.columns.n_rows, int(self.problem.widths.sum())
        return rows * (width * (4 + len(self.problem.folds)) + 100 + 8 * self.problem.target.n_classes) + 2**26

    def model_bytes(self) -> int:
        return int(48 * self._n_trees * min(self._leaves, self.problem.columns.n_rows))

    def batch_length(self, n_subsets: int) -> int:
        return 1

    @cached_property
    def recipe(self) -> Recipe:
        return recipe_for(self.problem)

    @cached_property
    def table(self) -> BoostingTable:
        return BoostingTable(self.problem, self.recipe)

    @property
    def _leaves(self) -> float:
        return min(self.recipe.settings.max_leaves or np.inf, 2 ** min(30, self.recipe.settings.max_depth or 30))

    @property
    def _n_trees(self) -> int:
        return self.recipe.settings.rounds * self.recipe.by_task(1, 1, self.recipe.n_classes)


def recipe_for(problem: Problem) -> Recipe:
    estimator = problem.estimator.estimator if type(problem.estimator) is NumberedClasses else problem.estimator
    recipe = _RECIPES.get(f"{type(estimator).__module__.partition('.')[0]}.{type(estimator).__name__}")
    if recipe is None:
        raise UnhonouredError("it is not one of the boosters' own classifiers or regressors")
    return recipe(problem, estimator)


def _check_outcomes(problem: Problem, recipe: Recipe) -> None:
    target = problem.target
    if problem.importance_getter and recipe.own_importance is None:
        raise UnhonouredError("it has no feature_importances_")
    if not target.is_vector:
        raise UnhonouredError("the target is not one column")
    if len(target) > MOST_ROWS:
        raise UnhonouredError(f"the table has over {MOST_ROWS:,} rows")
    if target.n_classes:
        if target.n_classes < 2 or type_of_target(target.classes) not in ("binary", "multiclass"):
            raise UnhonouredError("the target is not two or more classes")
        is_bare = isinstance(recipe, XGBoostRecipe) and recipe.estimator is problem.estimator
        if is_bare and target.classes.tolist() != list(range(target.n_classes)):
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


class BoostingLearner(Learner):
    def __init__(self, backend: BoostingBackend, rows: Fold) -> None:
        self.backend, self.rows, self._lock = backend, rows, threading.Lock()
        self._binned: BinnedFold | None = None
        self._near: tuple[Subset, Booster] | None = None
        target = backend.problem.target
        self._classes = np.unique(target.numbers[rows.train]) if target.n_classes else None

    def predict(self, batch: Batch) -> Iterator[tuple[Positions, Predictions]]:
        for position, subset in enumerate(batch.subsets):
            near = self._model_of(batch.near) if batch.near and batch.is_close and subset < batch.near else None
            yield [position], self.predictions(self.fit(ascending(subset), near).scores[None])

    def follow(self, keeps: bool) -> Model:
        return BoostingModel(self)

    def fit(self, units: np.ndarray, near: Booster | None) -> Booster:
        with self._lock:
            if self._binned is None:
                self._binned = self._bin()
        return fit(
            self._binned,
            np.flatnonzero(np.isin(self.owners, units, kind="table")),
            self.backend.threads.stop_flag,
            near,
        )

    def predictions(self, scores: np.ndarray) -> Predictions:
        """From [model, output, row]."""
        if not np.isfinite(scores).all():
            raise ValueError("the model's predictions are not all finite")
        if self._classes is None:
            return Values(scores[:, 0].copy())
        if len(self._classes) == 2:
            return Probabilities(expit(scores).transpose(0, 2, 1))
        chances = np.zeros((len(scores), scores.shape[2], self.backend.problem.target.n_classes))
        chances[..., self._classes] = softmax(scores, axis=1).transpose(0, 2, 1)
        return Probabilities(chances)

    def _model_of(self, subset: Subset) -> Booster:
        known = self._near
        if known is None or known[0] != subset:
            self._near = known = subset, self.fit(ascending(subset), known and known[1])
        return known[1]

    def _bin(self) -> BinnedFold:
        """Not before the first fit, since a failure here is the model's own."""
        backend, recipe, rows = self.backend, self.backend.recipe, self.rows
        features = backend.features(rows, backend.table.encoder)
        self.owners, (self.train, aside) = (
            backend.problem.units.of_column[features.sources],
            recipe.set_aside(rows.train),
        )
        labels = self._labels(np.concatenate([self.train, aside]))
        values = backend.table.values(features, rows.train, (np.concatenate([self.train, aside]), rows.test))
        values = (backend.threads.check() or each for each in values)
        shape, settings = (
            (len(labels.targets) + len(rows.test), len(self.owners)),
            recipe.settings_for(len(rows.train), labels),
        )
        return BinnedFold(values, shape, labels, settings, **backend.table.kinds(features))

    def _labels(self, known: np.ndarray) -> Labels:
        recipe, target, count = self.backend.recipe, self.backend.problem.target, len(self.train)
        weights: Any = recipe.weights(self.rows.train)
        targets, weights = target.numbers[known], None if weights is None else weights[known]
        if recipe.validation:
            y = np.asarray(recipe.validation[1])
            targets = np.concatenate([targets, np.searchsorted(target.classes, y) if target.n_classes else y])
            weights = None if weights is None else np.concatenate([weights, np.ones(len(y))])
        if self._classes is None:
            loss, targets = Loss.SQUARED, targets.astype(np.float32 if recipe.rounds_targets else float).astype(float)
        elif np.isin(targets, self._classes).all():
            loss, targets = (
                Loss.SOFTMAX if len(self._classes) > 2 else Loss.LOGISTIC,
                np.searchsorted(self._classes, targets),
            )
        else:
            raise ValueError("the validation rows have a class that the training rows lack")
        first = recipe.first_scores(loss, targets[:count], None if weights is None else weights[:count])
        return Labels(
            loss, targets, weights, first, count, recipe.emphasis(targets[:count]) if loss == Loss.LOGISTIC else (1, 1)
        )


class BoostingModel(Model):
    def __init__(self, learner: BoostingLearner) -> None:
        self._learner, self._backend = learner, learner.backend
        self._booster: Any = None

    def fit(self, units: np.ndarray, measure: Measure | None) -> Predictions:
        self._booster, self._measure = self._learner.fit(units, self._booster), measure
        self._owners = np.searchsorted(units, self._learner.owners[self._booster.columns])
        return self._learner.predictions(self._booster.scores[None])

    def importances(self) -> np.ndarray:
        recipe, is_xgboost = self._backend.recipe, isinstance(self._backend.recipe, XGBoostRecipe)
        is_own = self._backend.problem.importance_getter or (is_xgboost and self._measure == "model")
        # XGBoost counts the rounds that early stopping went back on.
        splits, gains = self._booster.uses(self._booster.grown if is_xgboost else self._booster.kept)
        by_kind = {"splits": splits, "gain": gains, "mean gain": gains / np.maximum(splits, 1)}
        values = by_kind[is_own and recipe.own_importance or "gain"]
        # These two give shares, which matters where importances are added up over fits.
        is_share = isinstance(recipe, XGBoostRecipe | ClassicRecipe) and values.any()
        return np.bincount(self._owners, values / values.sum() if is_share else values)

    def shuffled(self, donors: Donors) -> Iterator[tuple[Positions, Predictions]]:
        booster, learner = self._booster, self._learner
        if donors.from_training:
            lenders = donors.positions % len(learner.train)
        else:
            lenders = booster.fold.held.start + donors.positions
        used, detours = (
            np.unique(self._owners[booster.uses(booster.kept)[0] > 0]),
            Detours(booster, self._backend.threads.stop_flag),
        )
        step = max(1, _SCORES_AT_ONCE // booster.scores.size)
        for positions in (used[first : first + step] for first in range(0, len(used), step)):
            scores = [detours.scores(booster.columns[self._owners == position], lenders) for position in positions]
            yield positions, learner.predictions(np.array(scores))
