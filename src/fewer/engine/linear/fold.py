"""What least squares and ridge need to know about one fold.

The training rows, centred, scaled if asked, and multiplied by the root of their weights, form the design `D`
[feature, row]. A model on features `S` solves `(D[S] D[S]' + alpha I) coefficients = D[S] target`, so one Gram matrix
`D D'` serves every subset. Predictions are centred too: they are distances from `target_mean`.
"""

from collections.abc import Iterator
from functools import cached_property, reduce
from itertools import starmap
from operator import iadd
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

BLOCK_CELLS = 1 << 20
WIDEST_GRAM = 2048
NARROW = 128
"""Up to this many features, the Gram matrix costs about as much as one more pass over the rows."""
GATHER_COST = 64
"""Gathering a feature's rows takes about as long as multiplying it with this many others."""
CELLS_WORTH_SPARSE = 1 << 16
"""A sparse product copies nothing, but setting it up takes as long as copying this many values."""
LARGEST_INFLATION = 1e7
"""A variance inflation of 1e7 costs about seven of the sixteen digits."""

_EPSILON = float(np.finfo(float).eps)

Term = tuple[np.ndarray, np.ndarray]
"""Features, either one row for all models or a row for each, and their coefficients [model, feature]."""


class LinearModel(NamedTuple):
    """Ridge when `alpha` is positive; else least squares, blind to singular values under `cutoff` times the largest."""

    alpha: float
    cutoff: float = 0.0
    intercept: bool = True
    standardize: bool = False


class LinearTable(NamedTuple):
    """What folds can share. `values` is [feature, row]."""

    values: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None


