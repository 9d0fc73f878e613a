"""How the families of models fared on the search's folds."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from fewer.evaluation.candidate import Candidate
from fewer.evaluation.size_rule import SizeRule
from fewer.models.named import family_in_words


class Entry(NamedTuple):
    model: Any
    chosen: Candidate
    whole: Candidate
    """On all columns."""


class Standings(NamedTuple):
    entries: Sequence[Entry]
    """The safe choice comes first."""
    winner: Entry
    best_on_all: Entry

    @classmethod
    def of(cls, entries: Sequence[Entry], rule: SizeRule) -> Self:
        def best(candidates: list[Candidate]) -> Entry:
            sure = np.array(
                [candidates[0].score, *(each.score - rule.doubt(each, candidates[0]) for each in candidates[1:])]
            )
            return entries[int(np.argmax(sure - rule.price(sure.max()) * rule.doublings(candidates)))]

        return cls(entries, best([each.chosen for each in entries]), best([each.whole for each in entries]))

    def sentence(self, label: str, sign: int) -> str:
        """`label` names the metric, and `sign` turns a score into the figure that people read."""

        def figures(entry: Entry) -> str:
            size = entry.chosen.size
            return f"{sign * entry.chosen.score:.4g} with {size:,} column{'s' * (size != 1)}"

        others = [
            f"{figures(each)} for {family_in_words(each.model)}" for each in self.entries if each is not self.winner
        ]
        rivals = f", against {' and '.join(others)}" if others else "; no other family could be tried"
        if any(each.chosen.score > self.winner.chosen.score for each in self.entries):
            rivals += ". Fewer columns count for something, and the forest's rivals must win by more than luck could"
        return (
            f"The search's folds chose {family_in_words(self.winner.model)}: {label} {figures(self.winner)}{rivals}. "
            f"On all columns they chose {family_in_words(self.best_on_all.model)}."
        )
