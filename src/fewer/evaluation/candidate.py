"""A scored subset, and the one rule that picks among them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from fewer.data.units import Subset


@dataclass(frozen=True, eq=False)
class Candidate:
    subset: Subset
    score: float
    fold_scores: np.ndarray
    stage: str = ""

    @property
    def size(self) -> int:
        return len(self.subset)

    def beats(self, other: "Candidate") -> bool:
        """A higher score wins, then fewer units, then the earlier ones."""
        if (self.score, -self.size) != (other.score, -other.size):
            return (self.score, -self.size) > (other.score, -other.size)
        return sorted(self.subset) < sorted(other.subset)


def undominated(candidates: Iterable[Candidate], cost: Callable[[Subset], float]) -> list[Candidate]:
    """Those that score higher than every cheaper one, cheapest first."""
    kept: list[Candidate] = []
    for each in sorted(candidates, key=lambda each: (cost(each.subset), -each.score, each.size, sorted(each.subset))):
        if not kept or each.score > kept[-1].score:
            kept.append(each)
    return kept


def best_of(candidates: Iterable[Candidate]) -> Candidate | None:
    best = None
    for candidate in candidates:
        if best is None or candidate.beats(best):
            best = candidate
    return best
