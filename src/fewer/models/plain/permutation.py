"""Permutation importance for any fitted model, on its held-out rows."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fewer.data.columns import Columns
from fewer.data.problem import Fold, Problem
from fewer.models.plain.shuffling import Shuffler
from fewer.models.plain.training import Fitted

CELLS_PER_PREDICTION = 2**20
"""Shuffled copies are stacked up to this size, since on few rows a call to `predict` is mostly overhead."""
REGRESSION_LOSSES = {
    "neg_mean_squared_error": lambda errors, truth, mean: mean(errors**2),
    "neg_root_mean_squared_error": lambda errors, truth, mean: np.sqrt(mean(errors**2)),
    "neg_mean_absolute_error": lambda errors, truth, mean: mean(np.abs(errors)),
    "r2": lambda errors, truth, mean: mean(errors**2) / (mean((truth - mean(truth)) ** 2) or 1),
}

StackedLoss = Callable[[Any], np.ndarray]


def permutation_losses(fitted: Fitted, rng: np.random.Generator, check: Callable[[], None]) -> np.ndarray:
    """For each unit, the rise in loss when its features are shuffled together."""
    unit_of_feature, n_rows = fitted.problem.units.of_column[fitted.view.sources], len(fitted.fold.test)
    order = np.argsort(unit_of_feature, kind="stable")
    blocks = np.split(order, np.flatnonzero(np.diff(unit_of_feature[order])) + 1)
    is_used = _used_features(fitted)
    used = [position for position, block in enumerate(blocks) if is_used[block].any()]
    if stacked_loss := _stacked_loss(fitted):
        loss, per_call = stacked_loss, max(1, CELLS_PER_PREDICTION // (n_rows * len(order)))
    else:
        loss, per_call = lambda X: -fitted.score(X), 1
    from_training, positions = _donors(fitted.problem, fitted.fold, rng)
    donors = Columns(fitted.view.train if from_training else fitted.view.test).take(positions, None)
    shuffler = Shuffler(fitted.view.test, donors)
    unshuffled, losses = loss(fitted.view.test), np.zeros(len(blocks))
    for first in range(0, len(used), per_call):
        check()
        positions = used[first : first + per_call]
        losses[positions] = loss(shuffler.stacked([blocks[position] for position in positions])) - unshuffled
    return losses


def permutation_rng(problem: Problem, fold: int | None) -> np.random.Generator:
    return np.random.default_rng([problem.seed, 0 if fold is None else fold + 1])


def donor_rows(problem: Problem, fold: Fold, rng: np.random.Generator) -> np.ndarray:
    """For each test row, the row of the table whose value it gets when a unit is shuffled."""
    from_training, positions = _donors(problem, fold, rng)
    return (fold.train if from_training else fold.test)[positions]


def mean_losses(by_split: Sequence[np.ndarray]) -> np.ndarray:
    """Over the splits that could be scored."""
    known = [losses for losses in by_split if np.isfinite(losses).all()]
    return np.mean(known, axis=0) if known else np.zeros(len(by_split[0]))


def _donors(problem: Problem, fold: Fold, rng: np.random.Generator) -> tuple[bool, np.ndarray]:
    """Whether the donors are training rows or test rows, and their positions among those."""
    if problem.follows_time:  # a column such as the year may not vary within one block of later rows
        return True, rng.integers(len(fold.train), size=len(fold.test))
    return False, rng.permutation(len(fold.test))


def _stacked_loss(fitted: Fitted) -> StackedLoss | None:
    """The loss on each stacked copy of the test rows; None where only the scorer knows it."""
    problem, rows = fitted.problem, fitted.fold.test
    if problem.metric.name is None or problem.y.ndim > 1:
        return None
    weights = np.ones(len(rows)) if problem.test_weights is None else problem.test_weights[rows]
    if problem.task == "classification":
        return _balanced_brier(fitted.model, problem.y[rows], weights) if hasattr(fitted.model, "classes_") else None
    if problem.metric.name not in REGRESSION_LOSSES:
        return None
    truth, of_errors = problem.y[rows].astype(float), REGRESSION_LOSSES[problem.metric.name]
    mean = partial(np.average, axis=-1, weights=weights)
    return lambda X: of_errors(np.reshape(fitted.model.predict(X), (-1, len(rows))) - truth, truth, mean)


def _balanced_brier(model: Any, y: np.ndarray, weights: np.ndarray) -> StackedLoss:
    """It stands in for every metric of classes: those that count tie too often, and are blind to a rare class."""
    truth = (y[:, None] == np.asarray(model.classes_)).astype(float)
    weights = weights * (truth / np.maximum(1, truth.sum(axis=0))).sum(axis=1) / truth.shape[1]

    def loss(X: Any) -> np.ndarray:
        gives_probabilities = hasattr(model, "predict_proba")
        told = model.predict_proba(X) if gives_probabilities else model.predict(X)[:, None] == model.classes_
        return (((np.reshape(told, (-1, *truth.shape)) - truth) ** 2).sum(axis=2) * weights).sum(axis=1)

    return loss


def _used_features(fitted: Fitted) -> np.ndarray:
    """A tree model's unused features need no shuffling."""
    n_features = len(fitted.view.sources)
    counted = np.asarray(getattr(fitted.model, "feature_importances_", ()))
    return counted != 0 if counted.shape == (n_features,) else np.ones(n_features, bool)
