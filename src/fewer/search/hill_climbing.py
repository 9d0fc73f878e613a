"""Stochastic hill climbing."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import partial

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.evaluator import Evaluator
from fewer.search.base import Handoff, Search
from fewer.search.mutation import Mutation, mutated, require_mutation
from fewer.search.parameters import require, require_chance, require_start, require_whole
from fewer.search.plateau import Plateau
from fewer.search.space import Space, Start


@dataclass(eq=False, repr=False)
class HillClimbing(Search):
    """Change the current subset a little, and keep the change if the score is no lower.

    Parameters
    ----------
    iterations : How many changes to try, over all climbs.
    mutation : The chance of each column to flip: a number, "1/p", or a pair such as (0.05, 0.001) that decays over a
        climb. By default one column is added, dropped or swapped.
    start : A share of the columns, or a list of them. By default the previous stage's best, or a few columns.
    swaps : The share of changes that swap one column for another in place of the mutation.
    restarts : How many more climbs to make, from random starts. By default one whenever a climb is stuck.
    neighbours : How many changes to score side by side in each iteration; the best one is considered.
    """

    iterations: int = 1000
    mutation: Mutation = None
    start: Start = None
    _: KW_ONLY
    swaps: float = 0.0
    restarts: int | None = None
    neighbours: int = 1

    def check(self) -> None:
        require_whole(self, "iterations", "neighbours")
        if self.restarts is not None:
            require_whole(self, "restarts", least=0)
            require(self, "restarts", self.restarts < self.iterations, "fewer than the iterations")
        require_mutation(self)
        require_chance(self, "swaps")
        require_start(self)

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        space = Space(evaluator, given, rng)
        current, plateau = space.first(self.start), Plateau(space)
        (score,) = evaluator.score([current])
        steps = math.ceil(min(self.iterations, (evaluator.evaluations_left + 1) / self.neighbours))
        climb = math.ceil(steps / (1 + (self.restarts or 0)))

        def change(subset: Subset, progress: float) -> Subset:
            swaps = rng.random() < self.swaps
            return space.swapped(subset) if swaps else mutated(space, subset, self.mutation, progress)

        for step in range(steps):
            if space.is_exhausted:
                return
            is_stuck = self.restarts is None and plateau.is_reached(current, score, self.neighbours)
            if is_stuck or (step and step % climb == 0):
                current = space.fresh(partial(space.random, self.start))
                (score,) = evaluator.score([current])
            changes = [space.fresh(partial(change, current, step % climb / climb)) for _ in range(self.neighbours)]
            scores = evaluator.score(changes, near=current, bar=score)
            if scores[best := scores.argmax()] >= score:
                current, score = changes[best], scores[best]
            evaluator.advance((step + 1) / steps)
