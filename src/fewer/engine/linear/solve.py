"""One linear model on a fold, and the same model as its features are dropped.

The normal equations are fast but square the condition number. So each solution checks itself, and one that cannot be
trusted, or in which least squares might ignore a small singular value, comes from an SVD instead.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from fewer.engine.linear.fold import LARGEST_INFLATION, LinearFold, LinearModel

FEWEST_UPDATED = 32
"""With fewer features, a new fit is as quick as an update."""

# SciPy's wrappers of these take longer to check a small matrix than to factor it.
potrf, potrs, trtri = get_lapack_funcs(("potrf", "potrs", "trtri"), dtype=np.float64)
syrk, trsm = get_blas_funcs(("syrk", "trsm"), dtype=np.float64)


def is_trusted(model: LinearModel, diagonal: np.ndarray, inverse_diagonal: np.ndarray) -> np.ndarray:
    """Whether normal equations with these diagonals (on the last axis) give what an SVD would."""
    inflation = diagonal * inverse_diagonal
    trusted = ((inflation > 0) & (inflation < LARGEST_INFLATION)).all(axis=-1)
    if model.cutoff:
        # The product of the two traces bounds the ratio of the largest eigenvalue to the smallest.
        trusted &= diagonal.sum(axis=-1) * inverse_diagonal.sum(axis=-1) * model.cutoff**2 < 1
    return np.asarray(trusted)


class Cholesky:
    """`matrix + alpha I` as `lower lower'`. The matrix is in Fortran order; its lower half is read and overwritten."""

    def __init__(self, fold: LinearFold, matrix: np.ndarray) -> None:
        self._fold = fold
        self.diagonal = matrix.diagonal() + fold.model.alpha
        matrix.flat[:: len(matrix) + 1] = self.diagonal
        self.lower, failure = potrf(matrix, lower=True, overwrite_a=True)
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

    @property
    def can_update(self) -> bool:
        return self._exists and (self._fold.is_well_conditioned or self._is_trusted)

    @property
    def can_solve(self) -> bool:
        """Ridge is solved from any factor that exists, as it is in scikit-learn."""
        return self._exists and (self._fold.model.alpha > 0 or self._is_trusted)

    @cached_property
    def _is_trusted(self) -> bool:
        return bool(is_trusted(self._fold.model, self.diagonal, self.inverse_diagonal))

    def solve(self, right: np.ndarray) -> np.ndarray:
        return potrs(self.lower, right, lower=True)[0]


class Fit(ABC):
    """A model's coefficients, and the factor that they came from."""

    factor: Cholesky
    coefficients: np.ndarray
    _dropped: np.ndarray | None = None
    """After drops, the couplings are the first ones less `_dropped' _dropped`. Only a few rows are ever needed."""

    @abstractmethod
    def couplings(self, positions: np.ndarray) -> np.ndarray:
        """How all coefficients move when one of these is forced to: rows of the inverse of the features' system."""

    @abstractmethod
    def drop(self, positions: np.ndarray) -> bool:
        """Updates the fit, or says that a new one is better. Dropped features keep their places."""

    def _force_to_zero(self, positions: np.ndarray) -> bool:
        rows = self.couplings(positions)
        if self._dropped is not None:
            rows -= self._dropped[:, positions].T @ self._dropped
        corner, failure = potrf(rows[:, positions], lower=True)
        if failure:
            return False
        self.coefficients -= potrs(corner, self.coefficients[positions], lower=True)[0] @ rows
        rows = trtri(corner, lower=True)[0] @ rows
        self._dropped = rows if self._dropped is None else np.concatenate([self._dropped, rows])
        return True


class TallFit(Fit):
    """A fit on fewer features than rows, by the features' Gram matrix."""

    def __init__(self, fold: LinearFold, features: np.ndarray) -> None:
        self.factor = Cholesky(fold, fold.products(features, features).T)
        solvable = self.factor.can_solve
        self.coefficients = self.factor.solve(fold.moments[features]) if solvable else _by_svd(fold, features)

    def couplings(self, positions: np.ndarray) -> np.ndarray:
        return self.factor.inverse[positions]

    def drop(self, positions: np.ndarray) -> bool:
        size = len(self.coefficients)
        pays = size >= max(FEWEST_UPDATED, 16 * len(positions))
        return pays and self.factor.can_update and self._force_to_zero(positions)


class WideFit(Fit):
    """A fit on at least as many features as rows, by the rows' Gram matrix, which is called the kernel."""

    def __init__(self, fold: LinearFold, features: np.ndarray) -> None:
        self._fold, self._design = fold, fold.design(features)
        self._kernel = syrk(1.0, self._design.T, lower=True)
        self._first_trace = self._kernel.trace()
        if fold.model.intercept:
            # Centring leaves the kernel singular along the weights. The target has no part there, so fill the gap.
            roots = fold.root_weights
            self._add_to_kernel(self._first_trace / fold.n_rows / (roots @ roots), roots[None])
        if not self._solve():
            self.coefficients = _by_svd(fold, features)

    def couplings(self, positions: np.ndarray) -> np.ndarray:
        """Scaled by alpha, which cancels. By Woodbury's identity they are rows of `I - D (D'D + alpha I)^-1 D'`."""
        flat = positions.ravel()
        rows = -self.factor.solve(self._design[flat].T).T @ self._design.T
        rows[np.arange(len(flat)), flat] += 1
        return rows.reshape(*positions.shape, -1)

    def drop(self, positions: np.ndarray) -> bool:
        fold = self._fold
        if fold.is_well_conditioned and len(positions) * len(self._design) * 16 < fold.n_rows**2:
            return self._force_to_zero(positions)
        if self._dropped is not None:
            return False
        self._add_to_kernel(-1.0, self._design[positions])
        self._design[positions] = 0
        # Once most of the kernel has been subtracted, what is left has lost digits.
        return 4 * self._kernel.trace() > self._first_trace and self._solve()

    def _add_to_kernel(self, weight: float, features: np.ndarray) -> None:
        self._kernel = syrk(weight, features.T, beta=1.0, c=self._kernel, lower=True, overwrite_c=True)

    def _solve(self) -> bool:
        self.factor = Cholesky(self._fold, self._kernel.copy(order="F"))
        if self.factor.can_solve:
            self.coefficients = self._design @ self.factor.solve(self._fold.target)
        return self.factor.can_solve


def fit(fold: LinearFold, features: np.ndarray) -> Fit:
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
        size, first_size = len(self.features), len(self._fit.coefficients)
        is_stale = 2 * size < first_size or size < self._fold.n_rows <= first_size
        if is_stale or not self._fit.drop(dropped):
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
