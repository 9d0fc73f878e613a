"""A fold's rows, targets and weights in the form that the kernels use.

Targets and weights become integers small enough that every sum of them is exact in a float. Row order then never
decides a tie, which is why a repaired tree equals a fresh one.

A *payload* is a row's label above its weight in one integer. A *cell* is a feature's rank above a payload, so sorting
cells carries the labels and weights along. An *entry* is a row's number above its payload. Both take 32 bits where that
is enough: twice the lanes a vector.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewer.engine.trees.arrays.settings import Settings

VARIANCE, GINI, ENTROPY = range(3)
"""How cuts are compared. Gini for two classes is the variance of a 0/1 label, which needs no count per class."""

BALANCED_TOTAL = 2**30
_EXACT_BITS = 53


class Rules(NamedTuple):
    criterion: int
    n_classes: int  # 0 for regression
    weight_bits: int
    label_bits: int
    random_cuts: bool
    max_depth: int
    max_leaves: int  # 0 for no limit
    min_split: int
    min_leaf: int
    min_weight_share: float
    min_gain_share: float  # in the units of a gain, per unit of a tree's weight
    entropy_rounding: float  # adding and subtracting this rounds a term of the entropy to fixed point
    leaf_rounding: float  # the same for leaf values, so that trees can be added up in any order


class Training(NamedTuple):
    rows: NDArray[np.uint32]  # training rows with any weight
    entries: NDArray  # with a bootstrap, the weights are left for each tree to fill in
    held: NDArray[np.uint32]
    draws: int  # the size of a bootstrap sample, or 0
    chances: NDArray[np.float64]  # cumulative chance of each row being drawn; empty if all are equal
    guide: NDArray[np.uint32]  # where in `chances` to start looking for a random number
    balance: bool


class TreeFold:
    """A training set and its held-out rows. `targets` are numbers, or class codes if there are `n_classes`.

    Kernels predict between 0 and 1: a probability, or a target as `(target - low) / span`, to the nearest `resolution`.
    """

    def __init__(
        self,
        settings: Settings,
        targets: NDArray,
        n_classes: int,
        train: NDArray,
        held: NDArray,
        weights: NDArray | None,
    ) -> None:
        """`weights` has one entry for each row of `train`."""
        self.settings = settings
        self.n_outputs = n_classes if n_classes > 2 else 1
        n_rows, rank_bits = len(train), (len(targets) + 1).bit_length()
        weights = np.ones(n_rows) if weights is None else np.asarray(weights, np.float64)
        train, weights = train[weights > 0], weights[weights > 0]

        draws = settings.rows_drawn(n_rows, weights.sum()) if settings.bootstrap else 0
        if settings.balance_samples:
            whole_weights, heaviest, total = 0, BALANCED_TOTAL, BALANCED_TOTAL + draws
        elif draws:
            whole_weights, heaviest, total = 0, _most_repeats(draws * weights.max() / weights.sum()), draws
        else:
            whole_weights = _whole_weights(weights, 30 if n_classes else min(30, 22 + rank_bits // 2))
            heaviest, total = int(whole_weights.max()), int(whole_weights.sum())
        weight_bits = heaviest.bit_length()

        if n_classes:
            labels, self.low, self.span = targets[train].astype(np.int64), 0.0, 1.0
            label_bits = max(n_classes - 1, 1).bit_length()
        else:
            room = min(_EXACT_BITS - total.bit_length(), 63 - rank_bits - weight_bits)
            labels, label_bits = self._fixed_point(targets[train], room)
        is_narrow = label_bits + max(rank_bits + weight_bits, total.bit_length()) <= 31  # a cell, and a sum of them
        cell_type = np.uint32 if is_narrow else np.uint64

        self.sample = Training(
            train.astype(np.uint32),
            ((train.astype(np.int64) << label_bits | labels) << weight_bits | whole_weights).astype(cell_type),
            held.astype(np.uint32),
            draws,
            *_chances(weights if draws and np.ptp(weights) else weights[:0]),
            settings.balance_samples,
        )
        self.rules = self._rules(n_rows, n_classes, weight_bits, label_bits, total)

    def _fixed_point(self, targets: NDArray, bits: int) -> tuple[NDArray[np.int64], int]:
        self.low = float(targets.min())
        self.span = math.ldexp(1.0, math.frexp(float(targets.max()) - self.low)[1])
        self.resolution = self.span / 2.0**bits
        labels = np.minimum(np.rint((targets - self.low) / self.span * 2.0**bits).astype(np.int64), 2**bits - 1)
        any_set = int(np.bitwise_or.reduce(labels)) | 1 << (bits - 1)
        unused = (any_set & -any_set).bit_length() - 1  # ratings and counts need only a few bits
        return labels >> unused, bits - unused

    def _rules(self, n_rows: int, n_classes: int, weight_bits: int, label_bits: int, total: int) -> Rules:
        settings = self.settings
        criterion = ENTROPY if settings.criterion == "entropy" else GINI if n_classes > 2 else VARIANCE
        if not n_classes:
            impurity_per_gain = (self.span / 2.0**label_bits) ** 2
        else:
            impurity_per_gain = 2.0 if criterion == VARIANCE else 1.0
        return Rules(
            criterion=criterion,
            n_classes=n_classes,
            weight_bits=weight_bits,
            label_bits=label_bits,
            random_cuts=settings.random_cuts,
            max_depth=int(min(settings.max_depth or n_rows, (settings.max_leaf_nodes or n_rows + 1) - 1)),
            max_leaves=int(settings.max_leaf_nodes or 0),
            min_split=settings.smallest_split(n_rows),
            min_leaf=settings.smallest_leaf(n_rows),
            min_weight_share=float(settings.min_weight_fraction_leaf),
            min_gain_share=settings.min_impurity_decrease / impurity_per_gain,
            entropy_rounding=2.0 ** (total.bit_length() + 14),
            leaf_rounding=2.0 ** int(settings.n_estimators).bit_length(),
        )


def _most_repeats(expected: float) -> int:
    """A count that a bootstrap passes less than once in 10**20 draws."""
    return math.ceil(expected + 10 * math.sqrt(expected) + 15)


def _whole_weights(weights: NDArray, total_bits: int) -> NDArray[np.int64]:
    if weights.sum() < 2**total_bits and np.array_equal(weights, np.rint(weights)):
        return weights.astype(np.int64)
    if not np.ptp(weights):
        return np.ones(len(weights), np.int64)
    return np.maximum(np.rint(np.ldexp(weights, total_bits - math.frexp(weights.sum())[1])), 1).astype(np.int64)


def _chances(weights: NDArray) -> tuple[NDArray[np.float64], NDArray[np.uint32]]:
    chances = np.cumsum(weights)
    chances = chances / chances[-1:]
    return chances, np.searchsorted(chances, np.linspace(0, 1, len(chances), endpoint=False)).astype(np.uint32)
