"""Ranking by how long a unit lasts when the weakest go, size after size. This is the one loop of an elimination."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fewer.data.units import Subset, ascending
from fewer.models.answers import Step
from fewer.ranking.distinct import DistinctMerit

QUICK_TO_SORT = 100


class Descent:
    """One elimination under way, down `sizes` from the whole pool. `units` are those that are left, ascending."""

    def __init__(
        self, pool: Subset, sizes: Sequence[int], required: Subset = frozenset(), merit: DistinctMerit | None = None
    ) -> None:
        self.pool = self.units = ascending(pool)
        self.sizes, self.scores, self.error = sizes, [], ""
        self._positions, self._lifetimes, self._merit = np.arange(len(pool)), np.ones(len(pool), np.intp), merit
        self._places = np.zeros(len(pool))
        self._is_free = ~np.isin(self.units, ascending(required)) if required else None

    @property
    def lifetimes(self) -> np.ndarray:
        """For each unit of the pool, at how many of the sizes it has been present."""
        self._lifetimes[self._positions] = min(len(self.scores) + 1, len(self.sizes))
        return self._lifetimes

    @property
    def merits(self) -> np.ndarray:
        """Lifetimes, in which the weaker of those that left together are a little lower."""
        return self.lifetimes + self._places / len(self.pool)

    def take(self, step: Step) -> None:
        """Record the fit on `units`, and let the weakest of them go."""
        self.scores.append(step.score)
        self.error, done = self.error or step.error, len(self.scores)
        if done == len(self.sizes):
            return
        worth = self._merit.update(self._positions, step.importances) if self._merit else step.importances
        count = len(worth) - self.sizes[done]
        if self._is_free is None:
            leaving = _lowest(worth, count)
        else:
            free = self._is_free[self._positions].nonzero()[0]
            leaving = free[_lowest(worth[free], count)]
        self._lifetimes[self._positions[leaving]] = done
        if count > 1:
            self._places[self._positions[leaving]] = np.arange(1 - count, 1)
        stays = np.ones(len(worth), bool)
        stays[leaving] = False
        self.units, self._positions = self.units[stays], self._positions[stays]


def eliminate(descents: Sequence[Descent], fit_each: Callable[[bool], Sequence[Step]]) -> Iterator[int]:
    """Run them side by side, and yield each size when it is done.

    `fit_each` fits every descent's units, and is told whether their importances are needed.
    """
    for size in (sizes := descents[0].sizes):
        for descent, step in zip(descents, fit_each(size > sizes[-1]), strict=True):
            descent.take(step)
        yield size


def _lowest(values: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` lowest. Of equal values the first is lowest, and NaN is highest."""
    if len(values) <= QUICK_TO_SORT:
        return values.argsort(kind="stable")[:count]
    last = np.fmin.reduce(values) if count == 1 else np.partition(values, count - 1)[count - 1]
    low = (~(values > last)).nonzero()[0]
    return low[values[low].argsort(kind="stable")[:count]]
