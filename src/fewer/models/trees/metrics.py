"""Scores from the tree engine's predictions or tallies, for many subsets at once, as scikit-learn defines them."""

import numpy as np

from fewer.engine.areas import measure_curves
from fewer.engine.trees import losses
from fewer.engine.trees.arrays.fold import TreeFold

_RATES = {
    f"{rate}{average}" for rate in ("f1", "precision", "recall") for average in ("", "_macro", "_weighted", "_micro")
}
_FOR_CLASSES = {"accuracy": losses.ERRORS, "balanced_accuracy": losses.ERRORS, "neg_log_loss": losses.LOG}
_FOR_CLASSES |= dict.fromkeys(_RATES, losses.CONFUSION)
_FOR_NUMBERS = dict.fromkeys(("r2", "neg_mean_squared_error", "neg_root_mean_squared_error"), losses.SQUARED)
_FOR_NUMBERS["neg_mean_absolute_error"] = losses.ABSOLUTE
_CURVES = {"roc_auc", "roc_auc_ovr", "roc_auc_ovr_weighted", "average_precision"}


def loss_kind(metric: str | None, n_classes: int) -> int | None:
    """The loss whose sums over rows give this metric, if there is one."""
    return (_FOR_CLASSES if n_classes else _FOR_NUMBERS).get(metric or "")


def is_native(metric: str | None, n_classes: int) -> bool:
    return loss_kind(metric, n_classes) is not None or (n_classes > 0 and metric in _CURVES)


class HeldOut:
    """One fold's held-out rows and the metric. `positive` is the code of the class that F1 and its kin are about."""

    def __init__(self, metric: str, positive: int, fold: TreeFold, weights: np.ndarray | None) -> None:
        self._metric, self._positive, self._fold = metric, positive, fold
        self._n_classes, self._codes = fold.rules.n_classes, fold.truth.astype(np.intp)
        weights = np.ones(len(fold.truth)) if weights is None else weights
        if metric == "balanced_accuracy":
            weights = weights / np.maximum(np.bincount(self._codes, weights), np.finfo(float).tiny)[self._codes]
        self._kind = loss_kind(metric, self._n_classes)
        self.loss = losses.make_loss(self._kind or losses.ERRORS, fold.truth, weights)
        self._total = int(self.loss.weights.astype(np.int64).sum())

    def score(self, predictions: np.ndarray) -> np.ndarray:
        """From [subset, row, output]."""
        if self._kind is None:
            return self._curve_score(predictions)
        tallies = np.zeros((len(predictions), losses.count_tallies(self._kind, self._fold.n_outputs)), np.int64)
        losses.tally(self.loss, predictions, tallies)
        return self.score_tallies(tallies)

    def score_tallies(self, tallies: np.ndarray) -> np.ndarray:
        """From [subset, tally]."""
        if not self._total:
            return np.full(len(tallies), np.nan)
        if self._kind == losses.ERRORS:
            return (self._total - tallies[:, 0]) / self._total
        if self._kind == losses.CONFUSION:
            return self._rate(tallies)
        mean = tallies[:, 0] / self._total
        if self._metric == "r2":
            return self._explained(mean)
        if self._metric == "neg_root_mean_squared_error":
            return np.sqrt(mean) * -self._fold.span
        return mean * -(self._fold.span ** (2 if self._kind == losses.SQUARED else 1))

    def _explained(self, squared_error: np.ndarray) -> np.ndarray:
        truth, weights = self._fold.truth - self._fold.truth[0], self.loss.weights
        if len(truth) < 2:
            return np.full(len(squared_error), np.nan)
        variance = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
        return 1 - squared_error / variance if variance else (squared_error == 0).astype(float)

    def _rate(self, tallies: np.ndarray) -> np.ndarray:
        rate, _, average = self._metric.partition("_")
        missed, claimed = (tallies, tallies[:, ::-1]) if self._n_classes == 2 else np.split(tallies, 2, axis=1)
        actual = np.zeros((1, self._n_classes), np.int64)
        np.add.at(actual[0], self._codes, self.loss.weights.astype(np.int64))
        if average == "micro":
            actual, missed, claimed = (counts.sum(axis=1, keepdims=True) for counts in (actual, missed, claimed))
        elif not average:
            actual, missed, claimed = (counts[:, [self._positive]] for counts in (actual, missed, claimed))
        hits = actual - missed
        whole = {"f1": hits + missed / 2 + claimed / 2, "precision": hits + claimed, "recall": hits + missed}[rate]
        rates = hits / np.maximum(whole, 1)
        shares = actual if average == "weighted" else (actual + claimed > 0) | (average != "macro")
        return (rates * shares).sum(axis=1) / shares.sum(axis=1)

    def _curve_score(self, predictions: np.ndarray) -> np.ndarray:
        if self._metric == "average_precision":
            return self._areas(predictions[..., 0] if self._positive else -predictions[..., 0], self._positive)[:, 1]
        if self._n_classes == 2:
            return self._areas(predictions[..., 0], 1)[:, 0]
        by_class = np.column_stack([self._areas(predictions[..., code], code)[:, 0] for code in range(self._n_classes)])
        sizes = np.bincount(self._codes, self.loss.weights, self._n_classes)
        return np.average(by_class, axis=1, weights=sizes if self._metric.endswith("weighted") else None)

    def _areas(self, scores: np.ndarray, code: int) -> np.ndarray:
        scores, areas = np.ascontiguousarray(scores), np.empty((len(scores), 2))
        positives = self.loss.weights * (self._codes == code)
        measure_curves(scores, scores.argsort(axis=1), positives, self.loss.weights - positives, areas)
        return areas
