"""A fit that moves from subset to subset, in the space of the features or, on a wide table, of the rows.

Features are numbered as in the design, so a subset begins with 0 if the model has an intercept.
"""

from copy import copy, deepcopy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from fewer.engine.linear.iterative.design import Design, as_matrix, correlations, make_design
from fewer.engine.linear.iterative.losses import QUADRATIC, Objective
from fewer.engine.linear.iterative.moving import Subsets, fit_each
from fewer.engine.linear.iterative.state import SOLVED, UNSOLVED, Solution, new_scratch, new_solution

potrf, trtrs = get_lapack_funcs(("potrf", "trtrs"), dtype=np.float64)
syrk = get_blas_funcs("syrk", dtype=np.float64)

JITTER = 1e-12
"""This share of the largest square is added to the rows' Gram matrix, which is singular if they are centred."""
LARGEST_SHIFT = 1e-7
"""How far that may move a margin, as a share of the targets' size."""


class Setting(NamedTuple):
    design: Design
    objective: Objective
    n_rows: int
    """Without the padding."""


def new_subsets(features: np.ndarray, starts: np.ndarray, n_outputs: int, marks: np.ndarray) -> Subsets:
    return Subsets(features, starts, np.zeros(n_outputs * len(features)), np.full(len(starts) - 1, UNSOLVED), marks)


class FeatureSpace:
    def __init__(self, setting: Setting, n_slots: int, n_blocks: int) -> None:
        self._design, self.objective = setting.design, setting.objective
        self._n_outputs, n_rows = setting.objective.targets.shape
        self.solution = new_solution(n_rows, self._n_outputs, n_slots, n_blocks)
        self._scratch = new_scratch(self.solution, setting.objective.l1 > 0)
        self._marks = np.zeros(max(len(self._design.values), len(self._design.starts)), np.int64)

    @property
    def residuals(self) -> np.ndarray:
        """[output, padded row], of the last fit."""
        return self._scratch.rows.residuals

    @cached_property
    def _nothing(self) -> Solution:
        return new_solution(len(self.objective.weights), self._n_outputs, 0, 0)

    def fit_each(self, features: np.ndarray, starts: np.ndarray, origin: Self | None, stop: np.ndarray) -> Subsets:
        """Each fit begins at `origin`, or from nothing."""
        subsets = new_subsets(features, starts, self._n_outputs, self._marks)
        start = self._nothing if origin is None else origin.solution
        fit_each(self._design, self.objective, start, self.solution, subsets, self._scratch, stop)
        return subsets

    def move_to(self, features: np.ndarray, stop: np.ndarray) -> Subsets:
        return self.fit_each(features, np.array([0, len(features)]), self, stop)


class RowSpace:
    """With an L2 penalty the coefficients are a weighted sum of the rows, so only the rows' Gram matrix matters.

    Its Cholesky factor is a square design with the same solution, and a feature changes it by one outer product.
    """

    def __init__(self, setting: Setting, n_blocks: int) -> None:
        self._setting, self._n_blocks, self._first = setting, n_blocks, int(setting.objective.constant != 0)
        self._matrix, n_rows = as_matrix(setting.design), setting.n_rows
        self._used, self._gram, self._peak = np.zeros(self._matrix.shape[0], bool), np.zeros((n_rows, n_rows)).T, 0.0
        self._row_weights = np.zeros(setting.objective.targets.shape)
        self._slots = np.arange(1 - self._first, 1 + n_rows)
        self._allowance = LARGEST_SHIFT * np.abs(setting.objective.targets).max()
        self._make_inner()

    def _make_inner(self) -> None:
        self._square = make_design(np.zeros(self._gram.shape), self._setting.objective.constant)
        self._inner = FeatureSpace(self._setting._replace(design=self._square), len(self._slots), self._n_blocks)

    def copy(self) -> Self:
        other = copy(self)
        other._gram, other._row_weights = self._gram.copy("F"), self._row_weights.copy()
        other._make_inner()
        other._inner.solution = deepcopy(self._inner.solution)
        return other

    def move_to(self, features: np.ndarray, stop: np.ndarray) -> Subsets:
        first, n_rows, solution = self._first, self._setting.n_rows, self._inner.solution
        answer = new_subsets(features, np.array([0, len(features)]), len(self._row_weights), self._slots)
        self._update_gram(features[first:])
        system, jitter = self._gram.copy("F"), JITTER * self._peak
        system.flat[:: n_rows + 1] += jitter
        lower, failure = potrf(system, lower=True, overwrite_a=True)
        if failure:
            return answer
        self._square.values[1:, :n_rows] = lower.T
        solution.coefficients[:, first:] = self._row_weights[:, :n_rows] @ lower
        if self._setting.objective.loss >= QUADRATIC:
            # These losses update their Hessian row by row, which would keep the old design's part for ever.
            solution.frozen[:], solution.blocks[:] = 0.0, 0.0
        inner = self._inner.move_to(self._slots, stop)
        found = inner.coefficients.reshape(len(self._row_weights), -1)
        self._row_weights[:, :n_rows] = trtrs(lower, found[:, first:].T, lower=True, trans=1)[0].T
        is_spoilt = inner.statuses[0] == SOLVED and not jitter * np.abs(self._row_weights).max() <= self._allowance
        answer.statuses[0] = UNSOLVED if is_spoilt else inner.statuses[0]
        correlations(self._setting.design, features, self._row_weights, answer.coefficients)
        answer.coefficients.reshape(len(found), -1)[:, :first] = found[:, :first]
        return answer

    def _update_gram(self, features: np.ndarray) -> None:
        used = np.zeros(len(self._used), bool)
        used[features] = True
        changed, self._used = (used != self._used).nonzero()[0], used
        if len(changed) < len(features):
            self._add(changed[used[changed]], 1.0)
            self._peak = max(self._peak, self._gram.diagonal().max())
            self._add(changed[~used[changed]], -1.0)
        # Once most of the matrix has been subtracted, what is left has lost digits.
        if len(changed) >= len(features) or 4 * self._gram.diagonal().max() < self._peak:
            self._gram[:] = 0
            self._add(features, 1.0)
            self._peak = self._gram.diagonal().max()

    def _add(self, features: np.ndarray, sign: float) -> None:
        if not len(features):
            return
        rows = self._matrix[features][:, : self._setting.n_rows]
        if sparse.issparse(rows):
            self._gram += sign * (rows.T @ rows).toarray()
        else:
            self._gram = syrk(sign, rows.T, beta=1.0, c=self._gram, lower=True, overwrite_c=True)
