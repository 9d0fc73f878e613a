"""Send a node's rows to its children, keeping their order."""

from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.fold import LANES
from fewer.engine.boosting.arrays.workspace import Rows
from fewer.engine.compiling.compiler import inlined, signed, unsigned
from fewer.engine.compiling.vectors import count_bits, load, permute, store


@inlined
def mark_sides(sides: Any, bins: int, members: Any, leaf: Any) -> None:
    cut = leaf.cut
    if cut < 0:
        for level in range(unsigned(bins)):
            sides[level] = members[level >> unsigned(6)] >> (level & unsigned(63)) & np.uint64(1)
    else:
        for level in range(bins):
            sides[unsigned(level)] = level <= cut
    sides[0] = leaf.gap_goes_left


@inlined
def partition(work: Rows, bins: Any, start: int, stop: int) -> int:
    """Returns where the right side begins. No branch depends on a row, since none could be foreseen."""
    rows, spare, sides, orders = work
    left, right, whole = start, 0, stop - (stop - start) % LANES
    for first in range(start, whole, LANES):
        mask = 0
        for lane in range(LANES):
            mask = 2 * mask + signed(sides[bins[rows[unsigned(first + LANES - 1 - lane)]]])
        group = load(rows, first, LANES)
        store(rows, left, permute(group, load(orders, mask * LANES, LANES)))
        store(spare, right, permute(group, load(orders, (255 - mask) * LANES, LANES)))
        left, right = left + count_bits(mask), right + LANES - count_bits(mask)
    for place in range(whole, stop):
        row = rows[unsigned(place)]
        rows[unsigned(left)] = spare[unsigned(right)] = row
        left, right = left + signed(sides[bins[row]]), right + 1 - signed(sides[bins[row]])
    for place in range(right):
        rows[unsigned(left + place)] = spare[unsigned(place)]
    return left
