"""Turn values into bins as each library does. Bin 0 is for gaps, and a value at an edge falls in the bin below it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewer.engine.boosting.arrays.settings import BoostingSettings
from fewer.engine.compiling.compiler import kernel, unsigned

Floats = NDArray[np.float64]

MOST_BINS = 2**13
"""With the gaps' bin. A bin and one of eight lanes share 16 bits."""

_ZERO = float(np.float32(1e-35))  # LightGBM's bin for zero reaches so far to each side
_EXTREMES = 16
_CLOSEST = 1e-7  # scikit-learn's exact trees do not cut between closer values


def find_edges(values: Floats, weights: Floats | None, settings: BoostingSettings) -> Floats:
    present = ~np.isnan(values)
    if weights is None or settings.habits.bins in ("greedy", "fine"):
        distinct, counts = np.unique(values[present], return_counts=True)
    else:
        present &= weights > 0
        distinct, places = np.unique(values[present], return_inverse=True)
        counts = np.bincount(places, weights[present])
    if len(distinct) < 2:
        return np.empty(0)
    counts, most = counts.astype(float), settings.max_bins
    match settings.habits.bins:
        case "greedy":
            return _around_zero(distinct, counts, most - (not present.all()), settings.least_bin_rows)
        case "sketch":
            return np.nextafter(_sketched(distinct, counts, most), -np.inf)
        case "percentiles":
            return (
                _between(distinct[:-1], distinct[1:]) if len(distinct) <= most else _percentiles(distinct, counts, most)
            )
        case "fine":
            return _fine(distinct, counts, most)


def _fine(distinct: Floats, counts: Floats, most: int) -> Floats:
    """For exact trees. They often cut off a few extreme rows, so those keep a bin each."""
    ends = np.flatnonzero(np.diff(distinct) > _CLOSEST)
    if len(ends) >= most:
        ranks = np.cumsum(counts)[ends]
        places = np.searchsorted(ranks, np.linspace(0, ranks[-1], most - 2 * _EXTREMES, endpoint=False))
        ends = np.unique(ends[np.r_[:_EXTREMES, places, -_EXTREMES:0]])
    return _between(distinct[ends], distinct[ends + 1])


def _between(lower: Floats, upper: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        middles = lower / 2 + upper / 2
    return np.where(middles < upper, middles, np.minimum(np.nextafter(upper, -np.inf), np.finfo(float).max))


def _percentiles(distinct: Floats, counts: Floats, most: int) -> Floats:
    ranks = np.cumsum(counts)
    wanted = np.linspace(0, 100, most + 1)[1:-1] / 100 * ranks[-1]
    lower, upper = (distinct[np.searchsorted(ranks[:-1], wanted, side)] for side in ("left", "right"))
    return np.unique(np.where(lower == upper, lower, _between(lower, upper)))


def _sketched(distinct: Floats, counts: Floats, most: int) -> Floats:
    """The values that begin XGBoost's bins, were its sketch to lose nothing."""
    if len(distinct) <= most + 1:
        return distinct[1:most]
    ranks = np.cumsum(counts)
    wanted = ranks[0] + np.arange(1, most) * (ranks[-2] - ranks[0]) / most
    return distinct[np.unique(np.searchsorted(ranks, wanted, "right"))]


def _around_zero(distinct: Floats, counts: Floats, most: int, least_rows: int) -> Floats:
    """LightGBM gives zero a bin, and shares the others between the signs by their rows."""
    below, above = np.searchsorted(distinct, [-_ZERO, _ZERO], "right")
    edges = []
    if below and most > 1:
        share = counts[:below].sum() / (counts[:below].sum() + counts[above:].sum())
        edges += [*_greedy(distinct[:below], counts[:below], max(1, int(share * (most - 1))), least_rows), -_ZERO]
    if above < len(distinct) and (left := most - 1 - len(edges)) > 0:
        edges += [_ZERO, *_greedy(distinct[above:], counts[above:], left, least_rows)]
    return np.array(edges, float)


def _greedy(distinct: Floats, counts: Floats, most: int, least_rows: int) -> Floats:
    is_end = np.zeros(len(distinct), np.bool_)
    _mark_ends(counts, counts.sum(), most, least_rows, is_end)
    ends = np.flatnonzero(is_end)
    return np.nextafter(_between(distinct[ends], distinct[ends + 1]), np.inf)


@kernel
def _mark_ends(counts: Floats, rows: float, most: int, least_rows: int, is_end: NDArray[np.bool_]) -> None:
    """Close a bin when it has its share of the rows that are left. A common value gets a bin to itself."""
    is_crowded, common, share = len(counts) > most, np.inf, float(least_rows)
    bins = most = max(1, min(most, int(rows) // least_rows)) if is_crowded else most
    if is_crowded:
        common = rows / most
        for count in counts:
            if count >= common:
                bins, rows = bins - 1, rows - count
        share = rows / bins
    held, closed = 0.0, 0
    for at in range(len(counts) - 1):
        is_common = counts[at] >= common
        held += counts[at]
        rows -= 0.0 if is_common else counts[at]
        if closed < most - 1 and (is_common or held >= share or (counts[at + 1] >= common and held >= share / 2)):
            is_end[at], held, closed = True, 0.0, closed + 1
            if is_crowded and not is_common:
                bins -= 1
                share = rows / bins


def bin_values(values: Floats, edges: Floats) -> NDArray[np.uint16]:
    padded = np.full(1 << len(edges).bit_length(), np.inf)
    padded[: len(edges)] = edges
    bins = np.empty(len(values), np.uint16)
    _search(values, padded, bins)
    return bins


@kernel
def _search(values: Floats, edges: Floats, bins: Any) -> None:
    """Halving, with one step for many rows at a time, since a row's own steps must wait for each other."""
    for first in range(0, len(values), 512):
        last, step = unsigned(min(first + 512, len(values))), unsigned(len(edges) // 2)
        for row in range(unsigned(first), last):
            bins[row] = 0
        while step:
            for row in range(unsigned(first), last):
                bins[row] += step * unsigned(edges[bins[row] + step - unsigned(1)] < values[row])
            step >>= unsigned(1)
        for row in range(unsigned(first), last):
            bins[row] += values[row] == values[row]


def bin_levels(codes: Floats, learnt: Floats, settings: BoostingSettings) -> NDArray[np.uint16]:
    """Categories are whole numbers from 0. One that has no bin counts as a gap."""
    levels, counts = np.unique(learnt[learnt >= 0], return_counts=True)
    if settings.habits.bins == "greedy":
        # LightGBM numbers levels from the commonest, and leaves out rare ones once 99% of the rows have a bin.
        order = np.argsort(-counts, kind="stable")
        places, counts = np.arange(len(order)), counts[order]
        has_room = places + 1 < min(len(order) + (counts.sum() < len(learnt)), settings.max_bins)
        is_needed = np.cumsum(counts) - counts < int(counts.sum() * 0.99 + 0.5)
        levels = levels[order][(has_room | is_needed) & ((counts >= settings.least_bin_rows) | (places < 2))]
    if not len(levels):
        return np.zeros(len(codes), np.uint16)
    levels = np.arange(levels[-1] + 1) if settings.habits.bins == "sketch" else levels
    order = np.argsort(levels)
    found = order[np.minimum(np.searchsorted(levels, codes, sorter=order), len(levels) - 1)]
    return np.where(levels[found] == codes, found + 1, 0).astype(np.uint16)
