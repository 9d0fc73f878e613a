"""Filter statistics: how much each unit says about the target by itself, without fitting a model.

Columns are read a block at a time and sparse ones stay sparse. A date or a group is as good as its best part.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fewer.data.columns import Holds
from fewer.data.problem import Problem
from fewer.data.units import Subset, ascending
from fewer.errors import InputError
from fewer.ranking.information import bin_numbers, information_of_levels, information_of_numbers

MRMR_UNITS, MRMR_ROWS = 1_000, 5_000
"""mRMR compares pairs, so it reorders only this many of the most relevant units, on this many rows."""


class Target(NamedTuple):
    basis: Any
    """[direction, row]: the centred target or one indicator per class, made orthonormal and then weighted."""
    freedom: int
    codes: np.ndarray
    """Each row's class, or the bin of its value."""


def variance(problem: Problem, pool: Subset) -> np.ndarray:
    """For a text column, the summed variance of its dummies."""
    weights = _weights(problem)

    def of_levels(codes: np.ndarray) -> float:
        return 1 - np.square(np.bincount(codes, weights) / weights.sum()).sum()

    return _per_unit(problem, pool, lambda block: _centre(block, weights)[1] / weights.sum(), of_levels)


def correlation(problem: Problem, pool: Subset) -> np.ndarray:
    """Absolute Pearson correlation, the correlation ratio or Cramér's V, according to the kinds of the two sides."""
    return _association(problem, pool, lambda explained, *_: np.sqrt(explained))


def f_test(problem: Problem, pool: Subset) -> np.ndarray:
    """The test's evidence as a z-score. It orders as the p-value does, which would underflow on a tall table."""
    n_rows = _weights(problem).sum()

    def z_score(explained: np.ndarray, narrow: int, wide: int) -> np.ndarray:
        residual = max(1, n_rows - 1 - wide)
        root = np.cbrt(explained / np.maximum(1 - explained, 1e-15) * residual / wide)
        above, below = 2 / (9 * narrow * wide), 2 / (9 * narrow * residual)
        # Paulson's normal approximation. A constant column ranks below every other, whatever its freedom.
        return np.where(explained > 0, ((1 - below) * root - (1 - above)) / np.sqrt(below * root**2 + above), -40.0)

    return _association(problem, pool, z_score)


def mutual_information(problem: Problem, pool: Subset) -> np.ndarray:
    """In nats, between equal-frequency bins, less what chance alone would give."""
    target, weights = _target(problem).codes, _weights(problem)
    return _per_unit(
        problem,
        pool,
        lambda block: information_of_numbers(block, target, weights),
        lambda codes: information_of_levels(codes, target, weights),
    )


def mrmr(problem: Problem, pool: Subset) -> np.ndarray:
    """Ranks from taking, in turn, the unit with the most F-test evidence per mean correlation with those taken."""
    evidence = f_test(problem, pool)
    order = np.argsort(-evidence, kind="stable")
    shortlist = order[:MRMR_UNITS].copy()
    profiles = _profiles(problem, ascending(pool)[shortlist])
    # A correlation below the sampling noise must not make a unit look unique.
    overlap = np.maximum(np.abs(profiles @ profiles.T), profiles.shape[1] ** -0.5)
    relevance, redundancy = np.square(np.maximum(evidence[shortlist], 0)), np.full(len(shortlist), 1e-12)
    for place in range(len(shortlist)):
        taken = np.argmax(relevance / redundancy)
        order[place], relevance[taken] = shortlist[taken], -np.inf
        redundancy += overlap[taken]
    return (len(order) - np.argsort(order)).astype(float)


STATISTICS: dict[str, Callable[[Problem, Subset], np.ndarray]] = {
    "variance": variance,
    "correlation": correlation,
    "f-test": f_test,
    "mutual-information": mutual_information,
    "mrmr": mrmr,
}
"""Each gives one value per unit of the pool, in ascending order of unit. Higher is better."""


def _association(problem: Problem, pool: Subset, scale: Callable[[np.ndarray, int, int], np.ndarray]) -> np.ndarray:
    """`scale` gets the explained share of variance, and the lower and higher of the two sides' degrees of freedom."""
    target, weights = _target(problem), _weights(problem)

    def of_levels(codes: np.ndarray) -> np.ndarray:
        levels = _indicators(codes, weights)
        freedom = levels.shape[0] - 1
        # Indicators of levels and of classes both span the constant, which explains nothing.
        shared = ((levels @ target.basis.T) ** 2).sum() - sparse.issparse(target.basis) if freedom else 0.0
        narrow, wide = sorted((max(1, freedom), target.freedom))
        return scale(np.clip(shared / narrow, 0, 1), narrow, wide)

    return _per_unit(
        problem, pool, lambda block: scale(_explained(block, target.basis, weights), 1, target.freedom), of_levels
    )


