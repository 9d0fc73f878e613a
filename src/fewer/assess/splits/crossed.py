"""Folds that respect two groupings which cut across each other."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fewer.assess.splits.groupings import MANY, effective_count, merged, renumbered
from fewer.assess.splits.layout import Layout
from fewer.data.problem import Fold
from fewer.errors import InputError


@dataclass(frozen=True, kw_only=True)
class CrossedSplit(Layout):
    """The groups make the folds. Each set of relatives then takes one side, and its rows on the other sit out."""

    relatives: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return replace(super().take(rows), relatives=self.relatives[rows])

    def folds(self, y: np.ndarray, classify: bool, seed: int) -> list[Fold]:
        # A set goes where one of its rows goes, so each is tested in exactly one fold of a round.
        order = np.random.default_rng(seed).permutation(len(y))
        leader = order[np.unique(self.relatives[order], return_index=True)[1]][renumbered(self.relatives)]
        folds = []
        for train, test in super().folds(y, classify, seed):
            is_tested = np.isin(leader, test)
            folds.append(Fold(train[~is_tested[train]], test[is_tested[test]]))
        usable = [fold for fold in folds if all(len(np.unique(y[rows])) > 1 for rows in fold)]
        if not usable:
            raise InputError("Too few rows are unrelated to each other to hold any out; pass --split shuffled.")
        return usable

    def cv(self, y: np.ndarray, classify: bool, seed: int) -> Any:
        return self.folds(y, classify, seed)


def groupings_of(split: Layout) -> list[np.ndarray]:
    relatives = split.relatives if isinstance(split, CrossedSplit) else None
    return [codes for codes in (split.groups, relatives) if codes is not None]


def keeping_together(split: Layout, codes: np.ndarray) -> Layout | None:
    """The split with these groups kept whole too, or None if it cannot bear more.

    Groups that overlap become one, unless that would chain them into a few.
    """
    if split.groups is None:
        return replace(split, groups=codes)
    for role, present in zip(("groups", "relatives"), groupings_of(split), strict=False):
        joined = merged(present, codes)
        if effective_count(joined) >= min(MANY, effective_count(present), effective_count(codes)):
            return replace(split, **{role: joined})
    return None if isinstance(split, CrossedSplit) else CrossedSplit(**vars(split), relatives=codes)
