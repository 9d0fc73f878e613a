"""Let a quick forest do the searching, and spend a costly model's fits on a few finalists."""

import math
from dataclasses import dataclass

import numpy as np

from fewer.data.units import ascending
from fewer.evaluation.curves import top
from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.limits import Limits
from fewer.evaluation.size_rule import SizeRule
from fewer.search.base import Handoff, Search
from fewer.search.elimination import Elimination
from fewer.search.parameters import is_share, require, require_whole

FINALIST_SIZES = (1, 1.6, 0.6, 3)
"""As multiples of the previous stage's choice, in the order of their use to a run that is cut short."""


@dataclass(eq=False, repr=False)
class Shortlist(Search):
    """Eliminate with a quick forest, and hand on its ranking and its choice.

    Parameters
    ----------
    rows : Use a sample of about this many rows.
    keep : The share of the pool to hand on, and at least three times the forest's choice.
    """

    rows: int | None = None
    keep: float = 1.0

    def check(self) -> None:
        require_whole(self, *(() if self.rows is None else ("rows",)))
        require(self, "keep", is_share(self.keep), "a share such as 0.5")

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> Handoff:
        forest = evaluator.proxy(self.rows)
        try:
            Elimination("auto", "distinct").run(forest, given, rng)
        finally:
            front = [each for each in forest.points[::-1] if evaluator.limits.allows(each.size)]
            rule, ranks = SizeRule(Limits(1, evaluator.n_units), forest.problem.n_independent), forest.ranks
            choice = rule.choose(front).chosen.subset if front else given.pool
            if ranks is not None:
                size = min(len(given.pool), max(math.ceil(self.keep * len(given.pool)), 3 * len(choice)))
                evaluator.hold(Handoff(frozenset(top(ranks[0], size).tolist()), choice, ranks[0], ranks=lambda: ranks))
        return evaluator.held


class Finalists(Search):
    """Score the previous stage's ranking at a few sizes around its choice, and the whole pool."""

    adds_to_curve = True

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        wanted = [math.ceil(len(given.start or given.pool) * factor) for factor in FINALIST_SIZES]
        sizes = np.clip([*wanted, len(given.pool)], evaluator.min_size, min(evaluator.max_size, len(given.pool)))
        if (ranks := given.ranks()) is not None:
            evaluator.curve(ranks, list(dict.fromkeys(sizes.tolist())))
            return
        merits, units = np.full(evaluator.n_units, -np.inf), ascending(given.pool)
        merits[units] = 0 if given.prior is None else np.fmax(given.prior[units], np.finfo(float).min)
        evaluator.score(frozenset(top(merits, size, evaluator.required).tolist()) for size in sizes)
