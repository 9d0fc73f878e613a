"""Lay out one subset's features by row, and note how it differs from its parent subset."""

from typing import NamedTuple

from numpy.typing import NDArray

from fewer.engine.compiling.compiler import inlined, unsigned
from fewer.engine.trees.arrays.ranks import Ranked
from fewer.engine.trees.arrays.workspace import LAST_TICKET, Matrix

FEW_LEVELS = 8
_ROWS_AT_ONCE = 128  # their part of the matrix stays in the cache while every column is written


class MatrixShape(NamedTuple):
    width: int  # columns of the matrix
    plain: int  # how many of them, at the front, have few values
    features: int
    crowded: bool  # whether any of them is
    drawn: int  # features that a node tries
    changed: int  # entries of `Matrix.changed`
    redraw: bool  # the parent's nodes tried another number of features
    no_newcomers: bool  # every node of the parent tried every feature that is left


@inlined
def fill_matrix(matrix: Matrix, ranked: Ranked, slots: NDArray, parent_slots: NDArray) -> tuple[int, int, int]:
    """Both lists ascend. Returns the matrix's width and the number of changed features."""
    matrix.no_ticket[:] = LAST_TICKET
    width = len(slots)
    for slot in slots:
        width += ranked.has_gaps[slot]
    matrix.gaps_first[width] = 0  # a wider subset may have left a 1, and the last column would seem to have a twin
    front, back, changed, passed = 0, width, 0, 0
    for slot in slots:
        while passed < len(parent_slots) and parent_slots[passed] < slot:
            matrix.changed[changed] = parent_slots[passed]
            changed, passed = changed + 1, passed + 1
        is_new = passed == len(parent_slots) or parent_slots[passed] != slot
        matrix.changed[changed] = slot
        changed, passed = changed + is_new, passed + (not is_new)
        # Columns with few values go to the front, where they fill whole vectors that need no sorting.
        copies = 1 + ranked.has_gaps[slot]
        if ranked.missing[slot] <= FEW_LEVELS:
            first, front = front, front + copies
        else:
            first = back = back - copies
        for gaps_first in range(copies):
            column = first + gaps_first
            matrix.slots[column], matrix.salts[column], matrix.gaps_first[column] = slot, ranked.salts[slot], gaps_first
            matrix.no_ticket[column], matrix.added[column] = LAST_TICKET * gaps_first, is_new
    for slot in parent_slots[passed:]:
        matrix.changed[changed] = slot
        changed += 1
    _copy_ranks(matrix, ranked, width)
    return width, front, changed


@inlined
def _copy_ranks(matrix: Matrix, ranked: Ranked, width: int) -> None:
    for first in range(0, ranked.ranks.shape[1], _ROWS_AT_ONCE):
        for column in range(width):
            slot = matrix.slots[column]
            source, target = ranked.ranks[slot][first : first + _ROWS_AT_ONCE], matrix.ranks[first * width + column :]
            lowest = ranked.missing[slot] * matrix.gaps_first[column]
            for row in range(len(source)):
                target[unsigned(row * width)] = 0 if source[row] == lowest else source[row]


@inlined
def any_crowded(ranked: Ranked, slots: NDArray) -> bool:
    found = False
    for slot in slots:
        found |= ranked.crowded[slot]
    return found
