"""Sequential search: forward, backward and floating."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np

from fewer.data.units import Subset, ascending
from fewer.evaluation.evaluator import Evaluator
from fewer.search.base import Handoff, Search
from fewer.search.parameters import require_chance, require_one_of, require_whole

UNITS_PER_BATCH = 2**20
"""Bounds the memory of a move from a large subset."""


@dataclass(eq=False, repr=False)
class Sequential(Search):
    """Add the column that helps most, or remove the one that is missed least, again and again.

    Parameters
    ----------
    direction : "forward" begins with the kept columns and "backward" with all, unless a stage has handed on its best.
    floating : After each move, undo earlier ones for as long as that beats the best subset of that size.
    step : How many columns to move at once.
    early_dropping : The share of the candidates, worst first, that is set aside after each move. They are all tried
        again when the rest bring no gain.
    lookahead : A forward search ends after this many moves without a new best. None goes on to the size limit.
    """

    direction: str = "forward"
    _: KW_ONLY
    floating: bool = False
    step: int = 1
    early_dropping: float = 0.0
    lookahead: int | None = 10

    @property
    def name(self) -> str:
        return "backward" if self.direction == "backward" else "forward"

    def check(self) -> None:
        require_one_of(self, "direction", ("forward", "backward"))
        require_one_of(self, "floating", (True, False))
        require_whole(self, "step", *(() if self.lookahead is None else ("lookahead",)))
        require_chance(self, "early_dropping")

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        forward = self.direction == "forward"
        start = given.start or (evaluator.required if forward else given.pool)
        distance = abs(self._last_size(evaluator, given.pool) - len(start))
        if start:
            evaluator.score([start])
        best, idle = -math.inf, 0
        for subset, score in self.moves(evaluator, start, given.pool):
            evaluator.advance(abs(len(subset) - len(start)) / distance)
            if forward and len(subset) >= evaluator.min_size:
                best, idle = (score, 0) if score > best else (best, idle + 1)
                if idle == self.lookahead:
                    return

    def moves(self, evaluator: Evaluator, start: Subset, pool: Subset) -> Iterator[tuple[Subset, float]]:
        """The subset and its score after each move, lazily. On a tie the lowest unit moves."""
        forward, last_size = self.direction == "forward", self._last_size(evaluator, pool)
        current, score, set_aside = start, -math.inf, frozenset()
        best_by_size: dict[int, float] = {}
        while count := self._stride(len(current), last_size):
            movable = pool - current if forward else current - evaluator.required
            # Racing finds a winner only, and leaves the others unranked.
            bar = math.inf if count == 1 and not self.early_dropping else None
            units, scores = _ranked_flips(evaluator, current, movable - set_aside, bar)
            if movable & set_aside and (len(units) < count or scores[0] <= score):
                (units, scores), set_aside = _ranked_flips(evaluator, current, movable, bar), frozenset()
            set_aside = set_aside.union(units[len(units) - int(len(units) * self.early_dropping) :])
            previous, current = current, current.symmetric_difference(units[:count])
            score = scores[0] if count == 1 else evaluator.score([current], near=previous)[0]
            best_by_size[len(current)] = max(score, best_by_size.get(len(current), -math.inf))
            if self.floating:
                current, score = self._float_back(evaluator, pool, current, score, current ^ previous, best_by_size)
            yield current, float(score)

    def _float_back(
        self,
        evaluator: Evaluator,
        pool: Subset,
        current: Subset,
        score: float,
        just_moved: Subset,
        best_by_size: dict[int, float],
    ) -> tuple[Subset, float]:
        forward = self.direction == "forward"
        while undoable := (current - evaluator.required if forward else pool - current) - just_moved:
            size = len(current) + (-1 if forward else 1)
            # A size that a longer step skipped has no record of its own, so the present score stands in.
            record = best_by_size.get(size, max(score, best_by_size[len(current)]))
            units, scores = _ranked_flips(evaluator, current, undoable, record)
            if scores[0] <= record:
                break
            current, score = current ^ {units[0]}, scores[0]
            best_by_size[size] = score
        return current, score

    def _last_size(self, evaluator: Evaluator, pool: Subset) -> int:
        if self.direction == "forward":
            return min(evaluator.max_size, len(pool))
        return max(1, evaluator.min_size, len(evaluator.required))

    def _stride(self, size: int, last_size: int) -> int:
        return max(0, min(self.step, last_size - size if self.direction == "forward" else size - last_size))


def _ranked_flips(
    evaluator: Evaluator, subset: Subset, movable: Subset, bar: float | None
) -> tuple[list[int], np.ndarray]:
    """The movable units and the scores with each of them flipped, best first."""
    units, scores = ascending(movable), np.empty(len(movable))
    batch = max(1, UNITS_PER_BATCH // (len(subset) + 1))
    for first in range(0, len(units), batch):
        flips = (
            subset - {unit} if unit in subset else subset | {unit} for unit in units[first : first + batch].tolist()
        )
        scores[first : first + batch] = evaluator.score(flips, near=subset, bar=bar)
    order = np.argsort(-scores, kind="stable")
    return units[order].tolist(), scores[order]
