"""Send a node's rows to its children."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewer.engine.compiling.compiler import SHUFFLES_ARE_FAST, inlined, signed, unsigned
from fewer.engine.compiling.vectors import (
    bits,
    compress,
    convert,
    count_bits,
    full,
    gather_words,
    lane_count,
    lane_numbers,
    load,
    lowest_bit,
    minimum,
    reinterpret,
    smallest,
    store,
    tail,
)
from fewer.engine.trees.arrays.fold import Rules
from fewer.engine.trees.arrays.ranks import NEAR, Ranked
from fewer.engine.trees.node.rows import NodeRows, row_shift

_PROBES = 16


@inlined
def partition(
    entries: NDArray, count: int, shift: int, spare: NDArray, ranks: NDArray, first_right: int, ranks_right: int
) -> tuple[int, int]:
    """Move the entries that go left to the front, in order. Returns their count, and the lowest rank on the right."""
    lanes = lane_count(entries)
    # Counted from the first rank on the right, those on the left wrap around to huge numbers.
    nearest, whole = np.uint32(ranks_right), (count & -lanes) * SHUFFLES_ARE_FAST
    left = right = 0
    if whole:
        nearests = full(lanes, nearest)
        for first in range(0, whole, lanes):
            some = load(entries, first, lanes)
            distances = gather_words(ranks, some >> shift) - first_right
            goes_right = distances < ranks_right
            store(entries, left, compress(some, distances >= ranks_right))
            store(spare, right, compress(some, goes_right))
            right += count_bits(bits(goes_right))
            left, nearests = first + lanes - right, minimum(nearests, distances)
        nearest = smallest(nearests)
    for position in range(whole, count):
        entry = entries[unsigned(position)]
        distance = np.uint32(ranks[unsigned(entry) >> unsigned(shift)] - first_right)
        entries[unsigned(left)] = spare[unsigned(right)] = entry  # to both sides, to avoid a branch
        right += distance < np.uint32(ranks_right)
        left, nearest = position + 1 - right, min(nearest, distance)
    following = load(entries, count, lanes)  # another node's, which a whole vector would overwrite
    store(entries, left, load(spare, 0, lanes))
    for first in range(lanes, right, lanes):
        store(entries, left + first, load(spare, first, lanes))
    store(entries, count, following)
    return signed(left), first_right + signed(nearest)


@inlined
def has_gap(rows: NodeRows, rules: Rules, ranked: Ranked, slot: int) -> bool:
    for row in range(rows.count * ranked.has_gaps[slot]):
        if ranked.ranks[slot, unsigned(rows.entries[unsigned(row)] >> row_shift(rules))] == ranked.missing[slot]:
            return True
    return False


@inlined
def midway(ranked: Ranked, slot: int, below: int, above: int) -> int:
    """The highest rank up to the midpoint of two ranks' values. Held-out rows may have ranks between the two."""
    values = tail(ranked.values, ranked.starts[slot])
    midpoint = (np.float64(values[unsigned(below)]) + values[unsigned(above)]) / 2
    rank, span = below, above - below
    while span > NEAR:
        step = (span + _PROBES - 1) // _PROBES
        probes = reinterpret(gather_words(values, minimum(lane_numbers(ranked.missing, _PROBES) * step + rank, above)))
        rank += step * (count_bits(_up_to(probes, midpoint)) - 1)
        span = min(step, above - rank)
    return rank + min(lowest_bit(~_up_to(load(values, rank, NEAR), midpoint)), span) - 1


@inlined
def _up_to(values: Any, limit: float) -> Any:
    return bits(convert(values, full(values, 0.0)) <= limit)
