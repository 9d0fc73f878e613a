"""Sorts a batch of subsets into the steps that the linear engine takes at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fewer.data.units import Subset
from fewer.engine.linear.neighbourhood import WIDEST_CHANGE, Fits, Neighbourhood
from fewer.models.linear.layout import FeatureLayout

CELLS_PER_STEP = 1 << 18
FEWEST_STACKED, SMALL_FIT = 3, 40
"""A step has the overhead of this many separate fits, each on up to about this many features."""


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
