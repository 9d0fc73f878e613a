"""Groups of points that lie unusually close together, in time that grows as n log n."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist, squareform

from fewer.assess.splits.groupings import OUTSIZE, linked

SMALLEST_CELL, DISTANCES = 256, 2**20
"""Every distance is taken within a cell of points. A small table can afford larger cells."""
NEIGHBOURS = 5
PASSES = 3
"""Relatives that one way of cutting the points into cells has parted meet in another."""
HALVINGS = 8


class Crowding(NamedTuple):
    """Each share is of the points, less that share by chance."""

    excess: float
    """The share with a neighbour within the radius, which is where this is greatest."""
    radius: float
    set_apart: float
    """The share whose first few neighbours are many times nearer than the next."""


class Links(NamedTuple):
    """From each point to its nearest neighbours, nearest first, as [point, neighbour]."""

    points: np.ndarray
    neighbours: np.ndarray
    lengths: np.ndarray


def crowding(points: np.ndarray, by_chance: np.ndarray, rng: np.random.Generator) -> Crowding:
    lengths = [np.concatenate([links.lengths for links in _links(each, rng)]) for each in (points, by_chance)]
    real, drawn = (np.sort(each[:, 0]) for each in lengths)
    excess = (np.searchsorted(real, real, side="right") - np.searchsorted(drawn, real, side="right")) / len(points)
    apart, apart_by_chance = ((each[:, 1:] > OUTSIZE * each[:, :-1]).any(axis=1).mean() for each in lengths)
    return Crowding(float(excess.max()), float(real[excess.argmax()]), float(apart - apart_by_chance))


def near_groups(points: np.ndarray, radius: float, fewest: int, rng: np.random.Generator) -> np.ndarray:
    """Chains of neighbours. They reach up to twice the radius, but none may hold over 1 in `fewest` of the points."""
    found = []
    for _ in range(PASSES if len(points) ** 2 > DISTANCES else 1):
        for links in _links(points, rng):
            point, place = np.nonzero(links.lengths <= 2 * radius)
            found.append((links.points[point], links.neighbours[point, place], links.lengths[point, place]))
    one, other, lengths = map(np.concatenate, zip(*found, strict=True))
    best, reach, step = np.arange(len(points)), 2 * radius, radius
    for _ in range(HALVINGS):
        codes = linked(len(points), one[short := lengths <= reach], other[short])
        if np.bincount(codes).max() > len(points) / fewest:
            reach -= step
        elif short.all():
            return codes
        else:
            best, reach = codes, reach + step
        step /= 2
    return best


def _links(points: np.ndarray, rng: np.random.Generator) -> Iterator[Links]:
    """Cell by cell. The points are halved in random directions until few are left."""
    pending, points = [np.arange(len(points), dtype=np.int32)], np.ascontiguousarray(points)
    while pending:
        part = points[rows := pending.pop()]
        if len(rows) > max(SMALLEST_CELL, DISTANCES // len(points)):
            order = np.argsort(part @ rng.standard_normal(part.shape[1]), kind="stable")
            pending += np.split(rows[order], [len(rows) // 2])
            continue
        distances = squareform(pdist(part).astype(np.float32))
        np.fill_diagonal(distances, np.inf)
        nearest, lengths, each = [], [], np.arange(len(rows))
        # For so few, this is quicker than a partial sort, and it breaks ties alike on every processor.
        for _ in range(NEIGHBOURS):
            nearest.append(column := distances.argmin(axis=1))
            lengths.append(distances[each, column])
            distances[each, column] = np.inf
        yield Links(rows, rows[np.column_stack(nearest)], np.column_stack(lengths))