class LinearFold:
    def __init__(
        self, model: LinearModel, table: LinearTable, train: np.ndarray, test: np.ndarray, fills: np.ndarray | None
    ) -> None:
        """`fills` has what a NaN stands for in each feature, if there are any."""
        self.model, self._values, self._test, self._fills = model, table.values, test, fills
        self._train = np.sort(train if table.weights is None else train[table.weights[train] > 0], kind="stable")
        self._is_weighted = table.weights is not None
        self.n_features, self.n_rows = len(table.values), len(self._train)
        weights = np.ones(self.n_rows) if table.weights is None else table.weights[self._train]
        self.root_weights = np.sqrt(weights) if self._is_weighted else weights

        shares = weights * (model.intercept / weights.sum())
        self.target = table.y.take(self._train)
        self.target_mean = float(self.target @ shares)
        self.target -= self.target_mean
        self.target *= self.root_weights

        self._gram: np.ndarray | None = None
        self._design: np.ndarray | None = None
        self._spent = 0
        self.means, self.squares, self.moments, self.scales = np.ones((4, self.n_features))
        stride = max(1, BLOCK_CELLS // self.n_rows)
        for first in range(0, self.n_features, stride):
            design = self._measure(slice(first, first + stride), shares)
        if self.n_features <= min(stride, NARROW):
            self._gram = design @ design.T
        elif self.n_features <= stride:
            self._design = design

        trace = self.squares.sum()
        self.is_well_conditioned = bool(trace < model.alpha * LARGEST_INFLATION)
        """Whether the penalty alone makes the normal equations safe, whatever the features."""
        self._is_finite = bool(trace < np.inf)

    def _measure(self, block: slice, shares: np.ndarray) -> np.ndarray:
        """Fills in the means, scales, squares and moments of a block of features, and returns their design."""
        design = self._filled(_take_rows(self._values[block], self._train), block)
        # Averaging the distances from one row leaves a constant feature exactly zero once it is centred.
        origin = design[:, 0] * self.model.intercept
        design -= origin[:, None]
        shift = design @ shares
        design -= shift[:, None]
        if self._is_weighted:
            design *= self.root_weights
        if self.model.standardize:
            spread = np.linalg.norm(design, axis=1) / np.linalg.norm(self.root_weights)
            # StandardScaler's rule: a spread that rounding alone could give is not blown up.
            self.scales[block] = np.where(spread > self.n_rows * _EPSILON * np.abs(origin + shift), spread, 1)
            design /= self.scales[block, None]
        self.means[block] = origin + shift
        self.squares[block], self.moments[block] = np.vecdot(design, design), design @ self.target
        return design

    @cached_property
    def held_out(self) -> np.ndarray:
        """The test rows [feature, row], centred and scaled like the design."""
        return self.centred(self._test)

    def centred(self, rows: np.ndarray) -> np.ndarray:
        """Any rows [feature, row], centred and scaled like the design."""
        values = self._filled(_take_rows(self._values, rows), slice(None))
        values -= self.means[:, None]
        return values / self.scales[:, None] if self.model.standardize else values

    def predict(self, *terms: Term) -> np.ndarray:
        """[model, test row]: the sum of terms that have no feature in common."""
        n_models = len(terms[0][1])
        # Multiplying the unused features by zero is often quicker than gathering the used ones.
        gathering = sum(12 * features.size + coefficients.size for features, coefficients in terms)
        if self._is_finite and self.n_features * (4 + n_models) < gathering:
            padded = np.zeros((n_models, self.n_features))
            for features, coefficients in terms:
                padded[slice(None) if features.ndim == 1 else np.arange(n_models)[:, None], features] = coefficients
            return padded @ self.held_out
        return reduce(iadd, starmap(self._gathered_term, terms))

    def _gathered_term(self, features: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        if features.ndim == 1:
            return coefficients.dot(self.held_out.take(features, axis=0))
        n_models, width = features.shape
        if width == 1 or features.size * len(self._test) < CELLS_WORTH_SPARSE:
            return np.einsum("mf,mfr->mr", coefficients, self.held_out.take(features, axis=0))
        cells = coefficients.ravel(), features.ravel(), np.arange(n_models + 1) * width
        return csr_array(cells, shape=(n_models, self.n_features)) @ self.held_out

    def design(self, features: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """`D[features, rows]` as a new array, for an array of features of any shape."""
        if self._design is not None:
            return self._design[:, rows].take(features, axis=0)
        train = self._train[rows]
        # Two simple gathers are several times faster than one over both axes.
        design = self._filled(_take_rows(self._values[features, train[0] : train[-1] + 1], train - train[0]), features)
        design -= self.means[features, None]
        if self._is_weighted:
            design *= self.root_weights[rows]
        if self.model.standardize:
            design /= self.scales[features, None]
        return design

    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """`D[left] D[right]'` as a new array. Leading axes, the same on both sides, are a stack of such products."""
        if (gram := self._gram) is None and (gram := self._gram_if_it_pays(left, right)) is None:
            return self._products_from_rows(left, right)
        if left.ndim == 1:
            return gram.take(left, axis=0).take(right, axis=1, mode="wrap")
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

    def _gram_if_it_pays(self, left: np.ndarray, right: np.ndarray) -> np.ndarray | None:
        """Builds the Gram matrix once working without it has cost half as much: a few small fits never pay for it."""
        if self.n_features <= WIDEST_GRAM:
            gathered = left.size + right.size if self._design is None else 0
            self._spent += left.size * right.shape[-1] + GATHER_COST * gathered
            if 2 * self._spent >= self.n_features * (self.n_features + GATHER_COST):
                features = np.arange(self.n_features)
                self._gram = self._products_from_rows(features, features)
        return self._gram

    def _products_from_rows(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        def product(rows: slice) -> np.ndarray:
            block = self.design(left, rows)
            return block @ (block if right is left else self.design(right, rows)).mT

        return reduce(iadd, map(product, self._row_blocks(left.size + right.size, at_least=64)))

    def _filled(self, values: np.ndarray, features: np.ndarray | slice) -> np.ndarray:
        if self._fills is None:
            return values.astype(float, copy=False)
        return np.where(np.isnan(values), self._fills[features, None], values)

    def _row_blocks(self, n_features: int, at_least: int) -> Iterator[slice]:
        stride = max(at_least, BLOCK_CELLS // max(1, n_features))
        return (slice(first, first + stride) for first in range(0, self.n_rows, stride))


def _take_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return values.take(rows, axis=-1, mode="wrap")  # no row needs wrapping, but this mode is twice as fast
