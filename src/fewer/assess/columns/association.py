"""How much two columns tell about each other, on one scale for numbers and categories.

Each column becomes a set of orthonormal directions over the rows: one for a number (its ranks), and one fewer than its
levels for a category. The squared overlap of two such sets, per direction of the smaller, is the square of Spearman's
correlation, of the correlation ratio or of Cramér's V, as the kinds have it. What chance alone gives is subtracted.
"""

import numpy as np
from scipy.stats import rankdata

from fewer.assess.findings import Substitute
from fewer.assess.sample import Sample

MAX_LEVELS = 32
RARE = 5
"""Levels with fewer rows are pooled."""
SUBSTITUTES = 3
CLOSE = 0.6


def association(sample: Sample, chosen: np.ndarray) -> np.ndarray:
    """[chosen unit, any unit], from 0 to 1."""
    parts = [_directions(sample, unit) for unit in chosen.tolist()]
    ours = np.hstack([directions for directions, _ in parts])
    starts = np.cumsum([0, *(directions.shape[1] for directions, _ in parts[:-1])])
    overlap, freedom = np.zeros((len(chosen), len(sample.is_category))), np.ones(len(sample.is_category))
    for block in sample.blocks(~sample.is_category):
        overlap[:, block] = np.add.reduceat((ours.T @ _ranks(sample.values[:, block])) ** 2, starts)
    for unit in np.flatnonzero(sample.is_category).tolist():
        theirs, freedom[unit] = _directions(sample, unit)
        overlap[:, unit] = np.add.reduceat(((ours.T @ theirs) ** 2).sum(axis=1), starts)
    chance = np.outer(freedom[chosen], freedom) / max(1, len(sample.rows) - 1)
    most = np.minimum.outer(freedom[chosen], freedom)
    strength = np.sqrt(np.clip((overlap - chance) / np.maximum(most - chance, 1e-9), 0, 1))
    strength[np.arange(len(chosen)), chosen] = 1
    return strength


def least_notable(sample: Sample) -> float:
    """The weakest association worth naming: close, and above the best that so many columns reach by chance."""
    rows, width = sample.values.shape
    return max(CLOSE, float(np.tanh(np.sqrt(2 * np.log(20 * width) / max(1, rows - 3)))))


def nearest(strengths: np.ndarray, units: np.ndarray, names: list[str], least: float) -> list[Substitute]:
    """The closest few of `units`, given each one's association with some column."""
    close = np.flatnonzero(strengths >= least)
    best = close[np.argsort(-strengths[close], kind="stable")[:SUBSTITUTES]]
    return [Substitute(names[units[each]], round(float(strengths[each]), 4)) for each in best]


def _directions(sample: Sample, unit: int) -> tuple[np.ndarray, int]:
    """A matrix Z for which ZZ' projects on the unit's directions, and how many those are."""
    values = sample.values[:, unit]
    if not sample.is_category[unit]:
        return _ranks(values[:, None]), 1
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    by_frequency = np.argsort(np.argsort(-counts, kind="stable"))
    # Two levels of a few rows each can coincide by luck, so rare ones are pooled, with the commonest if still rare.
    common = min(MAX_LEVELS - 1, np.count_nonzero(counts >= RARE))
    pool = common if counts[by_frequency >= common].sum() >= RARE else 0
    codes = np.where(by_frequency < common, by_frequency, pool)[codes]
    counts = np.bincount(codes)
    return ((codes[:, None] == np.arange(len(counts))) - counts / len(codes)) / np.sqrt(counts), len(counts) - 1


def _ranks(values: np.ndarray) -> np.ndarray:
    """Centred ranks of unit length. A gap counts as the middle rank."""
    missing = np.isnan(values)
    ranks = rankdata(np.where(missing, np.inf, values), axis=0) - ((~missing).sum(axis=0) + 1) / 2
    ranks[missing] = 0
    return ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-12)
