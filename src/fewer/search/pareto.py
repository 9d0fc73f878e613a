"""Search for the trade-off between score and cost."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from fewer.scoring.evaluator import Evaluator
from fewer.scoring.units import Subset
from fewer.search.base import Handoff, Search
from fewer.search.parameters import require_start, require_whole
from fewer.search.space import Space, Start

BROOD = 8
CROSSOVER = 0.25


class Point(NamedTuple):
    cost: float
    score: float
    subset: Subset


class Pareto(Search):
    """Keep every subset that no cheaper one matches, and breed from those. The selector's `front_` is the result.

    A subset's cost is its number of columns, or the sum of the selector's `costs`.

    Parameters
    ----------
    iterations : How many subsets to try.
    start : A share of the columns, or a list of them. By default the previous stage's best, or a few columns.
    """

    def __init__(self, iterations: int = 2000, start: Start = None) -> None:
        self.iterations = iterations
        self.start = start

    def check(self) -> None:
        require_whole(self, "iterations")
        require_start(self)

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        space, front = Space(evaluator, given, rng), []

        def child(parent: Subset, mate: Subset) -> Subset:
            return space.crossed(parent, mate) if rng.random() < CROSSOVER else space.stepped(parent)

        parent = space.first(self.start)
        brood = [parent, *(space.fresh(partial(space.of_size, 2**power)) for power in range(4))]
        tried = 0
        while brood := brood[: self.iterations - tried]:
            # A race is against the best of the same size or smaller, which says nothing about prices.
            bar = front[-1].score if front and evaluator.costs is None else None
            scores = evaluator.score(brood, near=parent, bar=bar)
            front = _undominated([*map(Point, map(evaluator.limits.cost, brood), scores, brood), *front])
            tried += len(brood)
            evaluator.advance(tried / self.iterations)
            if space.is_exhausted:
                return
            parent, mate = (
                front[place].subset if front else brood[-1] for place in rng.integers(len(front) or 1, size=2)
            )
            brood = [space.fresh(partial(child, parent, mate)) for _ in range(BROOD)]


def _undominated(points: list[Point]) -> list[Point]:
    """Cheapest first. Among equals the earlier point stays."""
    front, best = [], -math.inf
    for point in sorted(points, key=lambda point: (point.cost, -point.score)):
        if point.score > best:
            front.append(point)
            best = point.score
    return front
