"""Least squares and ridge on many feature sets at once, each a few features away from one base set.

The base is factored once. All the sets that add to it, or remove from it, the same number of features then follow from
a handful of matrix products. With an empty base that is simply a stack of small fits.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fewer.engine.linear.fold import LinearFold
from fewer.engine.linear.solve import Fit, TallFit, fit, is_trusted, trsm

# Past this many changed features, a Cholesky factor for each set beats a stack of inverses.
WIDEST_CHANGE = 32

Doubtful = Iterable[int]
"""The models of a stack whose shortcut cannot be trusted, so that each needs a fit of its own."""


class Fits(NamedTuple):
    """A row per model: `shared` are its coefficients on `base`, and `own` those on its row of `added`."""

    base: np.ndarray
    shared: np.ndarray
    added: np.ndarray
    own: np.ndarray

    def predict(self, fold: LinearFold) -> np.ndarray:
        """[model, test row]"""
        terms = (self.base, self.shared), (self.added, self.own)
        return fold.predict(*(term for term in terms if term[0].size))


class Neighbourhood:
    """The models around the features `base` on one fold."""

    def __init__(self, fold: LinearFold, base: np.ndarray) -> None:
        self._fold, self._base = fold, base
        centre = fit(fold, base) if len(base) else None
        self._centre = centre if centre and centre.factor.can_update else None

    def adding(self, added: np.ndarray) -> Fits:
        """The base with each row of features in `added`."""
        size, (n_models, width) = len(self._base), added.shape
        with np.errstate(all="ignore"):
            if width <= WIDEST_CHANGE and not size:
                shared, own, doubtful = self._alone(added)
            elif width <= WIDEST_CHANGE and isinstance(self._centre, TallFit):
                shared, own, doubtful = self._bordered(self._centre, added)
            else:
                shared, own, doubtful = np.empty((n_models, size)), np.empty(added.shape), range(n_models)
        for model in doubtful:
            coefficients = fit(self._fold, np.concatenate([self._base, added[model]])).coefficients
            shared[model], own[model] = coefficients[:size], coefficients[size:]
        return Fits(self._base, shared, added, own)

    def removing(self, positions: np.ndarray) -> Fits:
        """The base without each row of `positions`, which index it."""
        size, (n_models, width) = len(self._base), positions.shape
        if self._centre and width <= WIDEST_CHANGE:
            with np.errstate(all="ignore"):
                shared, doubtful = self._zeroed(self._centre, positions)
        else:
            shared, doubtful = np.empty((n_models, size)), range(n_models)
        for model in doubtful:
            kept = np.delete(np.arange(size), positions[model])
            shared[model, kept] = fit(self._fold, self._base[kept]).coefficients
        shared[np.arange(n_models)[:, None], positions] = 0
        return Fits(self._base, shared, positions[:, :0], shared[:, :0])

    def _alone(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, Doubtful]:
        fold, (diagonal, systems) = self._fold, self._systems(features)
        own, inverse = _solve_stack(systems, fold.moments[features])
        if fold.is_well_conditioned:
            return own[:, :0], own, ()
        return own[:, :0], own, self._doubtful(diagonal, inverse.diagonal(axis1=1, axis2=2))

    def _bordered(self, centre: TallFit, added: np.ndarray) -> tuple[np.ndarray, np.ndarray, Doubtful]:
        """Solves by the Schur complement: first for what the base cannot explain of the added features."""
        fold, factor, stacked = self._fold, centre.factor, (*added.shape, -1)
        diagonal, corner = self._systems(added)
        border = fold.products(self._base, added.ravel()).T
        halfway = trsm(1.0, factor.lower, border, side=1, lower=True, trans_a=True)
        explained = trsm(1.0, factor.lower, halfway, side=1, lower=True).reshape(stacked)
        halfway = halfway.reshape(stacked)
        corner -= np.vecdot(halfway[:, :, None], halfway[:, None])
        own, inverse = _solve_stack(corner, fold.moments[added] - border.dot(centre.coefficients).reshape(added.shape))
        shared = centre.coefficients - np.einsum("mw,mwb->mb", own, explained)
        if fold.is_well_conditioned:
            return shared, own, ()

        size = len(self._base)
        diagonals, inverse_diagonals = np.empty((2, len(added), size + added.shape[1]))
        diagonals[:, :size], diagonals[:, size:] = factor.diagonal, diagonal
        spread = inverse * explained if added.shape[1] == 1 else inverse @ explained
        inverse_diagonals[:, :size] = factor.inverse_diagonal + np.einsum("mwb,mwb->mb", explained, spread)
        inverse_diagonals[:, size:] = inverse.diagonal(axis1=1, axis2=2)
        return shared, own, self._doubtful(diagonals, inverse_diagonals)

    def _zeroed(self, centre: Fit, positions: np.ndarray) -> tuple[np.ndarray, Doubtful]:
        """Forces the coefficients at `positions` to zero, and lets the others follow."""
        couplings = centre.couplings(positions)
        corner = np.take_along_axis(couplings, positions[:, None], axis=2)
        forces, inverse = _solve_stack(corner, centre.coefficients[positions])
        shared = centre.coefficients - np.einsum("mw,mwb->mb", forces, couplings)
        # Removing features never worsens a tall system. A wide one's inverse grows by at most the corner's.
        if isinstance(centre, TallFit) or self._fold.is_well_conditioned:
            return shared, ()
        growth = np.abs(inverse).sum(axis=(1, 2))
        return shared, self._doubtful(centre.factor.diagonal, growth[:, None] * centre.factor.inverse_diagonal)

    def _systems(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The diagonals and the matrices of the normal equations on each row of features."""
        fold, (n_models, width) = self._fold, features.shape
        diagonal = fold.squares[features] + fold.model.alpha
        if width == 1:
            return diagonal, diagonal[:, None].copy()
        systems = fold.products(features, features)
        systems.reshape(n_models, -1)[:, :: width + 1] = diagonal
        return diagonal, systems

    def _doubtful(self, diagonals: np.ndarray, inverse_diagonals: np.ndarray) -> Doubtful:
        return (~is_trusted(self._fold.model, diagonals, inverse_diagonals)).nonzero()[0]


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
