"""Rows that are beyond doubt copies of each other. They share a fold with no trial, since that costs nothing."""

import numpy as np
import polars as pl

from fewer.assess.splits.groupings import MANY, MOST, combined, numbered_by_first_row, renumbered

BLOCKS = 32
"""Of columns. On a wider table, a block stands for one column."""
NEGLIGIBLE = 0.002
"""A smaller share of copies cannot move a score."""


def copy_groups(X: pl.DataFrame, target: np.ndarray) -> np.ndarray | None:
    """A number for each row that only its copies share, or None if there are none to speak of.

    Rows may also be equal because few columns with few values allow little else. New rows will repeat those too, so
    they stay apart, unless the whole table is repeated.
    """
    hashes = X.hash_rows().to_numpy()
    if not MANY <= 1 + np.count_nonzero(np.diff(np.sort(hashes))) < (1 - NEGLIGIBLE) * len(X):
        return None
    patterns = numbered_by_first_row(hashes)
    labelled = combined(patterns, renumbered(target))
    _, first, counts = np.unique(patterns, return_index=True, return_counts=True)
    has_one_target = np.bincount(labelled)[labelled[first]] == counts
    if (has_one_target & ~_has_near_miss(X[first]))[counts > 1].mean() > MOST:
        return patterns
    # If every count is a multiple of k, each k equal rows are one. But a design repeats each of its points alike.
    counts = np.bincount(labelled)
    times = np.gcd.reduce(counts) if np.ptp(counts) or not has_one_target.all() else 1
    return np.argsort(np.argsort(labelled, kind="stable")) // times if times > 1 else None


def _has_near_miss(distinct: pl.DataFrame) -> np.ndarray:
    """For each row, whether another differs from it in one column only. Where rows meet by chance, more nearly do."""
    blocks = np.array_split(np.arange(distinct.width), min(BLOCKS, distinct.width))
    hashes = [distinct[:, block[0] : block[-1] + 1].hash_rows(seed).to_numpy() for seed, block in enumerate(blocks)]
    whole = np.sum(hashes, axis=0)
    return np.any([pl.Series(whole - part).is_duplicated().to_numpy() for part in hashes], axis=0)
