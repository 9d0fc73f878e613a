"""How rows may be parted into folds. One layout governs the outer folds and those of every search."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from fewer.data.folds import make_folds, shuffled_folds
from fewer.data.problem import Fold
from fewer.errors import InputError
from fewer.selection.defaults import N_FOLDS


@dataclass(frozen=True)
class Layout:
    groups: np.ndarray | None = None
    """Rows with one number stay on one side."""
    times: np.ndarray | None = None
    """Test rows are later than training rows."""
    count: int | None = None
    """Folds in a round; None leaves that to each selector."""
    repeats: int = 1
    splitter: Any = None
    """The user's own, which then makes all the folds."""

    def take(self, rows: np.ndarray) -> Self:
        groups, times = (None if values is None else values[rows] for values in (self.groups, self.times))
        return replace(self, groups=groups, times=times)

    def folds(self, y: np.ndarray, classify: bool, seed: int) -> list[Fold]:
        if self.splitter is not None:
            return make_folds(self.splitter, y, y, self.groups, stratify=classify, seed=seed)
        if self.times is not None:
            return self._forward_folds(self.times, y, classify)
        rounds = (
            shuffled_folds(y, self.groups, self.count or N_FOLDS, stratify=classify, seed=seed + repeat)
            for repeat in range(self.repeats)
        )
        return [fold for folds in rounds for fold in folds]

    def cv(self, y: np.ndarray, classify: bool, seed: int) -> Any:
        """A selector's `cv`: as general as can be, so that it is free to draw fresh folds of the same kind."""
        if self.splitter is not None:
            return self.splitter
        if self.times is None and self.count is None and self.repeats == 1:
            return None
        count = self.count or N_FOLDS
        fewest = np.unique(y, return_counts=True)[1].min() if classify else len(y)
        if self.times is None and self.groups is None and fewest >= count:
            return (RepeatedStratifiedKFold if classify else RepeatedKFold)(n_splits=count, n_repeats=self.repeats)
        return self.folds(y, classify, seed)

    def _forward_folds(self, times: np.ndarray, y: np.ndarray, classify: bool) -> list[Fold]:
        """The later half is tested block by block, each after training on all that came before it."""
        shares = np.linspace(0.5, 1, (self.count or N_FOLDS) + 1)[:-1]
        starts = np.unique(np.quantile(times, shares, method="higher"))
        folds = []
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True):
            test, earlier = (start <= times) & (times < end), times < start
            if self.groups is not None:
                earlier &= ~np.isin(self.groups, self.groups[test])
            folds.append(Fold(np.flatnonzero(earlier), np.flatnonzero(test)))
        fewest_classes = 2 if classify else 1
        usable = [fold for fold in folds if all(len(np.unique(y[rows])) >= fewest_classes for rows in fold)]
        if not usable:
            raise InputError(
                "No later rows can be tested after training on earlier ones: there are too few distinct times, or "
                "they part the classes or span every group. Drop --time, or pass --split shuffled."
            )
        # A search within a fold needs two times of its own to train on one and test on the other.
        return [fold for fold in usable if np.ptp(times[fold.train])] or usable
