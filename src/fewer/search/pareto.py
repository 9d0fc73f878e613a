"""Search for the trade-off between score and cost."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.evaluator import Evaluator
from fewer.search.base import Handoff, Search
from fewer.search.parameters import require_start, require_whole
from fewer.search.space import Space, Start

FOUNDERS, BROOD = 24, 8
CROSSOVER = 0.25
TOURNAMENT = 2
EXTENSION = 0.25
"""The share of broods that come from the top scorer, which extends the front."""


class Point(NamedTuple):
    cost: float
    score: float
    subset: Subset


@dataclass(eq=False, repr=False)
class Pareto(Search):
    """Breed from the subsets that no cheaper one matches. The selector's `pareto_front_` is the result.

    A subset's cost is its number of columns, or the sum of the selector's `costs`.

    Parameters
    ----------
    iterations : How many subsets to try.
    population : How many subsets may be parents: the front, then the front of the rest, until there are this many.
    start : A share of the columns, or a list of them. By default the previous stage's best, or a few columns.
    """

    iterations: int = 5000
    population: int = 100
    start: Start = None

    def check(self) -> None:
        require_whole(self, "iterations", "population")
        require_start(self)

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        space = Space(evaluator, given, rng)

        def child(parent: Subset, mate: Subset) -> Subset:
            return space.crossed(parent, mate) if rng.random() < CROSSOVER else space.stepped(parent)

        brood = [space.first(self.start), *space.founders(self.start, FOUNDERS)]
        parent, alive, tried = brood[0], [], 0
        while brood := brood[: self.iterations - tried]:
            # A race is against the best of the same size or smaller, which says nothing about prices.
            bar = max(point.score for point in alive) if alive and evaluator.costs is None else None
            scores = evaluator.score(brood, near=parent, bar=bar).tolist()
            alive = _best_fronts(
                [*map(Point, map(evaluator.limits.cost, brood), scores, brood), *alive], self.population
            )
            tried += len(brood)
            evaluator.advance(tried / self.iterations)
            if space.is_exhausted:
                return
            parents = [point.subset for point in alive] or brood
            # Better fronts come first, so the least of a few draws is a tournament.
            parent, mate = (parents[place] for place in rng.integers(len(parents), size=(2, TOURNAMENT)).min(axis=1))
            if alive and rng.random() < EXTENSION:
                parent = max(alive, key=lambda point: point.score).subset
            brood = [space.fresh(partial(child, parent, mate)) for _ in range(BROOD)]


def _best_fronts(points: list[Point], count: int) -> list[Point]:
    """Peel off whole fronts until they hold `count` points. Breeding from the first alone gets stuck."""
    rest = sorted((point for point in points if point.score > -math.inf), key=lambda point: (point.cost, -point.score))
    kept: list[Point] = []
    while rest and len(kept) < count:
        best, dominated = -math.inf, []
        for point in rest:
            (kept if point.score > best else dominated).append(point)
            best = max(best, point.score)
        rest = dominated
    return kept