def _per_unit(
    problem: Problem, pool: Subset, of_numbers: Callable[[Any], np.ndarray], of_levels: Callable[[np.ndarray], Any]
) -> np.ndarray:
    best, wanted = np.full(len(problem.units), -np.inf), problem.units.mask(pool)
    for columns, block in _number_blocks(problem, wanted):
        np.fmax.at(best, problem.units.of_column[columns], of_numbers(block))
    for column in np.flatnonzero(wanted & (problem.columns.holds == Holds.LEVELS)).tolist():
        codes = problem.features.dummies(column).positions(*problem.columns.levels(column))
        np.fmax.at(best, problem.units.of_column[column], of_levels(codes))
    return best[ascending(pool)]


def _number_blocks(problem: Problem, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, Any]]:
    """[row, feature] blocks, each with the source column of every feature."""
    table = problem.columns
    if table.is_sparse:
        block = sparse.csc_array(table.take(None, np.flatnonzero(wanted)), dtype=np.float64)
        block.sum_duplicates()
        block.data[~np.isfinite(block.data)] = 0
        block.eliminate_zeros()
        yield np.flatnonzero(wanted), block
        return
    for columns in table.blocks(wanted & (table.holds == Holds.NUMBERS)):
        yield columns, table.numbers(columns)
    for column in np.flatnonzero(wanted & np.isin(table.holds, (Holds.DATES, Holds.TIMESTAMPS))).tolist():
        parts = problem.features.of(column, np.float64)
        yield np.full(parts.shape[1], column), parts


def _centre(block: Any, weights: np.ndarray) -> tuple[Any, np.ndarray]:
    """A dense block less its means, with gaps at zero, and the sums of squares. A sparse block is left as it is."""
    if sparse.issparse(block):
        squares = weights @ block.power(2)
        spread = squares - (weights @ block) ** 2 / weights.sum()
        return block, np.where(spread > 1e-12 * squares, spread, 0)
    # Starting from the least value makes a constant column exactly zero.
    centred = block - np.fmin.reduce(block, axis=0)
    gaps = np.isnan(centred)
    centred[gaps] = 0
    centred -= weights @ centred / np.maximum(1e-12, weights @ ~gaps if gaps.any() else weights.sum())
    centred[gaps] = 0
    return centred, weights @ np.square(centred)


def _explained(block: Any, basis: Any, weights: np.ndarray) -> np.ndarray:
    """The share of each feature's variance that lies along the target."""
    centred, squares = _centre(block, weights)
    along = basis @ centred
    if sparse.issparse(block):
        along = along - np.outer(basis.sum(axis=1), weights @ block / weights.sum())
    return np.minimum(1, np.square(along).sum(axis=0) / np.where(squares > 0, squares, np.inf))


def _indicators(codes: np.ndarray, weights: np.ndarray) -> Any:
    """[code, row]: indicators that are orthonormal under the weights."""
    totals = np.bincount(codes, weights)
    return sparse.csr_array((np.where(totals, totals, np.inf)[codes] ** -0.5, (codes, np.arange(len(codes)))))


def _weights(problem: Problem) -> np.ndarray:
    """Row weights that add up to the number of equal rows that they are worth."""
    weights = np.ones(problem.columns.n_rows) if problem.weights is None else problem.weights
    return weights * (weights.sum() / np.square(weights).sum())


def _target(problem: Problem) -> Target:
    if np.ndim(problem.y) != 1:
        raise InputError("This filter needs a single target column; use Filter('variance') or another search.")
    weights = _weights(problem)
    if problem.task == "classification":
        codes = np.unique(problem.y, return_inverse=True)[1]
        return Target(sparse.csr_array(_indicators(codes, weights) * weights), max(1, codes.max()), codes)
    values = problem.y.astype(np.float64)[:, None]
    centred, squares = _centre(values, weights)
    return Target(centred.T * weights / np.sqrt(squares[0] or 1), 1, bin_numbers(values)[:, 0].astype(np.intp))


def _profiles(problem: Problem, units: np.ndarray) -> np.ndarray:
    """[unit, sampled row]: each unit's most telling feature, centred and of length one."""
    basis, n_rows = _target(problem).basis, problem.columns.n_rows
    rows = np.random.default_rng(problem.seed).choice(n_rows, min(n_rows, MRMR_ROWS), replace=False)
    profiles, basis, weights = np.empty((len(units), len(rows))), basis[:, rows], _weights(problem)[rows]
    for place, unit in enumerate(units.tolist()):
        features = problem.features.matrix(problem.units.columns([unit]), np.float64)[rows]
        centred, squares = _centre(features[:, [np.argmax(_explained(features, basis, weights))]], weights)
        profiles[place] = centred[:, 0] * np.sqrt(weights / (squares[0] or 1))
    return profiles
