"""Send rows down trees that are already grown."""

from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.fold import Bins
from fewer.engine.boosting.arrays.workspace import Trees
from fewer.engine.compiling.compiler import inlined, kernel, signed, unsigned
from fewer.engine.compiling.vectors import is_raised, tail


@inlined
def _descend(trees: Trees, root: int, bins: Bins, walkers: Any, count: int, swap: Any) -> None:
    """Move the first walkers to their leaves, with their donors' values in the swapped columns.

    All take one step before any takes the next, and no branch depends on a row, so the steps overlap.
    """
    (at, moving), (first_row, is_swapped, donors) = walkers, swap
    nodes, members = tail(trees.nodes, root), trees.members[root:]
    while count:
        left = 0
        for place in range(unsigned(count)):
            row = moving[place]
            node = nodes[at[row]]
            column, source = unsigned(node.column), unsigned(first_row + row)
            if len(donors):
                source = unsigned(donors[row]) if is_swapped[column] else source
            own = signed(bins.wide[column, source] if len(bins.wide) else bins.narrow[column, source])
            goes_left = signed(own <= node.cut)
            if members.shape[1]:
                word = members[at[row], unsigned(own >> 6 if node.cut < 0 else 0)]
                goes_left |= signed(word >> unsigned(own & 63)) & signed(node.cut < 0)
            at[row] = node.left + 1 - (goes_left if own else signed(node.gap_goes_left))
            moving[unsigned(left)] = row
            left += nodes[at[row]].column >= 0
        count = left


@kernel
def replay(
    trees: Trees, n_trees: int, bins: Bins, scores: Any, reached: Any, walkers: Any, swap: Any, flag: Any
) -> None:
    """Add the first trees to the scores from a first row on, and note each row's leaves if `reached` has room."""
    at, moving = walkers
    for tree in range(n_trees):
        root, own = trees.starts[tree], tail(scores[tree % len(scores)], swap[0])
        for row in range(len(at)):
            at[row], moving[row] = 0, row
        _descend(trees, root, bins, walkers, len(at) if trees.nodes[root].column >= 0 else 0, swap)
        for row in range(len(at)):
            own[row] += trees.nodes[unsigned(root + at[row])].value
        for row in range(len(at) if len(reached) else 0):
            reached[tree, row] = at[row]
        if is_raised(flag):
            return


@kernel
def add_detours(
    trees: Trees, users: Any, bins: Bins, reached: Any, walkers: Any, swap: Any, forks: Any, changes: Any
) -> None:
    """What swapping some columns' values does to the scores. A row is walked only from where it first meets one."""
    (at, moving), is_swapped = walkers, swap[1]
    for tree in users:
        root, own, old, count = trees.starts[tree], changes[tree % len(changes)], reached[tree], 0
        nodes, forks[0] = tail(trees.nodes, root), -1
        for number in range(trees.starts[tree + 1] - root):
            if nodes[number].column >= 0:
                is_first = forks[number] < 0 and is_swapped[nodes[number].column]
                forks[nodes[number].left] = forks[nodes[number].left + 1] = number if is_first else forks[number]
        for row in range(len(at)):
            fork = forks[old[row]]
            at[row], moving[unsigned(count)] = fork if fork >= 0 else signed(old[row]), row
            count += fork >= 0
        _descend(trees, root, bins, walkers, count, swap)
        for row in range(len(at)):
            own[row] += np.float64(nodes[at[row]].value) - nodes[old[row]].value
