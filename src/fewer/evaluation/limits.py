"""Which subsets may be the answer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewer.data.units import Subset


@dataclass(frozen=True, eq=False)
class Limits:
    """Sizes count units, the required ones included."""

    min_size: int
    max_size: int
    required: Subset = frozenset()
    costs: np.ndarray | None = None
    """The price of each unit, if the user gave prices."""
    max_loss: float | None = None
    shrinks: bool = True
    """Whether some of the score may be given up for a smaller set."""

    @cached_property
    def least_cost(self) -> float:
        """What a free unit counts as where costs are compared by their ratio."""
        return 1.0 if self.costs is None else float(self.costs[self.costs > 0].min(initial=self.costs.max() or 1) / 2)

    def press_on(self, size: int) -> bool:
        """Whether an answer of this size is smaller or cheaper than the scores alone would make it."""
        return size == self.max_size or self.max_loss is not None or self.costs is not None

    def allows(self, size: int) -> bool:
        return self.min_size <= size <= self.max_size

    def cost(self, subset: Subset) -> float:
        return len(subset) if self.costs is None else float(self.costs[sorted(subset)].sum())
