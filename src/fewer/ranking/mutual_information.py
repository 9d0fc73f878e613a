"""Mutual information with the target in nats, between equal-frequency bins, less what chance alone would give."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from fewer.data.problem import Problem
from fewer.data.units import Subset
from fewer.ranking.training_rows import TrainingRows

MOST_BINS = 16
EDGE_ROWS = 20_000
"""Enough rows to place the edges of the bins."""
CELLS_AT_ONCE = 2**22

Shape = tuple[int, int, int]
"""Of a table of counts: columns, bins, classes."""


def mutual_information(problem: Problem, rows: np.ndarray, pool: Subset) -> np.ndarray:
    training = TrainingRows(problem, rows)
    target, weights = training.target.numbers, training.weights
    target = target if training.target.n_classes else _bin_numbers(target[:, None])[:, 0].astype(np.intp)
    return training.per_unit(
        pool,
        lambda block: _of_numbers(block, target, weights),
        lambda codes: _information(_count(0, codes, target, weights, (1, codes.max() + 1, target.max() + 1)))[0],
    )


def _of_numbers(block: Any, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each column of a dense or CSC block. Gaps, and a sparse block's zeros, have a bin of their own."""
    n_bins, n_classes = _n_bins(len(target)) + 1, int(target.max()) + 1
    width = max(1, CELLS_AT_ONCE // (n_bins * n_classes))
    count = _count_sparse if sparse.issparse(block) else _count_dense
    parts = (block[:, first : first + width] for first in range(0, block.shape[1], width))
    return np.concatenate(
        [_information(count(part, target, weights, (part.shape[1], n_bins, n_classes))) for part in parts]
    )


def _bin_numbers(block: np.ndarray) -> np.ndarray:
    """Each cell's bin within its column."""
    n_bins = _n_bins(len(block))
    ordered = np.sort(block[:: 1 + len(block) // EDGE_ROWS], axis=0)
    present, columns = np.count_nonzero(~np.isnan(ordered), axis=0), np.arange(block.shape[1])
    bins = _bins(block, (ordered[present * edge // n_bins, columns] for edge in range(1, n_bins)))
    bins[np.isnan(block)] = n_bins
    return bins


def _n_bins(n_rows: int) -> int:
    return int(np.clip(round(n_rows ** (1 / 3)), 2, MOST_BINS))


def _bins(values: np.ndarray, edges: Iterable[np.ndarray]) -> np.ndarray:
    # A value that equals several edges takes the middle one, so a common value does not swallow its rare neighbours.
    passed = np.ones_like(values, np.uint8)
    for edge in edges:
        passed += values > edge
        passed += values >= edge
    return passed // 2


def _count_dense(block: np.ndarray, target: np.ndarray, weights: np.ndarray, shape: Shape) -> np.ndarray:
    return _count(np.arange(block.shape[1])[:, None], _bin_numbers(np.asfortranarray(block)).T, target, weights, shape)


def _count_sparse(block: Any, target: np.ndarray, weights: np.ndarray, shape: Shape) -> np.ndarray:
    n_bins, stored = _n_bins(len(target)), np.diff(block.indptr).astype(np.intp)
    columns = np.repeat(np.arange(block.shape[1]), stored)
    ordered = block.data[np.lexsort((block.data, columns))]
    edges = (ordered[(block.indptr[:-1] + stored * edge // n_bins)[columns]] for edge in range(1, n_bins))
    counts = _count(columns, _bins(block.data, edges), target[block.indices], weights[block.indices], shape)
    absent = np.bincount(target, weights) - counts.sum(axis=1)
    counts[:, n_bins] = np.where(absent > 1e-9 * weights.sum(), absent, 0)
    return counts


def _count(columns: Any, bins: np.ndarray, target: np.ndarray, weights: np.ndarray, shape: Shape) -> np.ndarray:
    cells = (columns * shape[1] + bins.astype(np.intp)) * shape[2] + target
    counts = np.bincount(cells.ravel(), np.broadcast_to(weights, cells.shape).ravel(), np.prod(shape))
    return counts.reshape(shape).astype(float)


def _information(counts: np.ndarray) -> np.ndarray:
    by_bin, by_class, n_rows = counts.sum(axis=2), counts.sum(axis=1), counts[0].sum()
    joint = xlogy(counts, counts).sum(axis=(1, 2)) + xlogy(n_rows, n_rows)
    observed = joint - xlogy(by_bin, by_bin).sum(axis=1) - xlogy(by_class, by_class).sum(axis=1)
    # Without this, a column of many-valued noise would beat a weak yes/no signal.
    by_chance = (np.count_nonzero(by_bin, axis=1) - 1) * (np.count_nonzero(by_class, axis=1) - 1) / 2
    return (observed - by_chance) / n_rows
