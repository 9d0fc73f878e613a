"""Groups of points that lie unusually close together, in time that grows as n log n."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from fewer.assess.splits.groupings import MANY, linked

CELL = 256
"""Points among which every distance is taken."""
NEIGHBOURS = 5
PASSES = 3
"""Relatives that one way of cutting the points into cells has parted meet in another."""
STEP = 0.8


class Crowding(NamedTuple):
    excess: float
    """The share of points with a neighbour within the radius, less that share by chance."""
    radius: float


def crowding(points: np.ndarray, by_chance: np.ndarray, rng: np.random.Generator) -> Crowding:
    """At the radius where the excess is greatest."""
    real, drawn = (np.sort(_nearest(each, rng)) for each in (points, by_chance))
    excess = (np.searchsorted(real, real, side="right") - np.searchsorted(drawn, real, side="right")) / len(points)
    return Crowding(float(excess.max()), float(real[excess.argmax()]))


def near_groups(points: np.ndarray, radius: float, rng: np.random.Generator) -> np.ndarray:
    """Chains of neighbours. The reach starts above the radius, and shrinks until no chain runs through the table."""
    links = []
    for _ in range(PASSES if len(points) > CELL else 1):
        for rows, distances in _cells(points, rng):
            nearest = np.argpartition(distances, min(NEIGHBOURS, len(rows) - 1), axis=1)[:, :NEIGHBOURS]
            lengths = np.take_along_axis(distances, nearest, axis=1)
            one, place = np.nonzero(lengths <= 2 * radius)
            links.append((rows[one], rows[nearest[one, place]], lengths[one, place]))
    one, other, lengths = map(np.concatenate, zip(*links, strict=True))
    while np.bincount(codes := linked(len(points), one, other)).max() > max(1, len(points) / MANY):
        short = lengths < STEP * lengths.max()
        one, other, lengths = one[short], other[short], lengths[short]
    return codes


def _nearest(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.concatenate([distances.min(axis=1) for _, distances in _cells(points, rng)])


def _cells(points: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The points halved in random directions until few are left: their positions, and the distances among them."""
    pending, points = [np.arange(len(points), dtype=np.int32)], np.ascontiguousarray(points)
    while pending:
        part = points[rows := pending.pop()]
        if len(rows) > CELL:
            order = np.argpartition(part @ rng.standard_normal(part.shape[1], part.dtype), len(rows) // 2)
            pending += np.split(rows[order], [len(rows) // 2])
        else:
            distances = squareform(pdist(part))
            np.fill_diagonal(distances, np.inf)
            yield rows, distances
