"""Folds that respect two groupings which cut across each other."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fewer.assess.splits.groupings import MANY, effective_count, merged
from fewer.data.split import Fold, Split
from fewer.data.target import Target


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossedSplit(Split):
    """The groups make the folds. Each set of relatives then takes one side, and its rows on the other sit out."""

    relatives: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return replace(super().take(rows), relatives=self.relatives[rows])

    def folds(self, target: Target, seed: int, X: Any = None) -> list[Fold]:
        whole = super().folds(target, seed, X)
        parted = (self._parted(fold, seed) for fold in whole)
        # A handful of rows may leave nothing to learn or to test. The groups alone are then the best that can be done.
        return [fold for fold in parted if all(len(np.unique(target.numbers[rows])) > 1 for rows in fold)] or whole

    def holdout(self, fold: Fold, seed: int) -> Fold:
        parted = self._parted(whole := super().holdout(fold, seed), seed)
        return parted if all(map(len, parted)) else whole

    def _parted(self, fold: Fold, seed: int) -> Fold:
        """A set goes where one of its rows goes, so each is tested in exactly one fold of a round."""
        rows = np.random.default_rng(seed).permutation(np.union1d(*fold))
        leaders = rows[np.unique(self.relatives[rows], return_index=True)[1]]
        is_tested = np.isin(self.relatives, self.relatives[leaders[np.isin(leaders, fold.test)]])
        return Fold(fold.train[~is_tested[fold.train]], fold.test[is_tested[fold.test]])


def groupings_of(split: Split) -> list[np.ndarray]:
    relatives = split.relatives if isinstance(split, CrossedSplit) else None
    return [codes for codes in (split.groups, relatives) if codes is not None]


def keeping_together(split: Split, codes: np.ndarray) -> Split | None:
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
