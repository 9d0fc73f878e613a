"""What least squares and ridge need to know about one fold.

`values` is indexed [feature, row] and shared by all folds; a NaN stands for the training median. The training rows,
centred, scaled if asked, and multiplied by the root of their weights, form the design `D` [feature, row]. A model on
features `S` solves `(D[S] D[S]' + alpha I) coefficients = D[S] target`, so one Gram matrix `D D'` serves every subset.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

BLOCK_CELLS = 1 << 20
WIDEST_GRAM = 2048
# Gathering a feature's rows takes about as long as multiplying it with this many others.
GATHER_COST = 64


class LinearModel(NamedTuple):
    """Ridge when `alpha` is positive; else least squares, blind to singular values under `cutoff` times the largest."""

    alpha: float
    cutoff: float = 0.0
    intercept: bool = True
    standardize: bool = False


class LinearFold:
    def __init__(
        self,
        model: LinearModel,
        values: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray | None,
        train: np.ndarray,
        test: np.ndarray,
    ) -> None:
        self.model, self._values, self._test = model, values, test
        self._train = np.sort(train if weights is None else train[weights[train] > 0], kind="stable")
        self._is_weighted = weights is not None
        self.n_features, self.n_rows = len(values), len(self._train)
        weights = np.ones(self.n_rows) if weights is None else weights[self._train]
        self.root_weights = np.sqrt(weights)
        self._gram: np.ndarray | None = None
        self._spent = 0
        self._fills = _medians_of_gappy_features(values, train)

        shares = weights / weights.sum() if model.intercept else np.zeros(self.n_rows)
        self.target_mean = float(y[self._train] @ shares)
        self.target = (y[self._train] - self.target_mean) * self.root_weights
        self.means, self.squares, self.moments, self.scales = np.ones((4, self.n_features))
        stride = max(1, BLOCK_CELLS // self.n_rows)
        for first in range(0, self.n_features, stride):
            design = self._measure(slice(first, first + stride), shares)
            if len(design) == self.n_features <= 2 * GATHER_COST:
                self._gram = design @ design.T

    def _measure(self, block: slice, shares: np.ndarray) -> np.ndarray:
        """Fills in the means, scales, squares and moments of a block of features, and returns their design."""
        design = self._filled(self._values[block].take(self._train, axis=1), block)
        # Averaging the distances from one row leaves a constant feature exactly zero once it is centred.
        origin = design[:, 0] * self.model.intercept
        design -= origin[:, None]
        shift = design @ shares
        design -= shift[:, None]
        if self._is_weighted:
            design *= self.root_weights
        if self.model.standardize:
            spread = np.linalg.norm(design, axis=1) / np.linalg.norm(self.root_weights)
            self.scales[block] = np.where(spread > 0, spread, 1)
            design /= self.scales[block, None]
        self.means[block] = origin + shift
        self.squares[block], self.moments[block] = np.vecdot(design, design), design @ self.target
        return design

    @cached_property
    def held_out(self) -> np.ndarray:
        """The test rows [feature, row], centred and scaled like the design."""
        held_out = self.test_values(slice(None))
        held_out -= self.means[:, None]
        return held_out / self.scales[:, None] if self.model.standardize else held_out

    def test_values(self, features: np.ndarray | slice) -> np.ndarray:
        return self._filled(self._values[features].take(self._test, axis=1), features)

    def design(self, features: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """`D[features, rows]`, for an array of features of any shape."""
        train = self._train[rows]
        # Two simple gathers are several times faster than one over both axes.
        design = self._filled(
            self._values[features, train[0] : train[-1] + 1].take(train - train[0], axis=-1), features
        )
        design -= self.means[features, None]
        if self._is_weighted:
            design *= self.root_weights[rows]
        if self.model.standardize:
            design /= self.scales[features, None]
        return design

    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """`D[left] D[right]'` as a new array. Leading axes, the same on both sides, are a stack of such products."""
        gram = self._gram_if_it_pays(left.size * right.shape[-1] + GATHER_COST * (left.size + right.size))
        if gram is None:
            return self._products_from_rows(left, right)
        if left.ndim == 1:
            return gram.take(left, axis=0).take(right, axis=1)
        return gram[left[..., :, None], right[..., None, :]]

    def compressed(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A system [row, feature] and its right side with the design's singular values and solutions.

        It has few rows when it can. Unlike the Gram matrix it does not square the condition number.
        """
        if self._gram is None or self.n_rows <= self.n_features:
            return self.design(features).T, self.target
        return self._triangle[:, features], self._triangle[:, -1]

    @cached_property
    def _triangle(self) -> np.ndarray:
        """R of the QR decomposition of the design beside the target."""
        features = np.arange(self.n_features)
        triangle = np.empty((0, self.n_features + 1))
        for rows in self._row_blocks(self.n_features, at_least=4 * self.n_features):
            block = np.column_stack([self.design(features, rows).T, self.target[rows]])
            triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
        return triangle

    def _gram_if_it_pays(self, cost: int) -> np.ndarray | None:
        """Builds the Gram matrix once working without it has cost half as much: a few small fits never pay for it."""
        if self._gram is None and self.n_features <= WIDEST_GRAM:
            self._spent += cost
            if 2 * self._spent >= self.n_features * (self.n_features + GATHER_COST):
                features = np.arange(self.n_features)
                self._gram = self._products_from_rows(features, features)
        return self._gram

    def _products_from_rows(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        total = np.zeros(left.shape + right.shape[-1:])
        for rows in self._row_blocks(left.size + right.size, at_least=64):
            block = self.design(left, rows)
            total += block @ (block if right is left else self.design(right, rows)).mT
        return total

    def _filled(self, values: np.ndarray, features: np.ndarray | slice) -> np.ndarray:
        if self._fills is None:
            return values.astype(float, copy=False)
        return np.where(np.isnan(values), self._fills[features, None], values)

    def _row_blocks(self, n_features: int, at_least: int) -> Iterator[slice]:
        stride = max(at_least, BLOCK_CELLS // max(1, n_features))
        return (slice(first, first + stride) for first in range(0, self.n_rows, stride))


def _medians_of_gappy_features(values: np.ndarray, train: np.ndarray) -> np.ndarray | None:
    """Zero for the other features and for those with no value at all; None if there are no gaps."""
    gappy = np.isnan(values.sum(axis=1)).nonzero()[0]
    if not len(gappy):
        return None
    medians = np.zeros(len(values))
    for feature in gappy:
        cells = values[feature, train]
        known = cells[~np.isnan(cells)]
        medians[feature] = np.median(known) if len(known) else 0
    return medians
