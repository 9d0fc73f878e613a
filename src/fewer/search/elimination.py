"""Recursive elimination."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from fewer.evaluation.curves import EliminationKind
from fewer.evaluation.evaluator import Evaluator
from fewer.search.base import Handoff, Search
from fewer.search.parameters import is_share, is_whole, require, require_one_of


@dataclass(eq=False, repr=False)
class Elimination(Search):
    """Fit, drop the least important columns, and fit again. Each fold eliminates on its own training rows.

    Parameters
    ----------
    step : How many columns to drop at a time, or what share of them; always at least one. "auto" is half of
        a very wide table, falling to a fifth.
    importance : "permutation" serves any model. "model" takes the model's own importances or coefficients.
        "gain" is the same but for XGBoost, where it is the sum of the splits' gains and not their mean.
        "distinct" is permutation importance, or a booster's gain, averaged over the steps, less what a stronger
        column duplicates.
    shrinking : Whether a share is one of the columns that are left, and not of those at the start.
    """

    step: float | str = 0.1
    importance: EliminationKind = "permutation"
    _: KW_ONLY
    shrinking: bool = True

    def check(self) -> None:
        holds = self.step == "auto" or is_whole(self.step) or (is_share(self.step) and self.step != 1)
        require(self, "step", holds, "a whole number from 1 up, a share below 1 or 'auto'")
        require_one_of(self, "importance", ("permutation", "model", "gain", "distinct"))
        require_one_of(self, "shrinking", (True, False))

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        sizes = self.sizes(len(given.pool), evaluator.min_size, evaluator.max_size)
        evaluator.eliminate(given.pool, sizes, self.importance, given.ranks())

    def sizes(self, first: int, smallest: int, largest: int) -> list[int]:
        """The sizes to fit, descending from `first`. A step is shortened so that it lands on each limit."""
        sizes = [first]
        while (size := sizes[-1]) > smallest:
            step = (0.5 if size > 400 else 0.33 if size > 100 else 0.2) if isinstance(self.step, str) else self.step
            stride = step if is_whole(step) else step * (size if self.shrinking else first)
            sizes.append(max(size - max(1, int(stride)), largest if size > largest else smallest))
        return sizes
