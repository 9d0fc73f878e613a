"""Stop early, by the loss on validation rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fewer.engine.areas import measure_curves
from fewer.engine.boosting.arrays.fold import BinnedFold
from fewer.engine.boosting.arrays.settings import LossKind, Stopping


def validation_loss(fold: BinnedFold, scores: NDArray[np.float32]) -> float:
    """The mean log loss, half the mean squared error, or the AUC negated."""
    labels, rows = fold.labels, slice(fold.n_train, fold.held.start)
    own, targets = scores[:, rows].astype(float), labels.targets[rows]
    if fold.settings.stopping and fold.settings.stopping.by_auc:
        areas = np.empty((1, 2))
        measure_curves(own, own.argsort(axis=1), targets.astype(float), 1.0 - targets, areas)
        return -float(areas[0, 0])
    if labels.loss == LossKind.SQUARED:
        losses = (own[0] + fold.offset - targets) ** 2 / 2
    elif labels.loss == LossKind.LOGISTIC:
        losses = np.log1p(np.exp(-abs(own[0]))) + np.maximum(own[0], 0) - own[0] * targets
    else:
        own -= own.max(axis=0)
        losses = np.log(np.exp(own).sum(axis=0)) - own[targets, np.arange(len(targets))]
    return float(losses.mean() if labels.weights is None else np.average(losses, weights=labels.weights[rows]))


def should_stop(losses: Sequence[float], stopping: Stopping) -> bool:
    """`losses` begins with the one before any round."""
    rounds, patience = len(losses) - 1, stopping.patience
    match stopping.rule:
        case "best":
            return rounds - rounds_kept(losses, stopping) >= patience
        case "oldest":
            return rounds >= patience and min(losses[-patience:]) >= losses[-patience - 1] - stopping.tolerance
        case "worst":
            return rounds > patience and losses[-1] + stopping.tolerance >= max(losses[-patience - 1 : -1])


def rounds_kept(losses: Sequence[float], stopping: Stopping) -> int:
    return 1 + int(np.argmin(losses[1:])) if stopping.rule == "best" and len(losses) > 1 else len(losses) - 1
