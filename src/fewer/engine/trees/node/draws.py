"""Every random choice in a tree, as a function of the seed, the node's path and the feature.

Each feature holds a *ticket* at each node. The node tries the features with the lowest tickets, and the lowest ticket
wins a tie. Since a ticket does not depend on which other features are present, a subset has one tree however it was
reached.
"""

from typing import Any

import numpy as np

from fewer.engine.compiling.compiler import inlined, signed, unsigned
from fewer.engine.compiling.vectors import bits, compress, count_bits, lane_numbers, largest, load, store, where
from fewer.engine.trees.arrays.matrix import MatrixShape
from fewer.engine.trees.arrays.workspace import LAST_TICKET, WORD, Workspace

_LANES = 16


@inlined
def derive(key: int, branch: int) -> int:
    """An unrelated 63-bit key for each branch (the SplitMix64 finaliser)."""
    mixed = np.uint64(key) + np.uint64(branch + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return signed((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(1))


@inlined
def below(key: int, limit: int) -> int:
    """A number from 0 up to `limit`, made from the key's high bits."""
    return (key >> 32) * limit >> 31


@inlined
def ticket(salt: Any, key: int) -> Any:
    """Of one feature or a vector of them. Each step is one to one, so tickets at a node all differ."""
    mixed = (salt ^ (key & LAST_TICKET)) * 0x2C1B3C6D & LAST_TICKET
    return (mixed ^ (mixed >> 15)) * 0x297A2D39 & LAST_TICKET


@inlined
def last_drawn(work: Workspace, shape: MatrixShape, key: int, wanted: int) -> int:
    """A number that exactly `wanted` features' tickets are at or below."""
    if wanted == shape.features:
        return LAST_TICKET
    for first in range(0, shape.width, WORD):
        tickets = ticket(load(work.matrix.salts, first, WORD), key)
        store(work.tickets, first, tickets | load(work.matrix.no_ticket, first, WORD))
    return _by_comparing(work, shape, wanted) if shape.width <= _LANES else _by_guessing(work, shape, wanted)


@inlined
def _by_comparing(work: Workspace, shape: MatrixShape, wanted: int) -> int:
    """Every ticket with every other, which takes no branch."""
    tickets = load(work.tickets, 0, _LANES)
    lower = tickets ^ tickets
    for other in range(shape.width):
        lower = where(tickets > work.tickets[unsigned(other)], lower + 1, lower)
    return signed(largest(where(lower < wanted, tickets, 0)))


@inlined
def _by_guessing(work: Workspace, shape: MatrixShape, wanted: int) -> int:
    """Tickets are uniform, so interpolate."""
    low, low_count, high, high_count = -1, 0, LAST_TICKET, shape.features
    while high_count > wanted:
        guess = low + 1 + int((high - low - 1) * ((wanted - low_count + 0.5) / (high_count - low_count + 1)))
        count = 0
        for first in range(0, shape.width, WORD):
            count += count_bits(bits(load(work.tickets, first, WORD) <= guess))
        short = count < wanted
        low, low_count = (guess, count) if short else (low, low_count)
        high, high_count = (high, high_count) if short else (guess, count)
    return high


@inlined
def list_candidates(work: Workspace, width: int, key: int, tried: int, last: int, with_added: bool) -> int:
    """List the columns with tickets above `tried` and up to `last`, and if asked the added ones below `tried` too."""
    count = 0
    for first in range(0, width, _LANES):
        columns, salts = lane_numbers(work.candidates, _LANES) + first, load(work.matrix.salts, first, _LANES)
        tickets = ticket(salts, key)
        wanted = (tickets <= last) & (columns < width)
        if tried >= 0:
            wanted &= (tickets > tried) | (load(work.matrix.added, first, _LANES) * int(with_added) > 0)
        store(work.candidates, count, compress(columns, wanted))
        store(work.salts, count, compress(salts, wanted))
        count += count_bits(bits(wanted))
    return count
