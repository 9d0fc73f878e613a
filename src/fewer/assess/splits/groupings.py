"""Sums over a grouping: a code from 0 for each row, which only its relatives share."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

MANY = 16
"""Fewer groups than this are kinds of row, which new rows will share. More may be individuals."""
MOST, NEARLY_ALL = 0.5, 0.9
OUTSIZE = 5
"""A group this many times as large as another is of a different sort."""
COMMONEST_CLASSES = 10


def renumbered(codes: np.ndarray) -> np.ndarray:
    return np.unique(codes, return_inverse=True)[1]


def numbered_by_first_row(hashes: np.ndarray) -> np.ndarray:
    """A hash differs between versions of polars, and the folds must not."""
    _, first, codes = np.unique(hashes, return_index=True, return_inverse=True)
    return renumbered(first)[codes]


def combined(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The groups of rows that are together in both groupings."""
    return renumbered(one.astype(np.int64) * (int(other.max()) + 1) + other)


def linked(count: int, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The groups among `count` items, if each of `one` is related to its counterpart in `other`."""
    return connected_components(coo_array((np.ones(len(one), bool), (one, other)), (count, count)), directed=False)[1]


def merged(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smallest groups that cut neither grouping."""
    offset = int(one.max()) + 1
    return renumbered(linked(offset + int(other.max()) + 1, one, offset + other)[one])


def effective_count(codes: np.ndarray) -> float:
    """The number of equal groups in which two rows would meet as often."""
    return float(len(codes) ** 2 / (np.bincount(codes).astype(float) ** 2).sum())


def is_same(one: np.ndarray, other: np.ndarray) -> bool:
    return bool(one.max() == other.max() == combined(one, other).max())


def without_outsize(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows that leave no group far larger than is usual. A few such groups, often just common values, would decide."""
    sizes = np.bincount(codes)
    largest = OUTSIZE * np.median(sizes[sizes > 1]) if sizes.max() > 1 else 1
    return np.flatnonzero(rng.random(len(codes)) * sizes[codes] < largest)


def as_series(target: np.ndarray) -> list[np.ndarray]:
    """Ranks as they are, and class codes as a 0 or 1 for each of the commonest classes."""
    if target.dtype.kind == "f":
        return [target]
    commonest = np.argsort(-np.bincount(target), kind="stable")[:-1][:COMMONEST_CLASSES]
    return [(target == label).astype(float) for label in commonest]


def likeness(codes: np.ndarray, target: np.ndarray, *, is_measure: bool = False) -> float:
    """The share of the target's variation that a row's relatives give away, less what chance gives.

    `target` is class codes, or ranks as floats. The groups of a measure are set against the neighbouring values and
    not against all rows: a smooth effect is no group.
    """
    sizes, total, within, neighbours = np.bincount(codes), 0.0, 0.0, 0.0
    repeats = len(codes) - len(sizes)
    if not repeats or len(sizes) == 1 or not np.ptp(target):
        return 0.0
    for values in as_series(target):
        means = np.bincount(codes, values) / sizes
        spreads = np.bincount(codes, (values - means[codes]) ** 2) / sizes
        total += values.var()
        within += spreads @ sizes / repeats
        steps = (np.diff(means) ** 2 + spreads[1:] + spreads[:-1]) / 2
        neighbours += np.average(steps, weights=np.minimum(sizes[1:], sizes[:-1]))
    # Two standard errors. Large groups make the estimate steadier, unless it rests on the steps between them.
    by_chance = 2 * np.sqrt((1 if is_measure else 2 * len(sizes) / len(codes)) / repeats)
    has_company = (sizes[codes] > 1).mean()
    return float((((neighbours if is_measure else total) - within) / total - by_chance) * has_company)
