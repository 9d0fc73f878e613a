"""Which subsets may be the answer."""

from dataclasses import dataclass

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

    def allows(self, size: int) -> bool:
        return self.min_size <= size <= self.max_size

    def cost(self, subset: Subset) -> float:
        return len(subset) if self.costs is None else float(self.costs[sorted(subset)].sum())
