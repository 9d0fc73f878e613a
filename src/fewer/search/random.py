"""Random search."""

import math
from dataclasses import dataclass

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.evaluator import Evaluator
from fewer.search.base import Handoff, Search
from fewer.search.parameters import is_share, require, require_whole
from fewer.search.space import Space

BATCH = 50


@dataclass(eq=False, repr=False)
class Random(Search):
    """Score random subsets: the baseline that another search has to beat.

    Parameters
    ----------
    iterations : How many subsets to draw.
    share : The chance of each column to be in a subset; 0.5 makes all subsets equally likely. By default the size is
        drawn first, evenly on a log scale, so that small subsets are tried on a wide table too.
    """

    iterations: int = 1000
    share: float | None = None

    def check(self) -> None:
        require_whole(self, "iterations")
        require(self, "share", self.share is None or is_share(self.share), "above 0 and at most 1")

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        space = Space(evaluator, given, rng)

        def draw() -> Subset:
            return space.of_any_size(space.largest) if self.share is None else space.random(self.share)

        for done in range(0, self.iterations, BATCH):
            evaluator.advance(done / self.iterations)
            evaluator.score([space.fresh(draw) for _ in range(min(BATCH, self.iterations - done))], bar=math.inf)
            if space.is_exhausted:
                return
