"""Send rows down trees that are already grown."""

from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.fold import Bins
from fewer.engine.boosting.arrays.workspace import Trees
from fewer.engine.compiling.compiler import inlined, kernel, signed, unsigned
from fewer.engine.compiling.vectors import is_raised


@inlined
def _descend(trees: Trees, root: int, at: int, bins: Bins, row: int, donor: int, is_swapped: Any) -> int:
    """The leaf that a row reaches from a node, with the donor's values in the swapped columns."""
    while trees.nodes[unsigned(root + at)].column >= 0:
        node = trees.nodes[unsigned(root + at)]
        column = unsigned(node.column)
        source = unsigned(donor if is_swapped[column] else row)
        own = signed(bins.wide[column, source] if len(bins.wide) else bins.narrow[column, source])
        if not own:
            goes_left = node.gap_goes_left
        elif node.cut < 0:
            goes_left = trees.members[root + at, own >> 6] >> unsigned(own & 63) & np.uint64(1) != 0
        else:
            goes_left = own <= node.cut
        at = signed(node.left) + 1 - signed(goes_left)
    return at


@kernel
def replay(trees: Trees, n_trees: int, bins: Bins, rows: Any, scores: Any, reached: Any, none: Any, flag: Any) -> None:
    """Add the first trees to the scores of a range of rows, and note each row's leaves if `reached` has room."""
    for tree in range(n_trees):
        root, own = trees.starts[tree], scores[tree % len(scores)]
        for row in range(rows[0], rows[1]):
            leaf = _descend(trees, root, signed(0), bins, row, row, none)
            own[row] += trees.nodes[root + leaf].value
            if len(reached):
                reached[tree, row - rows[0]] = leaf
        if is_raised(flag):
            return


@kernel
def add_detours(
    trees: Trees, users: Any, bins: Bins, first_row: int, reached: Any, swap: Any, forks: Any, changes: Any
) -> None:
    """What swapping some columns' values does to the scores. A row is walked only from where it first meets one."""
    is_swapped, donors = swap
    for tree in users:
        root, own = trees.starts[tree], changes[tree % len(changes)]
        forks[0] = -1
        for at in range(trees.starts[tree + 1] - root):
            node = trees.nodes[root + at]
            if node.column >= 0:
                forks[node.left] = forks[node.left + 1] = at if forks[at] < 0 and is_swapped[node.column] else forks[at]
        for row in range(len(donors)):
            old = signed(reached[tree, row])
            if forks[old] >= 0:
                new = _descend(trees, root, forks[old], bins, first_row + row, donors[row], is_swapped)
                own[row] += np.float64(trees.nodes[root + new].value) - trees.nodes[root + old].value
