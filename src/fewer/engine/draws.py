"""Every random choice in a tree, as a function of the seed, the node's path and the feature.

Each feature holds a *ticket* at each node. The node tries the features with the lowest tickets, and the lowest ticket
wins a tie. Since a ticket does not depend on which other features are present, a subset has one tree however it was
reached.
"""

from typing import Any

import numpy as np

from fewer.engine.compiler import inlined, signed, unsigned
from fewer.engine.matrix import Shape
from fewer.engine.vectors import bits, count_bits, load, lowest_bit, store
from fewer.engine.workspace import WORD, Workspace

LAST_TICKET = 0xFFFFFFFF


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
def issue_tickets(work: Workspace, width: int, key: int) -> None:
    for first in range(0, width, WORD):
        store(work.tickets, first, ticket(load(work.matrix.salts, first, WORD), key))


@inlined
def last_drawn(work: Workspace, shape: Shape, wanted: int) -> int:
    """A number that exactly `wanted` features' tickets are at or below. Tickets are uniform, so interpolate."""
    low, low_count, high, high_count = -1, 0, LAST_TICKET, shape.features
    while high_count > wanted:
        guess = low + 1 + int((high - low - 1) * ((wanted - low_count + 0.5) / (high_count - low_count + 1)))
        count = 0
        for word in range((shape.width + WORD - 1) // WORD):
            count += count_bits(bits(load(work.tickets, word * WORD, WORD) <= guess) & work.matrix.leading[word])
        short = count < wanted
        low, low_count = (guess, count) if short else (low, low_count)
        high, high_count = (high, high_count) if short else (guess, count)
    return high


@inlined
def list_candidates(work: Workspace, width: int, tried: int, last: int, with_added: bool) -> int:
    """List the columns with tickets above `tried` and up to `last`, and if asked the added ones below `tried` too."""
    count = 0
    for word in range((width + WORD - 1) // WORD):
        tickets = load(work.tickets, word * WORD, WORD)
        wanted = bits(tickets <= last) & work.matrix.present[word]
        if tried >= 0:
            wanted &= bits(tickets > tried) | work.matrix.added[word] * np.uint64(with_added)
        while wanted:
            work.candidates[unsigned(count)] = word * WORD + lowest_bit(wanted)
            wanted &= wanted - np.uint64(1)
            count += 1
    return count
