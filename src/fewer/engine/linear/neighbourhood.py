"""Least squares and ridge on many feature sets at once, each a few features away from one base set.

The base is factored once. All the sets that add to it, or remove from it, the same number of features then follow from
a handful of matrix products. With an empty base that is simply a stack of small fits.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from fewer.engine.linear.fold import LinearFold
from fewer.engine.linear.solve import TallFit, fit, is_trusted, trsm

# Past this many changed features, a Cholesky factor for each set beats a stack of inverses.
WIDEST_CHANGE = 32


class Fits(NamedTuple):
    """A row per model: `shared` are its coefficients on `base`, and `own` those on its row of `added`."""

    base: np.ndarray
    shared: np.ndarray
    added: np.ndarray
    own: np.ndarray

    @classmethod
    def single(cls, features: np.ndarray, coefficients: np.ndarray) -> Self:
        return cls(features, coefficients[None], features[None, :0], coefficients[None, :0])

    def predict(self, fold: LinearFold) -> np.ndarray:
        """Predictions [model, test row]."""
        n_models, width = self.added.shape
        if width == 1:
            predictions = fold.held_out[self.added[:, 0]]
            predictions *= self.own
        elif width:
            cells = (self.own.ravel(), self.added.ravel(), np.arange(n_models + 1) * width)
            predictions = csr_array(cells, shape=(n_models, fold.n_features)) @ fold.held_out
        else:
            return self.shared @ fold.held_out[self.base] + fold.target_mean
        if len(self.base):
            predictions += self.shared @ fold.held_out[self.base]
        predictions += fold.target_mean
        return predictions

    def coefficients(self, model: int) -> tuple[np.ndarray, np.ndarray]:
        """One model's features, which include any that were removed from the base, and their coefficients."""
        return np.concatenate([self.base, self.added[model]]), np.concatenate([self.shared[model], self.own[model]])


class Neighbourhood:
    """The models around the features `base` on one fold."""

    def __init__(self, fold: LinearFold, base: np.ndarray) -> None:
        self._fold, self._base = fold, base
        centre = TallFit(fold, base) if 0 < len(base) < fold.n_rows else None
        self._centre = centre if centre and centre.factor.can_update else None

    def adding(self, added: np.ndarray) -> Fits:
        """The base with each row of features in `added`."""
        size, (n_models, width) = len(self._base), added.shape
        if (self._centre or not size) and width <= WIDEST_CHANGE:
            with np.errstate(all="ignore"):
                shared, own, trusted = self._bordered(added)
        else:
            shared, own, trusted = np.empty((n_models, size)), np.empty(added.shape), np.zeros(n_models, dtype=bool)
        for model in (~trusted).nonzero()[0]:
            coefficients = fit(self._fold, np.concatenate([self._base, added[model]])).coefficients
            shared[model], own[model] = coefficients[:size], coefficients[size:]
        return Fits(self._base, shared, added, own)

    def removing(self, positions: np.ndarray) -> Fits:
        """The base without each row of `positions`, which index it."""
        n_models = len(positions)
        if self._centre and positions.shape[1] <= WIDEST_CHANGE:
            # Removing features never worsens the conditioning, so a trusted base vouches for all of these.
            inverse, coefficients = self._centre.factor.inverse, self._centre.coefficients
            shifts, _ = _solve_stack(inverse[positions[:, :, None], positions[:, None, :]], coefficients[positions])
            shared = coefficients - np.einsum("mw,mwb->mb", shifts, inverse[positions])
            shared[np.arange(n_models)[:, None], positions] = 0
        else:
            shared = np.zeros((n_models, len(self._base)))
            for row, removed in zip(shared, positions, strict=True):
                kept = np.delete(np.arange(len(self._base)), removed)
                row[kept] = fit(self._fold, self._base[kept]).coefficients
        return Fits(self._base, shared, positions[:, :0], shared[:, :0])

    def _bordered(self, added: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Solves by the Schur complement: first for what the base cannot explain of the added features."""
        fold, (n_models, width) = self._fold, added.shape
        diagonal = fold.squares[added] + fold.model.alpha
        corner = np.empty((n_models, 1, 1)) if width == 1 else fold.products(added, added)
        corner.reshape(n_models, -1)[:, :: width + 1] = diagonal
        if self._centre is None:
            own, inverse = _solve_stack(corner, fold.moments[added])
            return own[:, :0], own, is_trusted(fold.model, diagonal, inverse.diagonal(axis1=1, axis2=2))

        factor, coefficients, stacked = self._centre.factor, self._centre.coefficients, (n_models, width, -1)
        border = fold.products(self._base, added.ravel()).T
        halfway = trsm(1.0, factor.lower, border, side=1, lower=True, trans_a=True)
        explained = trsm(1.0, factor.lower, halfway, side=1, lower=True).reshape(stacked)
        halfway = halfway.reshape(stacked)
        corner -= np.vecdot(halfway[:, :, None], halfway[:, None])
        own, inverse = _solve_stack(corner, fold.moments[added] - (border @ coefficients).reshape(added.shape))
        shared = coefficients - np.einsum("mw,mwb->mb", own, explained)

        size = len(self._base)
        diagonals, inverse_diagonals = np.empty((2, n_models, size + width))
        diagonals[:, :size], diagonals[:, size:] = factor.diagonal, diagonal
        spread = inverse * explained if width == 1 else inverse @ explained
        inverse_diagonals[:, :size] = factor.inverse_diagonal + np.einsum("mwb,mwb->mb", explained, spread)
        inverse_diagonals[:, size:] = inverse.diagonal(axis1=1, axis2=2)
        return shared, own, is_trusted(fold.model, diagonals, inverse_diagonals)


def _solve_stack(matrices: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The solutions and the inverses of a stack of systems; NaN for those that are singular."""
    if right.shape[1] == 1:
        return right / matrices[:, 0], 1 / matrices
    try:
        inverses = np.linalg.inv(matrices)
    except np.linalg.LinAlgError:
        inverses, regular = np.full(matrices.shape, np.nan), np.linalg.slogdet(matrices).sign != 0
        inverses[regular] = np.linalg.inv(matrices[regular])
    solutions = np.vecdot(inverses, right[:, None])
    # One step of refinement makes up for multiplying by an inverse.
    return solutions + np.vecdot(inverses, (right - np.vecdot(matrices, solutions[:, None]))[:, None]), inverses
