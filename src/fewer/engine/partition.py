"""Send a node's rows to its children. To avoid a branch, a row is written to both sides and only one advances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewer.engine.compiler import inlined, signed, unsigned
from fewer.engine.cuts import Rows
from fewer.engine.ranks import Ranked
from fewer.engine.workspace import Workspace

_ABOVE_ALL_VALUES = 1e300


@inlined
def split_rows(work: Workspace, ranked: Ranked, column: int, cut: int, rows: Rows) -> tuple[int, float, bool]:
    """Move ranks up to `cut` to the front. Returns their count, the midpoint threshold, and the side for gaps."""
    slot = work.matrix.slots[column]
    ranks, missing = ranked.ranks[slot], signed(ranked.missing[slot])
    lowest = missing * work.matrix.gaps_first[column]
    left = right = highest = 0
    following = missing
    for position in range(len(rows.numbers)):
        row, payload = rows.numbers[position], rows.payloads[position]
        rank = signed(ranks[row])
        goes_right = (rank > cut) & (rank != lowest)
        rows.numbers[unsigned(left)] = work.spare_rows[unsigned(right)] = row
        rows.payloads[unsigned(left)] = work.spare_payloads[unsigned(right)] = payload
        left, right = left + 1 - goes_right, right + goes_right
        following, highest = min(following, rank | (goes_right - 1) & 0x7FFFFFFF), max(highest, rank)
    for position in range(right):
        rows.numbers[unsigned(left + position)] = work.spare_rows[position]
        rows.payloads[unsigned(left + position)] = work.spare_payloads[position]
    start = signed(ranked.starts[slot])
    midpoint = np.float64(ranked.values[unsigned(start + cut)]) / 2 + ranked.values[unsigned(start + following)] / 2
    return left, min(midpoint, _ABOVE_ALL_VALUES), lowest > 0 if highest == missing else left > right


@inlined
def rank_at(ranked: Ranked, slot: int, threshold: float) -> int:
    """The highest rank whose value is at most `threshold`."""
    start = signed(ranked.starts[slot])
    rank, span = 0, signed(ranked.missing[slot])
    while span > 1:
        half = span >> 1
        rank += half * (ranked.values[unsigned(start + rank + half)] <= threshold)
        span -= half
    return rank


@inlined
def goes_left(ranked: Ranked, node: Any, row: int) -> bool:
    slot = unsigned(node.feature)
    value = ranked.values[ranked.starts[slot] + ranked.ranks[slot, row]]
    return (value <= node.threshold) | (node.missing_left & (value == np.inf))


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
