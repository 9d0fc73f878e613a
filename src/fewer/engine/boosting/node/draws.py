"""Every random choice, as a function of the seed and of where it is made."""

from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.fold import LANES
from fewer.engine.compiling.compiler import inlined, signed, unsigned


@inlined
def scramble(key: int, branch: int) -> int:
    """An unrelated 63-bit key for each branch (MurmurHash3's finaliser)."""
    word = np.uint64(key) ^ np.uint64(branch + 1) * np.uint64(0xD6E8FEB86659FD93)
    word = (word ^ word >> np.uint64(33)) * np.uint64(0xFF51AFD7ED558CCD)
    word = (word ^ word >> np.uint64(33)) * np.uint64(0xC4CEB9FE1A85EC53)
    return signed(word >> np.uint64(1))


@inlined
def draw_rows(rows: Any, rules: Any, key: int) -> int:
    """Put the sample first, and return its size. The other rows only follow the tree."""
    n_train, limit = rules.n_train, rules.row_limit
    for row in range(rules.n_rows):
        rows[unsigned(row)] = row
    if limit >= 2**31:
        return n_train
    taken = 0
    for row in range(n_train):
        is_taken, other = scramble(key, row) >> 32 < limit, rows[unsigned(taken)]
        rows[unsigned(row)] = other if is_taken else row
        rows[unsigned(taken)] = row if is_taken else other
        taken += is_taken
    return taken


@inlined
def shuffle_first(deck: Any, count: int, among: int, key: int) -> None:
    """Bring a random `count` of the first `among` to the front."""
    for place in range(count if count < among else 0):
        other = place + ((scramble(key, place) >> 32) * (among - place) >> 31)
        deck[place], deck[other] = deck[other], deck[place]


@inlined
def mark_lanes(lanes: Any, deck: Any, count: int) -> None:
    for block in range(len(lanes)):
        lanes[block] = 0
    for place in range(count):
        if deck[place] >= 0:
            lanes[deck[place] // LANES] |= 1 << deck[place] % LANES
