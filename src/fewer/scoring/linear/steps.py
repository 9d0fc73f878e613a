"""Sorts a batch of subsets into the steps that the linear engine takes at once."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from fewer.engine.linear.neighbourhood import Fits, Neighbourhood
from fewer.scoring.units import Subset

CELLS_PER_STEP = 1 << 18


class Layout:
    """Which features belong to which unit."""

    def __init__(self, unit_of_feature: np.ndarray) -> None:
        self.unit_of_feature = unit_of_feature
        self._widths = np.bincount(unit_of_feature)
        self._by_unit = np.argsort(unit_of_feature, kind="stable")
        self._ends = self._widths.cumsum()

    def mask(self, subset: Subset) -> np.ndarray:
        """For each feature, whether the subset has it."""
        chosen = np.zeros(len(self._widths), bool)
        chosen[np.fromiter(subset, np.intp, len(subset))] = True
        return chosen[self.unit_of_feature]

    def by_width(self, subsets: Sequence[Subset]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each number of features, the positions of the subsets with that many and their features, one row each."""
        sizes = np.fromiter(map(len, subsets), np.intp, len(subsets))
        units = np.fromiter(chain.from_iterable(subsets), np.intp)
        widths = self._widths[units]
        ends = widths.cumsum()
        features = self._by_unit[np.arange(ends[-1]) + (self._ends[units] - ends).repeat(widths)]
        ends = ends[sizes.cumsum() - 1]
        counts = np.diff(ends, prepend=0)
        for count in set(counts.tolist()):
            rows = (counts == count).nonzero()[0]
            yield rows, features[ends[rows, None] + np.arange(-count, 0)]


class LinearStep(NamedTuple):
    rows: np.ndarray
    """Positions in the batch."""
    changes: np.ndarray
    """For each of them, the features to add, or the positions in the base to remove."""
    adds: bool

    def take(self, around: Neighbourhood) -> Fits:
        return around.adding(self.changes) if self.adds else around.removing(self.changes)


def plan_steps(
    layout: Layout, subsets: Sequence[Subset], near: Subset, n_test_rows: int
) -> Iterator[tuple[np.ndarray, list[LinearStep]]]:
    """Yield bases with their steps: from `near` to its supersets and subsets, and from nothing to the rest."""
    larger, smaller, unrelated = {}, {}, {}
    for row, subset in enumerate(subsets):
        if near and subset > near:
            larger[row] = subset - near
        elif subset < near and 2 * len(subset) >= len(near):
            smaller[row] = near - subset
        elif subset:
            unrelated[row] = subset

    def steps(changed: dict[int, Subset], base: np.ndarray, adds: bool) -> Iterator[LinearStep]:
        rows = np.fromiter(changed, np.intp, len(changed))
        for group, features in layout.by_width(list(changed.values())) if changed else ():
            changes, width = features if adds else base.searchsorted(features), features.shape[1]
            stride = max(1, CELLS_PER_STEP // (n_test_rows + width * (width + len(base))))
            for first in range(0, len(group), stride):
                yield LinearStep(rows[group[first : first + stride]], changes[first : first + stride], adds)

    if larger or smaller:
        base = layout.mask(near).nonzero()[0]
        yield base, [*steps(larger, base, adds=True), *steps(smaller, base, adds=False)]
    if unrelated:
        base = np.empty(0, np.intp)
        yield base, list(steps(unrelated, base, adds=True))
