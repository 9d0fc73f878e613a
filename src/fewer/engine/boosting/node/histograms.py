"""Add up a node's pairs by bin."""

from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.fold import LANES
from fewer.engine.compiling.compiler import inlined, unsigned
from fewer.engine.compiling.vectors import full, load, store


@inlined
def fill(sums: Any, size: int, cells: Any, lanes: int, rows: Any, pairs: Any, count: int) -> None:
    for place in range(0, size, LANES):
        store(sums, place, full(LANES, np.uint64(0)))
    # Each call has a constant width, so its inner loop is unrolled.
    if lanes >> 6:
        _add_rows(sums, cells, rows, pairs, count, 8)
    elif lanes >> 4:
        _add_rows(sums, cells, rows, pairs, count, 6)
    elif lanes >> 2:
        _add_rows(sums, cells, rows, pairs, count, 4)
    else:
        _add_rows(sums, cells, rows, pairs, count, 2)


@inlined
def _add_rows(sums: Any, cells: Any, rows: Any, pairs: Any, count: int, width: int) -> None:
    for place in range(unsigned(count)):
        first, pair = rows[place] * unsigned(LANES), pairs[place]
        for lane in range(unsigned(width)):
            sums[cells[first + lane]] += pair


@inlined
def finish(sums: Any, rest: Any, size: int, is_running: bool, subtracts: bool) -> None:
    """Turn sums into running sums, and take them from the parent's, which leaves the sibling's."""
    running = full(LANES, np.uint64(0))
    for place in range(0, size, LANES):
        running = running + load(sums, place, LANES) if is_running else load(sums, place, LANES)
        store(sums, place, running)
        if subtracts:
            store(rest, place, load(rest, place, LANES) - running)
