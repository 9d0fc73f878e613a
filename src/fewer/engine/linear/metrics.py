"""Regression metrics for many models at once, under scikit-learn's names. Higher is better."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

# Scores and coefficients that differ only by the route that led to them should tie, so the last bits are rounded off.
SPARE_BITS = 16
_HALF, _KEPT = np.array(1 << (SPARE_BITS - 1), np.int64), np.array(-(1 << SPARE_BITS), np.int64)


def rounded(values: np.ndarray) -> np.ndarray:
    """To about eleven significant digits."""
    bits = values.view(np.int64) + _HALF
    return (bits & _KEPT).view(float)


class Truth:
    """The test rows' target. Each metric takes errors [model, row], and may overwrite them."""

    def __init__(self, metric: str | None, y: np.ndarray, weights: np.ndarray | None, origin: float) -> None:
        """Predictions will be distances from `origin`."""
        self._metric, self.y, self._weights, self._centred = metric, y, weights, y - origin

    def score(self, predictions: np.ndarray) -> np.ndarray:
        predictions -= self._centred
        return METRICS[str(self._metric)](self, predictions)

    def squared(self, errors: np.ndarray) -> np.ndarray:
        return -self._mean_square(errors)

    def root_squared(self, errors: np.ndarray) -> np.ndarray:
        return -np.sqrt(self._mean_square(errors))

    def absolute(self, errors: np.ndarray) -> np.ndarray:
        return -rounded(np.abs(errors, out=errors) @ self._shares)

    def relative(self, errors: np.ndarray) -> np.ndarray:
        return self.absolute(errors / np.maximum(np.abs(self.y), np.finfo(float).eps))

    def largest(self, errors: np.ndarray) -> np.ndarray:
        return -rounded(np.abs(errors, out=errors).max(axis=1))

    def median(self, errors: np.ndarray) -> np.ndarray:
        return -rounded(np.median(np.abs(errors, out=errors), axis=1, overwrite_input=True))

    def r2(self, errors: np.ndarray) -> np.ndarray:
        if len(self.y) < 2:
            return np.full(len(errors), np.nan)
        return self._explained(self._mean_square(errors))

    def explained_variance(self, errors: np.ndarray) -> np.ndarray:
        return self._explained(self._spread(errors))

    @cached_property
    def _shares(self) -> np.ndarray:
        weights = np.ones(len(self.y)) if self._weights is None else self._weights
        return weights / weights.sum()

    @cached_property
    def _variance(self) -> float:
        return self._spread((self.y - self.y[0])[None])[0]

    def _spread(self, values: np.ndarray) -> np.ndarray:
        return self._mean_square(values - (values @ self._shares)[:, None])

    def _mean_square(self, values: np.ndarray) -> np.ndarray:
        return rounded(np.square(values, out=values).dot(self._shares))

    def _explained(self, unexplained: np.ndarray) -> np.ndarray:
        """Of a constant target, a model explains all or nothing."""
        return 1 - unexplained / self._variance if self._variance else (unexplained == 0).astype(float)


UNWEIGHTED = {"neg_max_error": Truth.largest, "neg_median_absolute_error": Truth.median}
METRICS: dict[str, Callable[[Truth, np.ndarray], np.ndarray]] = {
    "r2": Truth.r2,
    "explained_variance": Truth.explained_variance,
    "neg_mean_squared_error": Truth.squared,
    "neg_root_mean_squared_error": Truth.root_squared,
    "neg_mean_absolute_error": Truth.absolute,
    "neg_mean_absolute_percentage_error": Truth.relative,
    **UNWEIGHTED,
}
