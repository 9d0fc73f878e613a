"""One linear model on a fold, and the same model as its features are dropped.

The normal equations are fast but square the condition number. So each solution checks itself, and one that cannot be
trusted, or in which least squares might ignore a small singular value, comes from an SVD instead.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from fewer.engine.linear.fold import LinearFold, LinearModel

# A variance inflation of 1e7 costs about seven of the sixteen digits.
LARGEST_INFLATION = 1e7

# SciPy's wrappers of these take longer to check a small matrix than to factor it.
potrf, potrs, trtri = get_lapack_funcs(("potrf", "potrs", "trtri"), dtype=np.float64)
ger, trsm = get_blas_funcs(("ger", "trsm"), dtype=np.float64)


def is_trusted(model: LinearModel, diagonal: np.ndarray, inverse_diagonal: np.ndarray) -> np.ndarray:
    """Whether normal equations with these diagonals (on the last axis) give what an SVD would."""
    inflation = diagonal * inverse_diagonal
    trusted = ((inflation > 0) & (inflation < LARGEST_INFLATION)).all(axis=-1)
    if model.cutoff:
        # The product of the two traces bounds the ratio of the largest eigenvalue to the smallest.
        trusted &= diagonal.sum(axis=-1) * inverse_diagonal.sum(axis=-1) * model.cutoff**2 < 1
    return np.asarray(trusted)


class Cholesky:
    """`matrix + alpha I` as `lower lower'`. The matrix is overwritten."""

    def __init__(self, model: LinearModel, matrix: np.ndarray) -> None:
        self._model = model
        self.diagonal = matrix.diagonal() + model.alpha
        matrix.flat[:: len(matrix) + 1] = self.diagonal
        self.lower, failure = potrf(matrix.T, lower=True, overwrite_a=True)
        self._exists = not failure

    @cached_property
    def lower_inverse(self) -> np.ndarray:
        return trtri(self.lower, lower=True)[0]

    @cached_property
    def inverse_diagonal(self) -> np.ndarray:
        return np.vecdot(self.lower_inverse.T, self.lower_inverse.T)

    @cached_property
    def inverse(self) -> np.ndarray:
        return self.lower_inverse.T @ self.lower_inverse

    @cached_property
    def can_update(self) -> bool:
        return self._exists and bool(is_trusted(self._model, self.diagonal, self.inverse_diagonal))

    @property
    def can_solve(self) -> bool:
        """Ridge is solved from any factor that exists, as it is in scikit-learn."""
        return self._exists and (self._model.alpha > 0 or self.can_update)

    def solve(self, right: np.ndarray) -> np.ndarray:
        return potrs(self.lower, right, lower=True)[0]


class TallFit:
    """A fit on no more features than rows, by the features' Gram matrix."""

    def __init__(self, fold: LinearFold, features: np.ndarray) -> None:
        self.factor = Cholesky(fold.model, fold.products(features, features))
        solvable = self.factor.can_solve
        self.coefficients = self.factor.solve(fold.moments[features]) if solvable else _by_svd(fold, features)

    def drop(self, positions: np.ndarray) -> bool:
        """Updates the fit, or says that a new one is better."""
        if 8 * len(positions) > len(self.coefficients) or not self.factor.can_update:
            return False
        inverse = self.factor.inverse
        for position in positions:
            column = inverse[position].copy()
            self.coefficients -= column * (self.coefficients[position] / column[position])
            ger(-1 / column[position], column, column, a=inverse.T, overwrite_a=True)
        return True


class WideFit:
    """A fit on more features than rows, by the rows' Gram matrix."""

    def __init__(self, fold: LinearFold, features: np.ndarray) -> None:
        self._fold, self._design = fold, fold.design(features)
        self._kernel = self._design.T @ self._design
        self._first_trace = self._kernel.trace()
        if fold.model.intercept:
            # Centring leaves the kernel singular along the weights. The target has no part there, so fill the gap.
            direction = fold.root_weights / np.linalg.norm(fold.root_weights)
            self._kernel += np.outer(direction, direction) * (self._first_trace / fold.n_rows)
        if not self._solve():
            self.coefficients = _by_svd(fold, features)

    def drop(self, positions: np.ndarray) -> bool:
        """Updates the fit, or says that a new one is better."""
        dropped = self._design[positions]
        self._kernel -= dropped.T @ dropped
        # Once most of the kernel has been subtracted, what is left has lost digits.
        return 2 * self._kernel.trace() > self._first_trace and self._solve()

    def _solve(self) -> bool:
        factor = Cholesky(self._fold.model, self._kernel.copy())
        if factor.can_solve:
            self.coefficients = self._design @ factor.solve(self._fold.target)
        return factor.can_solve


def fit(fold: LinearFold, features: np.ndarray) -> TallFit | WideFit:
    return TallFit(fold, features) if len(features) < fold.n_rows else WideFit(fold, features)


class ShrinkingFit:
    """The model on `features`, kept current while they are dropped."""

    def __init__(self, fold: LinearFold, features: np.ndarray) -> None:
        self._fold = fold
        self._refit(features)

    @property
    def coefficients(self) -> np.ndarray:
        return self._fit.coefficients[self._positions]

    def keep(self, kept: np.ndarray) -> None:
        """Drops the features that are False in this mask over `features`."""
        dropped, self._positions = self._positions[~kept], self._positions[kept]
        self.features = self.features[kept]
        # Starting afresh now and then keeps the matrices small and sheds the rounding of the updates.
        if 4 * len(self.features) < 3 * len(self._fit.coefficients) or not self._fit.drop(dropped):
            self._refit(self.features)

    def _refit(self, features: np.ndarray) -> None:
        self.features, self._positions = features, np.arange(len(features))
        self._fit = fit(self._fold, features)


def _by_svd(fold: LinearFold, features: np.ndarray) -> np.ndarray:
    """The solution of least norm."""
    system, target = fold.compressed(features)
    if not fold.model.alpha:
        return np.linalg.lstsq(system, target, rcond=fold.model.cutoff)[0]
    left, singular, right = np.linalg.svd(system, full_matrices=False)
    return (target @ left * singular / (singular**2 + fold.model.alpha)) @ right
