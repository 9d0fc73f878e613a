"""Exhaustive search."""

import numpy as np

from fewer.evaluation.evaluator import Evaluator
from fewer.search.base import Handoff, Search


class Exhaustive(Search):
    """Score every subset that the size limits and the kept columns allow. A hopeless count is refused at once."""

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        evaluator.score_every(given.pool)
