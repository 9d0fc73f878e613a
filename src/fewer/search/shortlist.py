"""Let a quick forest do the searching, and spend a costly model's fits on a few finalists."""

import math

import numpy as np

from fewer.data.units import Subset, ascending
from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.size_rule import smallest_within_tolerance
from fewer.search.base import Handoff, Search
from fewer.search.elimination import Elimination
from fewer.search.parameters import is_share, require, require_whole

ROWS_PER_UNIT = 10
"""With fewer, a ranking made on all rows flatters its smallest sets, so none below the forest's own choice is tried."""


class Shortlist(Search):
    """Eliminate with a quick forest, and hand on its ranking and its choice.

    Parameters
    ----------
    rows : Use a sample of about this many rows.
    keep : The share of the pool to hand on, and at least three times the forest's choice.
    """

    def __init__(self, rows: int | None = None, keep: float = 1.0) -> None:
        self.rows = rows
        self.keep = keep

    def check(self) -> None:
        require_whole(self, *(() if self.rows is None else ("rows",)))
        require(self, "keep", is_share(self.keep), "a share such as 0.5")

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> Handoff:
        forest = evaluator.proxy(self.rows)
        try:
            Elimination("auto", "distinct").run(forest, given, rng)
        finally:
            front = [each for each in forest.front if each.subset <= given.pool]
            n_rows = forest.problem.columns.n_rows
            choice = smallest_within_tolerance(front, len, None, None, n_rows).chosen.subset if front else given.pool
            size = max(math.ceil(self.keep * len(given.pool)), 3 * len(choice))
            evaluator.hold(Handoff(_top(given.pool, forest.ranking, size) | choice, choice, forest.ranking))
        return evaluator.held


class Finalists(Search):
    """Score the best-ranked columns at a few sizes around the previous stage's choice, and the whole pool."""

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        chosen = len(given.start or given.pool)
        is_tall = evaluator.problem.columns.n_rows >= ROWS_PER_UNIT * evaluator.n_units
        wanted = [math.ceil(chosen * factor) for factor in (1, 1.5, 2.5, 0.65 if is_tall else 5)]
        sizes = np.clip([*wanted, len(given.pool)], evaluator.min_size, min(evaluator.max_size, len(given.pool)))
        subsets = [_top(given.pool, given.prior, size) for size in dict.fromkeys(sizes.tolist())]
        evaluator.score(subsets, adaptive=False)


def _top(pool: Subset, ranking: np.ndarray | None, size: int) -> Subset:
    units = ascending(pool)
    order = units if ranking is None else units[np.argsort(-ranking[units], kind="stable")]
    return frozenset(order[:size].tolist())
