"""Replace each feature's values by their ranks, once, so that trees compare small integers.

A feature with L distinct values has ranks 1 to L, and L + 1 for a missing value. Its entries in `values` are
-inf, the L values, and +inf.

Random cuts need distances as well as order. For them a table is ranked *by value*: a rank is the value's own bits,
rearranged so that they sort as it does.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fewer.engine.compiling.compiler import inlined, kernel, signed

MISSING_VALUE = 0xFFFFFFFF
"""The rank of a gap in a table that is ranked by value."""

NEAR = 32
"""So many of `values` can be read at once, from anywhere."""

TOLERANCE = np.float32(1e-7)
"""scikit-learn does not cut between neighbours in a node that are this close.

Such values share a rank, except in a *crowded* feature. There they form long chains, which break in different places in
different nodes, so every value keeps a rank of its own.
"""

_CROWD_SHARE = 0.01
_LOW_HALF = 0xFFFFFFFF
_FIRST_SHADOW = 2**31  # an identity above any real feature's


class Ranked(NamedTuple):
    """Arrays by slot: the place of a feature in the order in which they were added."""

    ranks: NDArray  # [slot, row]
    values: NDArray[np.float32]  # [starts[slot] + rank]
    starts: NDArray[np.uint64]
    missing: NDArray[np.uint32]  # the rank that stands for a missing value
    has_gaps: NDArray[np.bool_]
    crowded: NDArray[np.bool_]
    salts: NDArray[np.uint32]  # seeds the feature's random draws, whatever its slot
    units: NDArray[np.uint32]  # features of one unit are shuffled together


class RankedTable:
    """The features ranked so far. Adding more replaces `arrays`, and leaves earlier copies valid."""

    def __init__(self, n_rows: int, capacity: int, *, by_value: bool = False) -> None:
        self.count, self.n_with_gaps, self.by_value = 0, 0, by_value
        self.arrays = _allocate(capacity, n_rows, np.uint32 if by_value or n_rows >= 0xFFFF else np.uint16)

    def add(self, features: NDArray[np.float32], identities: NDArray, units: NDArray) -> NDArray[np.uint32]:
        """Rank `features[feature, row]`, and return their slots."""
        slots = np.arange(self.count, self.count + len(features), dtype=np.uint32)
        self.reserve(self.count + len(features))
        features = np.require(features, np.float32, "CW")
        keys = np.empty(features.shape, np.uint64)
        _pack_keys(features.view(np.uint32), keys)
        keys.sort(axis=1)
        _assign_ranks(features, keys, self.arrays, self.count, self.by_value)
        self.arrays.salts[slots] = _scramble(identities)
        self.arrays.units[slots] = units
        self.n_with_gaps += int(self.arrays.has_gaps[slots].sum())
        self.count += len(features)
        return slots

    def beside_shadows(self, slots: NDArray, rng: np.random.Generator) -> "RankedTable":
        """A table of these features followed by a copy of each, with every unit's rows shuffled on their own."""
        doubled, twice = RankedTable(0, 0), np.tile(slots, 2)
        by_slot = {name: array[twice] for name, array in self.arrays._asdict().items() if name != "values"}
        doubled.count, doubled.arrays = len(twice), self.arrays._replace(**by_slot)
        doubled.n_with_gaps = int(by_slot["has_gaps"].sum())
        ranks, salts, units = (by_slot[name][len(slots) :] for name in ("ranks", "salts", "units"))
        salts[:] = _scramble(np.arange(len(slots)) + _FIRST_SHADOW)
        units += units.max() + 1
        sizes = np.bincount(units)
        alone = sizes[units] == 1
        ranks[alone] = rng.permuted(ranks[alone], axis=1)
        for unit in np.flatnonzero(sizes > 1):
            ranks[units == unit] = rng.permutation(ranks[units == unit], axis=1)
        return doubled

    def reserve(self, needed: int) -> None:
        capacity, n_rows = self.arrays.ranks.shape
        if needed > capacity:
            grown = _allocate(max(needed, 2 * capacity), n_rows, self.arrays.ranks.dtype)
            used = int(self.arrays.starts[self.count])
            for name, old, new in zip(Ranked._fields, self.arrays, grown, strict=True):
                length = {"values": used, "starts": self.count + 1}.get(name, self.count)
                new[:length] = old[:length]
            self.arrays = grown


def _allocate(capacity: int, n_rows: int, rank_type: DTypeLike) -> Ranked:
    return Ranked(
        ranks=np.empty((capacity, n_rows), rank_type),
        values=np.empty(capacity * (n_rows + 2) + NEAR, np.float32),  # only the part that is written takes up memory
        starts=np.zeros(capacity + 1, np.uint64),
        missing=np.empty(capacity, np.uint32),
        has_gaps=np.empty(capacity, np.bool_),
        crowded=np.empty(capacity, np.bool_),
        salts=np.empty(capacity, np.uint32),
        units=np.empty(capacity, np.uint32),
    )


def _scramble(identities: NDArray) -> NDArray[np.uint32]:
    """One to one, so that two features never draw the same number."""
    salts = (identities.astype(np.uint32) + np.uint32(1)) * np.uint32(0x9E3779B1)
    salts = (salts ^ (salts >> 16)) * np.uint32(0x85EBCA6B)
    return salts ^ (salts >> 13)


@kernel
def _pack_keys(float_bits: NDArray[np.uint32], keys: NDArray[np.uint64]) -> None:
    """Value above row in one integer, because NumPy sorts integers several times faster than it sorts indices."""
    for feature in range(len(keys)):
        for row in range(keys.shape[1]):
            pattern = signed(float_bits[feature, row])
            ordered = pattern ^ (_LOW_HALF if pattern >> 31 else 1 << 31)
            is_nan = pattern & 0x7FFFFFFF > 0x7F800000
            keys[feature, row] = (_LOW_HALF if is_nan else ordered) << 32 | row


@kernel
def _assign_ranks(
    features: NDArray[np.float32], keys: NDArray[np.uint64], ranked: Ranked, first_slot: int, by_value: bool
) -> None:
    for feature in range(len(features)):
        slot = first_slot + feature
        values = ranked.values[signed(ranked.starts[slot]) :]
        values[0] = level = np.float32(-np.inf)
        ranked.crowded[slot] = not by_value and _is_crowded(features[feature], keys[feature])
        tolerance = np.float32(0) if by_value or ranked.crowded[slot] else TOLERANCE
        levels, rank, missing, has_gaps = 0, 0, 0, False
        for key in keys[feature]:
            row = np.uint32(key)
            value = features[feature, row]
            if value > level + tolerance:
                levels += not by_value
                values[levels] = level = value
                rank = signed(key >> np.uint64(32)) if by_value else levels
            has_gaps = np.isnan(value)  # they sort last
            missing = MISSING_VALUE if by_value else levels + 1
            ranked.ranks[slot, row] = missing if has_gaps else rank
        values[levels + 1] = np.inf
        ranked.missing[slot], ranked.has_gaps[slot] = missing, has_gaps
        ranked.starts[slot + 1] = signed(ranked.starts[slot]) + levels + 2


@inlined
def _is_crowded(values: NDArray[np.float32], keys: NDArray[np.uint64]) -> bool:
    first, lowest = 0, values[np.uint32(keys[0])]
    previous = lowest
    for position in range(1, len(keys)):
        value = values[np.uint32(keys[position])]
        if value > previous + TOLERANCE:
            first, lowest = position, value
        elif value > lowest + TOLERANCE and position - first >= _CROWD_SHARE * len(keys):
            return True
        previous = value
    return False
