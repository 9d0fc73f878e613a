"""What kind of boosted model to grow. The libraries' own habits are here too, as data."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal


class LossKind(IntEnum):
    SQUARED = 0
    LOGISTIC = 1
    SOFTMAX = 2


class Cut(IntEnum):
    """Where to cut among bins that hold none of a node's rows."""

    LOWEST = 0
    MIDDLE = 1
    HIGHEST = 2


@dataclass(frozen=True)
class Levels:
    """How a column of categories is split: its levels are sorted, and some are taken from either end."""

    singly_up_to: int = 0  # with so few levels, each is tried against the rest
    most_taken: int = 2**15
    least_rows: float = 0.0  # of a level that may be taken
    least_group: int = 0  # the rows on each side, and between two cuts that are tried
    smoothing: float = 0.0  # added to a level's hessian for sorting
    l2: float = 0.0  # added to the model's own
    by_value: bool = False  # sort by the value of a leaf that held the level, and take up to all levels but one
    zeroes_light: bool = False  # and give that value as 0 for a level under the least hessian
    gap_is_level: bool = False


@dataclass(frozen=True)
class Habits:
    """What a library does that none of its parameters changes."""

    bins: Literal["greedy", "percentiles", "sketch", "fine"]
    rounds_values: bool = False  # to single floats
    cut: Cut = Cut.LOWEST
    cut_with_gaps_left: Cut = Cut.HIGHEST
    unseen_gap: Literal["zero", "larger", "right"] = "right"
    counts_rows: bool = False  # or else a side's rows are estimated from its hessian
    retires_columns: bool = False  # a column with no valid split in a node is not tried below it
    fits_residuals: bool = False  # splits ignore the loss's curvature, and only the leaves use it
    moves_unsplit: bool = False  # a tree with no split still changes the scores
    draws_ties: bool = False  # or else the first of two equal columns wins
    bounded_gain: Literal["children", "all", "linear"] = "all"  # how monotone bounds enter a gain
    softmax_hessian: Callable[[int], float] = lambda n_classes: 1.0


@dataclass(frozen=True)
class Stopping:
    """When to stop early, judged by the loss on validation rows.

    `best` waits `patience` rounds for a new best and goes back to it. `oldest` stops when none of the last `patience`
    losses beats the one before them. `worst` stops when the newest beats none of the `patience` before it.
    """

    rule: Literal["best", "oldest", "worst"]
    patience: int
    tolerance: float = 0.0
    by_auc: bool = False


def every(available: int) -> int:
    return available


@dataclass(frozen=True)
class BoostingSettings:
    habits: Habits
    rounds: int = 100
    rate: float = 0.1
    max_leaves: int | None = None
    max_depth: int | None = None
    by_level: bool = False  # with `max_leaves`: split the oldest leaf first, and not the best
    least_rows: int = 0
    least_rows_to_split: int = 2
    least_hessian: float = 0.0
    least_gain: float = 0.0
    l1: float = 0.0
    l2: float = 0.0
    max_bins: int = 255
    least_bin_rows: int = 3
    row_share: float = 1.0
    rounds_per_sample: int | None = 1  # None draws rows for each class's tree
    per_tree: Callable[[int], int] = every  # how many columns are drawn, of so many
    per_level: Callable[[int], int] = every
    per_node: Callable[[int], int] = every
    levels: Levels = Levels()
    stopping: Stopping | None = None
    seed: int = 0
