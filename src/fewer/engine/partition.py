"""Send a node's rows to its children. To avoid a branch, a row is written to both sides and only one advances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewer.engine.compiler import inlined, signed, unsigned
from fewer.engine.cuts import Rows
from fewer.engine.ranks import Ranked
from fewer.engine.workspace import Workspace


@inlined
def split_rows(work: Workspace, ranked: Ranked, column: int, cut: int, rows: Rows) -> tuple[int, int, bool]:
    """Move ranks up to `cut` to the front. Returns their count, the lowest rank on the right, and the side for gaps."""
    slot = work.matrix.slots[column]
    ranks, missing = ranked.ranks[slot], signed(ranked.missing[slot])
    gaps_first = work.matrix.gaps_first[column]
    # Counted from just above the cut, the ranks on the left wrap around to huge numbers.
    first_right, ranks_right = np.uint32(cut + 1), np.uint32(missing - cut - gaps_first)
    left = right = unsigned(0)
    nearest = ranks_right
    for position in range(len(rows.numbers)):
        row, payload = rows.numbers[position], rows.payloads[position]
        distance = np.uint32(ranks[row] - first_right)
        rows.numbers[left] = work.spare_rows[right] = row
        rows.payloads[left] = work.spare_payloads[right] = payload
        left, right = left + unsigned(distance >= ranks_right), right + unsigned(distance < ranks_right)
        nearest = min(nearest, distance)
    for position in range(right):
        rows.numbers[left + position] = work.spare_rows[position]
        rows.payloads[left + position] = work.spare_payloads[position]

    missing_left = left > right
    for row in rows.numbers[: len(rows.numbers) * ranked.has_gaps[slot]]:
        if ranks[row] == missing:
            missing_left = gaps_first > 0
            break
    return signed(left), cut + 1 + signed(nearest), missing_left


@inlined
def midway(ranked: Ranked, slot: int, below: int, above: int) -> int:
    """The highest rank up to the midpoint of two ranks' values. Held-out rows may have ranks between the two."""
    values = ranked.values[ranked.starts[slot] :]
    midpoint = (np.float64(values[unsigned(below)]) + values[unsigned(above)]) / 2
    rank, span = below, above - below
    while span > 1:
        half = span >> 1
        rank += half * (values[unsigned(rank + half)] <= midpoint)
        span -= half
    return rank


@inlined
def goes_left(ranked: Ranked, node: Any, row: int) -> bool:
    return np.uint32(ranked.ranks[unsigned(node.feature), row] - node.first_right) >= node.ranks_right


@inlined
def split_held(ranked: Ranked, node: Any, held_rows: NDArray, held: NDArray) -> int:
    """Move the held-out rows that go left to the front, and return their count."""
    left = 0
    for position in range(len(held)):
        entry = held[position]
        held[position] = held[unsigned(left)]
        held[unsigned(left)] = entry
        left += goes_left(ranked, node, held_rows[entry])
    return left
