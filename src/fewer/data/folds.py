"""Folds, made once from whatever scikit-learn accepts as `cv`."""

import copy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as splitters

from fewer.data.problem import Fold
from fewer.errors import InputError

_ALWAYS_SHUFFLED = (
    splitters.RepeatedKFold,
    splitters.RepeatedStratifiedKFold,
    splitters.ShuffleSplit,
    splitters.StratifiedShuffleSplit,
    splitters.GroupShuffleSplit,
)
_SOMETIMES_SHUFFLED = (splitters.KFold, splitters.StratifiedKFold, splitters.GroupKFold, splitters.StratifiedGroupKFold)


def make_folds(cv: Any, X: Any, y: np.ndarray, groups: np.ndarray | None, *, stratify: bool, seed: int) -> list[Fold]:
    """An integer gives unshuffled folds, which keep groups whole if there are any."""
    if isinstance(cv, Integral) and groups is not None:
        cv = (splitters.StratifiedGroupKFold if stratify else splitters.GroupKFold)(int(cv))
    if shuffles(cv) and cv.random_state is None:
        cv = reshuffled(cv, seed)
    try:
        splitter = splitters.check_cv(cv, y, classifier=stratify)
        splits = list(splitter.split(X, y, groups))
    except ValueError as error:
        raise InputError(
            f"The folds cannot be made: {str(error).rstrip('.')}. Use fewer folds or another cv."
        ) from error
    rows = np.arange(len(y))
    try:
        folds = [Fold(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
    except IndexError as error:
        raise InputError(f"cv must give non-empty positions among the {len(y):,} rows, not index labels.") from error
    if not folds or not all(len(train) and len(test) for train, test in folds):
        raise InputError(
            "cv gave no folds, or an empty one. A generator can be used only once: pass a list of its splits."
        )
    return folds


def shuffles(cv: Any) -> bool:
    """Whether this is one of scikit-learn's own splitters, and another seed would give it other folds."""
    return type(cv) in _ALWAYS_SHUFFLED or (type(cv) in _SOMETIMES_SHUFFLED and cv.shuffle)


def reshuffled(cv: Any, seed: int) -> Any:
    other = copy.copy(cv)
    other.random_state = seed
    return other


def shuffled_folds(y: np.ndarray, groups: np.ndarray | None, n_folds: int, *, stratify: bool, seed: int) -> list[Fold]:
    """Shuffled folds with even shares of each class and whole groups. There are fewer if the rows allow no more."""
    rng = np.random.default_rng(seed)
    group_of_row = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(group_of_row)
    strata = np.zeros(len(sizes), np.intp)
    if stratify:
        _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        # A group counts for the rarest class that it holds.
        np.maximum.at(strata, group_of_row, np.argsort(np.argsort(-counts, kind="stable"))[codes])
        if len(counts) == 2:
            n_folds = min(n_folds, *(max(2, len(np.unique(group_of_row[codes == code]))) for code in (0, 1)))
    n_folds = min(n_folds, len(sizes))
    if n_folds < 2:
        raise InputError("All rows are in one group, so none can be held out; give at least two groups.")
    # Rare classes and, roughly, large groups are placed first, while there is room to even them out.
    order = np.lexsort((-sizes * rng.uniform(1, 2, len(sizes)), -strata))
    fold_of_group = np.empty(len(sizes), np.intp)
    fold_of_group[order] = (
        np.arange(len(y)) % n_folds if groups is None else _deal(sizes[order], strata[order], n_folds)
    )
    fold_of_row = fold_of_group[group_of_row]
    return [Fold(np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in range(n_folds)]


def _deal(sizes: np.ndarray, strata: np.ndarray, n_folds: int) -> list[int]:
    """Give each group to the fold that has least of its stratum, then least of all."""
    loads, dealt, current = [(0, 0, fold) for fold in range(n_folds)], [], None
    for size, stratum in zip(sizes.tolist(), strata.tolist(), strict=True):
        if stratum != current:
            loads, current = [(0, total, fold) for _, total, fold in loads], stratum
        of_stratum, total, fold = min(loads)
        loads[fold] = of_stratum + size, total + size, fold
        dealt.append(fold)
    return dealt
