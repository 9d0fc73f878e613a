"""One fold's work: its rows in bins, and the models fitted on them."""

import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from fewer.data.split import Fold
from fewer.data.units import Subset, ascending
from fewer.engine.boosting.arrays.fold import BinnedFold, Labels
from fewer.engine.boosting.arrays.settings import LossKind
from fewer.engine.boosting.booster import Booster, Detours, fit
from fewer.errors import Stopped
from fewer.models.backend import Backend, Batch, Donors, Learner, Measure, Model, Positions
from fewer.models.boosting.table import BoostingTable
from fewer.models.predictions import Predictions, Probabilities, Values

_SCORES_AT_ONCE = 2**18


class BoostingLearner(Learner):
    def __init__(self, backend: Backend, table: BoostingTable, rows: Fold, keeps_bins: bool) -> None:
        self.backend, self.recipe, self.keeps_bins = backend, table.recipe, keeps_bins
        self._table, self._rows, self._lock, target = table, rows, threading.Lock(), backend.problem.target
        self._classes = np.unique(target.numbers[rows.train]) if target.n_classes else None
        self._kept: tuple[BinnedFold, np.ndarray] | None = None
        self._near: tuple[Subset, Booster] | None = None

    def predict(self, batch: Batch) -> Iterator[tuple[Positions, Predictions]]:
        parent = batch.near if batch.is_close and self.keeps_bins else None
        for position, subset in enumerate(batch.subsets):
            near = self._model_of(parent) if parent and subset < parent else None
            yield [position], self.predictions(self.fit(ascending(subset), near)[0].scores[None])

    def follow(self, keeps: bool) -> Model:
        return BoostingModel(self)

    def fit(self, units: np.ndarray, near: Booster | None) -> tuple[Booster, np.ndarray]:
        """The model, and the unit of each of its features. Columns are binned when they are first needed."""
        backend, rows, stop_flag = self.backend, self._rows, self.backend.threads.stop_flag
        features = backend.features(rows, self._table.encoder)
        owners = backend.problem.units.of_column[sources := features.sources]
        columns = np.flatnonzero(np.bincount(units, minlength=len(backend.problem.units))[owners])
        with self._lock:
            fold, known = self._kept or self._empty_fold(features)
            self._kept = (fold, known) if self.keeps_bins else None
            lacking = np.unique(sources[fold.lacking(columns)])
            for number, values in self._table.values(features, lacking, rows.train, known, rows.test):
                if stop_flag[0]:
                    raise Stopped("max_time")
                fold.add(number, values)
        return fit(fold, columns, stop_flag, near), owners[columns]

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
            self._near = known = subset, self.fit(ascending(subset), known and known[1])[0]
        return known[1]

    def _empty_fold(self, features: Any) -> tuple[BinnedFold, np.ndarray]:
        """With the training rows in its order. It waits for a fit, since a failure here is the model's own."""
        train, aside = self.recipe.set_aside(self._rows.train)
        labels = self._labels(known := np.concatenate([train, aside]), len(train))
        settings = self.recipe.settings_for(len(self._rows.train), labels)
        shape = len(labels.targets) + len(self._rows.test), len(features.sources)
        return BinnedFold(shape, labels, settings, **self._table.kinds(features)), known

    def _labels(self, known: np.ndarray, n_train: int) -> Labels:
        recipe, target, by_row = self.recipe, self.backend.problem.target, self.recipe.weights(self._rows.train)
        targets, weights, loss = target.numbers[known], None if by_row is None else by_row[known], LossKind.SQUARED
        if recipe.validation:
            y = np.asarray(recipe.validation[1])
            targets = np.concatenate([targets, np.searchsorted(target.classes, y) if target.n_classes else y])
            weights = None if weights is None else np.concatenate([weights, np.ones(len(y))])
        if self._classes is None:
            targets = targets.astype(np.float32 if recipe.rounds_targets else float).astype(float)
        elif np.isin(targets, self._classes).all():
            loss = LossKind.SOFTMAX if len(self._classes) > 2 else LossKind.LOGISTIC
            targets = np.searchsorted(self._classes, targets)
        else:
            raise ValueError("the validation rows have a class that the training rows lack")
        first = recipe.first_scores(loss, targets[:n_train], None if weights is None else weights[:n_train])
        emphasis = recipe.emphasis(targets[:n_train]) if loss == LossKind.LOGISTIC else (1, 1)
        return Labels(loss, targets, weights, first, n_train, emphasis)


class BoostingModel(Model):
    def __init__(self, learner: BoostingLearner) -> None:
        self._learner, self._recipe = learner, learner.recipe
        self.booster: Any = None

    def fit(self, units: np.ndarray, measure: Measure | None) -> Predictions:
        self.booster, owners = self._learner.fit(units, self._latest())
        self._owners, self._measure = np.searchsorted(units, owners), measure
        return self._learner.predictions(self.booster.scores[None])

    def importances(self) -> np.ndarray:
        recipe, booster = self._recipe, self.booster
        kind = recipe.model_importance if self._measure == "model" else "gain"
        kind = recipe.own_importance if self._learner.backend.problem.importance_getter else kind
        splits, gains = booster.uses(booster.grown if recipe.counts_all_rounds else booster.kept)
        values = splits if kind == "splits" else gains if kind == "gain" else gains / np.maximum(splits, 1)
        self.booster = self._latest()
        return np.bincount(self._owners, values / values.sum() if recipe.shares_importance and values.any() else values)

    def shuffled(self, donors: Donors) -> Iterator[tuple[Positions, Predictions]]:
        booster, fold, self.booster = self.booster, self.booster.fold, self._latest()
        # Early stopping may have set some training rows aside.
        lenders = donors.positions % fold.n_train if donors.from_training else fold.held.start + donors.positions
        used = np.unique(self._owners[booster.uses(booster.kept)[0] > 0])
        detours, step = (
            Detours(booster, self._learner.backend.threads.stop_flag),
            _SCORES_AT_ONCE // booster.scores.size or 1,
        )
        for positions in (used[first : first + step] for first in range(0, len(used), step)):
            scores = [detours.scores(booster.columns[self._owners == position], lenders) for position in positions]
            yield positions, self._learner.predictions(np.array(scores))

    def _latest(self) -> Booster | None:
        """A model holds its fold's bins, so it is let go of once it has answered if they are not to be kept."""
        return self.booster if self._learner.keeps_bins else None
