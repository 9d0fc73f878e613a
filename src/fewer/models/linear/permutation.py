"""Permutation importance for a linear model, where shuffling a unit moves only its own term of the prediction."""

import numpy as np

from fewer.engine.linear.fold import LinearFold
from fewer.engine.linear.metrics import Truth
from fewer.engine.linear.solve import ShrinkingFit


class Shuffled:
    """A fit on one split, and the rows that lend their values to its test rows."""

    def __init__(self, fold: LinearFold, truth: Truth, features: np.ndarray, donors: np.ndarray) -> None:
        self.fit = ShrinkingFit(fold, features)
        self._fold, self._truth = fold, truth
        self._changes = fold.centred(donors) - fold.held_out

    def losses(self, unit_of_feature: np.ndarray) -> np.ndarray:
        """The fall in score when each unit is shuffled, in ascending order of unit."""
        features, coefficients = self.fit.features, self.fit.coefficients
        order = np.argsort(unit_of_feature, kind="stable")
        shifts = self._changes[features[order]] * coefficients[order, None]
        firsts = np.diff(unit_of_feature[order], prepend=-1).nonzero()[0]
        shifts = shifts if len(firsts) == len(shifts) else np.add.reduceat(shifts, firsts)
        predictions = self._fold.predict((features, coefficients[None]))
        shifts += predictions
        return self._truth.score(predictions) - self._truth.score(shifts)
