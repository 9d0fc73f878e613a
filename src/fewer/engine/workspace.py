"""The arrays that trees live in, and the scratch space that one thread grows them with."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fewer.engine.ranks import Ranked
from fewer.engine.sample import Fold
from fewer.engine.vectors import VECTOR_BYTES

WORD = 64
"""Columns are drawn this many at a time, one bit each."""

UNGROWN, FINISHED = 0, -1
"""Children without a record: one not looked at yet, and a leaf that no feature could ever split."""

NO_FEATURE = -1
"""Marks the record of a leaf that none of its drawn features could split, though another might."""

NODE = np.dtype(
    [
        ("gain", np.float64),
        ("feature", np.int32),
        ("first_right", np.uint32),
        ("ranks_right", np.uint32),  # how many ranks from `first_right` go right; the highest stands for a gap
        ("last_drawn", np.uint32),  # the node tried every feature whose ticket is at most this
        ("held_cut", np.int32),
        ("left", np.int32),
        ("right", np.int32),
        ("pruned", np.bool_),
    ],
    align=True,
)

SPAN = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "held_start", "held_stop", "node", "parent", "depth", "key")]
)
"""A node's place in a tree's `rows` and `held`, and how it was reached."""


class Tree(NamedTuple):
    """Every node owns a slice of `rows` and of `held`.

    A node's record sits in `nodes` at the position where its rows are cut, so regrowing a subtree needs no allocator.
    No cut falls at position 0: that record has the root as its left child and the number of rows as its right.
    """

    nodes: NDArray
    rows: NDArray[np.uint32]
    payloads: NDArray
    held: NDArray[np.uint32]  # positions in the sample's held-out rows


def allocate_trees(fold: Fold, count: int) -> Tree:
    """Room for `count` trees, along a first axis."""
    sample = fold.sample
    shape = (count, _most_rows(fold) + 1)
    held = np.empty((count, len(sample.held)), np.uint32)
    return Tree(np.empty(shape, NODE), np.empty(shape, np.uint32), np.empty(shape, sample.payloads.dtype), held)


def forest_bytes(fold: Fold) -> int:
    per_row = NODE.itemsize + 4 + fold.sample.payloads.itemsize
    return fold.settings.n_estimators * (_most_rows(fold) * per_row + 4 * len(fold.sample.held))


def _most_rows(fold: Fold) -> int:
    return min(len(fold.sample.rows), fold.sample.draws or len(fold.sample.rows))


class Matrix(NamedTuple):
    """One subset's ranks stored by row, so that a vector load fetches many columns.

    A feature with gaps takes two columns: the first ranks them last, and the second ranks them first.
    """

    ranks: NDArray  # [row * width + column]
    slots: NDArray[np.uint32]
    salts: NDArray[np.uint32]
    gaps_first: NDArray[np.uint32]
    present: NDArray[np.uint64]  # a bit for each column
    leading: NDArray[np.uint64]  # a bit for each feature's first column
    added: NDArray[np.uint64]  # a bit for each column that the parent subset lacks
    changed: NDArray[np.uint32]  # slots that only one of this subset and its parent has


class Workspace(NamedTuple):
    matrix: Matrix
    tickets: NDArray[np.uint32]  # by column
    candidates: NDArray[np.uint32]  # the columns to try, and by candidate:
    gains: NDArray[np.float64]
    cuts: NDArray[np.uint32]  # the highest rank that goes left
    cells: NDArray  # [row * stride + lane]
    lowest: NDArray  # the range of ranks in each lane
    highest: NDArray
    weights: NDArray[np.float64]
    weighted_labels: NDArray[np.float64]
    classes: NDArray[np.uint32]  # those present in the node
    class_totals: NDArray[np.float64]
    class_left: NDArray[np.float64]  # [class * lanes + lane]
    spare_rows: NDArray[np.uint32]
    spare_payloads: NDArray
    stack: NDArray
    leaves: NDArray
    splits: NDArray[np.uint32]
    leaf_value: NDArray[np.float64]
    stop_flag: NDArray[np.int32]


def allocate_workspace(ranked: Ranked, fold: Fold, width: int, parent_width: int, stop_flag: NDArray) -> Workspace:
    """Enough for subsets of up to `width` columns, counting a feature with gaps twice."""
    sample, n_classes = fold.sample, max(fold.rules.n_classes, 1)
    cell_type, rows = sample.payloads.dtype, _most_rows(fold) + 1
    lanes, words = VECTOR_BYTES // cell_type.itemsize, width // WORD + 1
    by_column = np.zeros((6, (words + 1) * WORD), np.uint32)
    matrix = Matrix(
        np.empty(ranked.ranks.shape[1] * width + lanes, ranked.ranks.dtype),
        *by_column[:3],
        *np.empty((3, words), np.uint64),
        np.empty(width + parent_width, np.uint32),
    )
    return Workspace(
        matrix=matrix,
        tickets=by_column[3],
        candidates=by_column[4],
        gains=np.empty(by_column.shape[1]),
        cuts=by_column[5],
        cells=_aligned((rows + 1) * lanes, cell_type),
        lowest=np.empty(lanes, cell_type),
        highest=np.empty(lanes, cell_type),
        weights=np.empty(rows),
        weighted_labels=np.empty(rows),
        classes=np.empty(n_classes + 1, np.uint32),
        class_totals=np.empty(n_classes),
        class_left=np.empty(n_classes * lanes),
        spare_rows=np.empty(max(len(sample.rows), len(sample.held)) + 1, np.uint32),
        spare_payloads=np.empty(rows, cell_type),
        stack=np.empty(min(rows, fold.rules.max_depth) + 2, SPAN),
        leaves=np.empty(rows, SPAN),
        splits=np.empty(rows, np.uint32),
        leaf_value=np.empty(fold.n_outputs),
        stop_flag=stop_flag,
    )


def _aligned(length: int, dtype: DTypeLike) -> NDArray:
    """An array on a cache line's boundary: a vector that straddles two lines takes twice as long."""
    size = np.dtype(dtype).itemsize
    padded = np.empty(length + math.ceil(VECTOR_BYTES / size), dtype)
    skip = -padded.__array_interface__["data"][0] % VECTOR_BYTES // size
    return padded[skip : skip + length]
