"""When a local search has nothing more to find where it is."""

import math

from fewer.data.units import Subset
from fewer.search.space import Space


class Plateau:
    """Reached after as many fruitless tries as the best subset has neighbours. On a wide table that is rare."""

    def __init__(self, space: Space) -> None:
        self._space, self._best, self._tries_left = space, -math.inf, math.inf

    def is_reached(self, subset: Subset, score: float, tries: int = 1) -> bool:
        """Record where the latest tries led. After True it begins afresh, as the search should."""
        self._tries_left -= tries
        if score > self._best:
            inside, width = len(subset) - len(self._space.required), len(self._space.free)
            self._best, self._tries_left = score, width + inside * (width - inside)
        if self._tries_left > 0:
            return False
        self._best, self._tries_left = -math.inf, math.inf
        return True
