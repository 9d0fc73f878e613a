"""A linear classifier's margins, as the labels, probabilities or scores that a metric asks for."""

from itertools import combinations

import numpy as np
from scipy.special import softmax

from fewer.engine.linear.iterative.machines import Recipe
from fewer.metrics.table import Response
from fewer.models.predictions import Predictions

ROUNDING = 1e-9
"""Margins this close are level, as they are when a model with no use for its columns meets classes of equal size."""


class Margins(Predictions):
    def __init__(self, margins: np.ndarray, recipe: Recipe, present: np.ndarray, classes: np.ndarray) -> None:
        """`margins` is [model, output, row]. `present` are the codes of the classes that training rows have."""
        self._margins, self._recipe, self._present, self._classes = margins, recipe, present, classes
        self.has_probabilities = recipe.loss == "logistic"

    def of(self, response: Response) -> np.ndarray:
        if response == "scores":
            return self._margins[:, 0]
        if response == "probabilities":
            return self._probabilities()
        codes = self._winners() if len(self._present) == len(self._classes) else self._present[self._winners()]
        return codes if response == "labels" else self._classes[codes].astype(float)

    def _winners(self) -> np.ndarray:
        """A tie goes to the first class, but in LIBSVM's pairs to the second."""
        margins, n_classes, is_pairs = self._margins, len(self._present), self._recipe.classes == "pairs"
        if n_classes == 2:
            return (margins[:, 0] > (-ROUNDING if is_pairs else ROUNDING)).view(np.int8)
        if not is_pairs:
            return (margins >= margins.max(axis=1, keepdims=True) - ROUNDING).argmax(axis=1)
        votes = np.zeros((n_classes, len(margins), margins.shape[2]), np.int32)
        for (first, second), wins in zip(
            combinations(range(n_classes), 2), margins.swapaxes(0, 1) > ROUNDING, strict=True
        ):
            votes[first] += wins
            votes[second] += ~wins
        return votes.argmax(axis=0)

    def _probabilities(self) -> np.ndarray:
        n_models, _, n_rows = self._margins.shape
        chances = np.zeros((n_models, len(self._classes), n_rows))
        if len(self._present) > 2:
            chances[:, self._present] = softmax(self._margins, axis=1)
        else:
            second = 1 / (1 + np.exp(np.minimum(-self._margins[:, 0], 700)))
            chances[:, self._present[0]], chances[:, self._present[1]] = 1 - second, second
        return chances.swapaxes(1, 2)
