"""The subsets that a stochastic search may visit, and random moves among them that never leave the limits."""

import math
from bisect import bisect
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import numpy as np

from fewer.data.units import Subset, ascending
from fewer.evaluation.evaluator import Evaluator
from fewer.search.base import Handoff
from fewer.search.parameters import is_share

Start = float | Collection[Any] | None
"""A share of the pool, or columns by name or position. None is the previous stage's best, or else a few units."""

LARGEST_SMALL_START = 10
LARGEST_FOUNDER = 40
TRIES = 24
FAVOURITES = 5
"""A prior gives a unit odds of 1 / (FAVOURITES + its rank): the best few are tried most, and none is ruled out."""


class Space:
    def __init__(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        self._evaluator, self._given, self._rng = evaluator, given, rng
        self.required = evaluator.required
        self.largest = min(evaluator.max_size, len(given.pool))
        self.smallest = min(max(1, evaluator.min_size, len(self.required)), self.largest)
        self.free = ascending(given.pool - self.required)
        """The units that can come and go, the most promising first if there is a prior."""
        odds = np.ones(len(self.free))
        if given.prior is not None:
            self.free = self.free[np.argsort(-given.prior[self.free], kind="stable")]
            odds /= FAVOURITES + np.arange(len(self.free))
        self._cumulative_odds, self._mean_waits = (np.cumsum(odds) / odds.sum()).tolist(), 1 / odds
        self._proposed: set[int] = set()
        self._count = self._count_subsets()

    @property
    def is_exhausted(self) -> bool:
        return len(self._proposed) >= self._count

    def first(self, start: Start = None) -> Subset:
        """Where a search begins."""
        if isinstance(start, Collection):
            subset = self.fitted(self._evaluator.problem.units.subset(start) & self._given.pool)
        elif start is None and self._given.start:
            subset = self.fitted(self._given.start & self._given.pool)
        elif start is None and self._given.prior is not None:
            subset = self.fitted(frozenset(self.free[: self._small_size].tolist()))
        else:
            subset = self.random(start)
        return self.fresh(lambda: subset)

    def random(self, start: Start = None) -> Subset:
        """Each unit with the chance `start` if that is a share, or else a few units."""
        count = self._rng.binomial(len(self.free), start) if is_share(start) else self._small_size
        return self.of_size(len(self.required) + count)

    def of_any_size(self, most: int) -> Subset:
        """The size is even on a log scale, from the smallest allowed up to `most`."""
        ends = np.log([self.smallest, max(self.smallest, min(most, self.largest)) + 1])
        return self.of_size(int(math.exp(self._rng.uniform(*ends))))

    def founders(self, start: Start, count: int) -> list[Subset]:
        """A first population. Without a share to start from, its sizes vary so that selection can find the scale."""
        most = self.smallest + LARGEST_FOUNDER
        draw = partial(self.random, start) if is_share(start) else partial(self.of_any_size, most)
        return [self.fresh(draw) for _ in range(count)]

    def of_size(self, size: int) -> Subset:
        return self._grown(self.required, min(max(size, self.smallest), self.largest) - len(self.required))

    def fitted(self, subset: Subset) -> Subset:
        """The subset with the required units, and with others added or dropped at random until its size is allowed."""
        subset |= self.required
        if len(subset) > self.largest:
            return self._shrunk(subset, len(subset) - self.largest)
        return self._grown(subset, self.smallest - len(subset))

    def stepped(self, subset: Subset, swaps: float = 1 / 3) -> Subset:
        """Swap one unit for another, or else add or drop one. Adding is no likelier for the pool being wide."""
        can_add, can_drop = len(subset) < self.largest, len(subset) > self.smallest
        if self._rng.random() < swaps or not (can_add or can_drop):
            return self.swapped(subset)
        adds = self._rng.random() < 0.5 if can_add and can_drop else can_add
        return self._grown(subset, 1) if adds else self._shrunk(subset, 1)

    def swapped(self, subset: Subset) -> Subset:
        if not len(self.required) < len(subset) < len(self._given.pool):
            return subset
        return self._shrunk(subset, 1) | (self._grown(subset, 1) - subset)

    def flipped(self, subset: Subset, rate: float) -> Subset:
        """Turn each unit on or off with this chance."""
        flips = self._rng.choice(self.free, self._rng.binomial(len(self.free), rate), replace=False)
        return self.fitted(subset.symmetric_difference(flips.tolist()))

    def crossed(self, mother: Subset, father: Subset) -> Subset:
        """Uniform crossover: what both have, and each unit that only one has with even odds."""
        disputed = ascending(mother ^ father)
        return self.fitted((mother & father).union(disputed[self._rng.random(len(disputed)) < 0.5].tolist()))

    def fresh(self, propose: Callable[[], Subset]) -> Subset:
        """A proposal not made before, if one is in reach. When they keep repeating, they are pushed further away."""
        for attempt in range(1 if self.is_exhausted else TRIES):
            subset = propose()
            for _ in range(attempt // 6):
                subset = self.stepped(subset)
            if hash(subset) not in self._proposed:
                break
        self._proposed.add(hash(subset))
        return subset

    def neighbour(self, subset: Subset) -> Subset:
        return self.fresh(lambda: self.stepped(subset))

    @property
    def _small_size(self) -> int:
        return min(LARGEST_SMALL_START, math.ceil(math.sqrt(len(self.free))))

    def _grown(self, subset: Subset, count: int) -> Subset:
        if count <= 0:
            return subset
        # Drawing until a new unit turns up costs nothing per unit of the pool, which matters when it is wide.
        for _ in range(TRIES if count == 1 else 0):
            unit = int(self.free[bisect(self._cumulative_odds, self._rng.random(), hi=len(self.free) - 1)])
            if unit not in subset:
                return subset | {unit}
        # The first to arrive, when each waits a random time that its odds shorten, are a weighted sample.
        waits = self._rng.standard_exponential(len(self.free)) * self._mean_waits
        is_taken = np.zeros(self._evaluator.n_units, bool)
        is_taken[list(subset)] = True
        waits[is_taken[self.free]] = np.inf
        return subset.union(self.free[np.argpartition(waits, count - 1)[:count]].tolist())

    def _shrunk(self, subset: Subset, count: int) -> Subset:
        members = sorted(subset - self.required)
        self._rng.shuffle(members)
        return subset.difference(members[:count])

    def _count_subsets(self) -> float:
        """Exact if a search could come to the end of them."""
        count = 0
        for size in range(self.smallest, self.largest + 1):
            count += math.comb(len(self.free), size - len(self.required))
            if count > 2**40:
                return math.inf
        return count
