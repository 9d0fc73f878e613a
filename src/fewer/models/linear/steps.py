"""Sorts a batch of subsets into the steps that the linear engine takes at once."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from fewer.data.units import Subset, ascending
from fewer.engine.linear.neighbourhood import WIDEST_CHANGE, Fits, Neighbourhood

CELLS_PER_STEP = 1 << 18
FEWEST_STACKED, SMALL_FIT = 3, 40
"""A step has the overhead of this many separate fits, each on up to about this many features."""


class FeatureLayout:
    """Which features belong to which unit."""

    def __init__(self, unit_of_feature: np.ndarray) -> None:
        self.unit_of_feature = unit_of_feature
        self._widths = np.bincount(unit_of_feature)
        self._by_unit = np.argsort(unit_of_feature, kind="stable")
        self._ends = self._widths.cumsum()

    def mask(self, units: np.ndarray) -> np.ndarray:
        """For each feature, whether it belongs to one of the units."""
        chosen = np.zeros(len(self._widths), bool)
        chosen[units] = True
        return chosen[self.unit_of_feature]

    def features(self, subset: Subset) -> np.ndarray:
        """In ascending order."""
        units = ascending(subset)
        return units if len(self._widths) == len(self.unit_of_feature) else self.mask(units).nonzero()[0]

    def by_width(self, subsets: Sequence[Subset]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each number of features, the positions of the subsets with that many and their features, one row each."""
        sizes = np.fromiter(map(len, subsets), np.intp, len(subsets))
        units = np.fromiter(chain.from_iterable(subsets), np.intp)
        widths, lasts = self._widths[units], sizes.cumsum() - 1
        ends = widths.cumsum()
        features = self._by_unit[np.arange(ends[-1]) + (self._ends[units] - ends).repeat(widths)]
        ends, counts = ends[lasts], np.add.reduceat(widths, lasts + 1 - sizes)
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


class StepPlan(NamedTuple):
    alone: dict[int, np.ndarray]
    """By position, the features of the subsets that are quickest to fit one by one."""
    stacked: list[tuple[np.ndarray, list[LinearStep]]]
    """The features of each base, and the steps from it."""


def plan_steps(layout: FeatureLayout, subsets: Sequence[Subset], near: Subset, n_test_rows: int) -> StepPlan:
    """Steps lead from `near` to its supersets and subsets, and from nothing to the rest."""
    if len(subsets) < FEWEST_STACKED:
        return StepPlan({row: layout.features(subset) for row, subset in enumerate(subsets) if subset}, [])
    plan, larger, smaller, unrelated = StepPlan({}, []), {}, {}, {}
    for row, subset in enumerate(subsets):
        if near and subset > near:
            larger[row] = subset - near
        elif subset < near and 2 * len(subset) >= len(near):
            smaller[row] = near - subset
        elif len(subset) > WIDEST_CHANGE:
            plan.alone[row] = layout.features(subset)
        elif subset:
            unrelated[row] = subset

    def steps(changed: dict[int, Subset], base: np.ndarray, adds: bool) -> Iterator[LinearStep]:
        if not changed:
            return
        rows = np.fromiter(changed, np.intp, len(changed))
        for group, features in layout.by_width(list(changed.values())):
            if len(group) < FEWEST_STACKED and len(base) <= SMALL_FIT:
                plan.alone.update((row, layout.features(subsets[row])) for row in rows[group].tolist())
                continue
            changes, width = features if adds else base.searchsorted(features), features.shape[1]
            stride = max(1, CELLS_PER_STEP // (n_test_rows + width * (width + len(base))))
            for first in range(0, len(group), stride):
                yield LinearStep(rows[group[first : first + stride]], changes[first : first + stride], adds)

    base = layout.features(near)
    if from_near := [*steps(larger, base, adds=True), *steps(smaller, base, adds=False)]:
        plan.stacked.append((base, from_near))
    if from_nothing := list(steps(unrelated, base[:0], adds=True)):
        plan.stacked.append((base[:0], from_nothing))
    return plan
