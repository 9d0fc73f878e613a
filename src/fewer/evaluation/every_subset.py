"""Every subset of a pool: what it would cost, and the blocks in which a fitter that can walk is asked for it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.history import Records
from fewer.evaluation.limits import Limits
from fewer.models.fitter import Fitter

MAX_BLOCK_CELLS = 2**25
MAX_BLOCK_SECONDS = 60
FIRST_BLOCK_BITS = 8
SECONDS_PER_CELL = 1e-8
ROWS_PER_SLICE = 2**16


@dataclass(frozen=True)
class Block:
    """The subsets `fixed` plus `free[i]` for each bit i of a mask, from `first_mask` on and within the size limits."""

    free: tuple[int, ...]
    fixed: tuple[int, ...]
    min_size: int
    max_size: int
    first_mask: int = 0

    def masks(self) -> np.ndarray:
        masks = np.arange(self.first_mask, 2 ** len(self.free), dtype=np.int32)
        sizes = np.bitwise_count(masks).astype(np.int32) + len(self.fixed)
        return masks[(sizes >= self.min_size) & (sizes <= self.max_size)]

    def subset(self, mask: int) -> Subset:
        return frozenset(self.fixed) | {unit for bit, unit in enumerate(self.free) if mask >> bit & 1}

    def prices(self, costs: np.ndarray | None) -> list[float] | None:
        return None if costs is None else costs[list(self.free)].tolist()

    def sizes(self) -> np.ndarray:
        return np.bitwise_count(self.masks()).astype(np.intp) + len(self.fixed)

    def unpack_into(self, matrix: np.ndarray) -> None:
        masks = self.masks()
        matrix[:, list(self.fixed)] = True
        for bit, unit in enumerate(self.free):
            matrix[:, unit] = masks & (1 << bit)


class Walked(NamedTuple):
    """A block's result. `mean` and `std` are empty when the history has no room for them."""

    n_subsets: int
    n_failed: int
    best_masks: np.ndarray
    best_scores: np.ndarray
    mean: np.ndarray
    std: np.ndarray

    def rows(self, block: Block, stage: str) -> Records | None:
        return Records(block, self.mean, self.std, stage) if len(self.mean) == self.n_subsets else None


def walk(fitter: Fitter, block: Block, keep_rows: bool, prices: list[float] | None) -> Walked:
    scores = fitter.walk(block.free, frozenset(block.fixed))
    masks = block.masks()
    mean, std = np.empty(len(masks)), np.empty(len(masks) * keep_rows)
    for first in range(0, len(masks), ROWS_PER_SLICE):
        part = slice(first, first + ROWS_PER_SLICE)
        # Laid out as a batch's scores are, so that both give the same mean to the last bit.
        by_subset = np.ascontiguousarray(scores[:, masks[part]].T, dtype=float)
        mean[part] = by_subset.mean(axis=1)
        if keep_rows:
            std[part] = by_subset.std(axis=1)
    failed = ~np.isfinite(mean)
    mean[failed] = -np.inf
    sizes, n_sizes = np.bitwise_count(masks), len(block.free) + 1
    top, best = np.full(n_sizes, -np.inf), np.full(n_sizes, -1, np.int32)
    np.maximum.at(top, sizes, mean)
    tied = (mean == top[sizes]) & ~failed
    # `free` descends, so the highest mask has the earliest units.
    np.maximum.at(best, sizes[tied], masks[tied])
    best = best[best >= 0] if prices is None else np.union1d(best[best >= 0], _best_by_cost(masks, mean, prices))
    mean[failed] = np.nan
    best_scores = np.ascontiguousarray(scores[:, best].T, dtype=float)
    return Walked(len(masks), int(failed.sum()), best, best_scores, mean if keep_rows else np.empty(0), std)


def _best_by_cost(masks: np.ndarray, mean: np.ndarray, prices: list[float]) -> np.ndarray:
    costs = np.zeros(1)
    for price in prices:
        costs = np.concatenate([costs, costs + price])
    order = np.lexsort((-masks, np.bitwise_count(masks), -mean, costs[masks]))
    record = np.maximum.accumulate(np.concatenate([[-np.inf], mean[order]]))
    return masks[order[mean[order] > record[:-1]]]


class EverySubset:
    """The subsets of a pool that the limits allow, and the two ways through them."""

    def __init__(
        self, fitter: Fitter, pool: Subset, limits: Limits, n_machines: int = 1, max_time: float | None = None
    ) -> None:
        self._fitter, self._limits, self._required = fitter, limits, limits.required
        self._free = sorted(pool - limits.required, reverse=True)
        self._n_folds = len(fitter.problem.folds)
        n_required = len(self._required)
        self._extras = range(
            max(0, limits.min_size - n_required), min(len(self._free), limits.max_size - n_required) + 1
        )
        self._bits = self._block_bits(n_machines, min(MAX_BLOCK_SECONDS, (max_time or math.inf) / 4))
        self.count = _count(len(self._free), self._extras)

    @property
    def listing_seconds(self) -> float:
        typical = min(max(len(self._free) // 2, self._extras.start), self._extras.stop - 1) + len(self._required)
        return _as_float(self.count) * self._n_folds * self._fitter.cost(max(1, typical))

    @property
    def walking_seconds(self) -> float:
        n_high = len(self._free) - self._bits
        n_blocks = _count(n_high, range(max(0, self._extras.start - self._bits), min(n_high + 1, self._extras.stop)))
        return _as_float(n_blocks) * self._block_seconds(self._bits)

    def listed(self) -> Iterator[Subset]:
        """Smallest first."""
        for extra in self._extras:
            yield from map(self._required.union, combinations(self._free[::-1], extra))

    def blocks(self) -> Iterator[Block]:
        low, high = tuple(self._free[: self._bits]), self._free[self._bits :]
        min_size, max_size, first_mask = self._limits.min_size, self._limits.max_size, 0
        if len(low) >= 2 * FIRST_BLOCK_BITS:
            # A moment's work, so that a run that is cut short has a best so far.
            yield Block(low[:FIRST_BLOCK_BITS], tuple(sorted(self._required)), min_size, max_size)
            first_mask = 2**FIRST_BLOCK_BITS
        for extra in range(max(0, self._extras.start - len(low)), min(len(high) + 1, self._extras.stop)):
            for fixed in combinations(high, extra):
                units = tuple(sorted(self._required.union(fixed)))
                yield Block(low, units, min_size, max_size, 0 if extra else first_mask)

    def _block_bits(self, n_machines: int, seconds: float) -> int:
        """Larger blocks share more work, but an unfinished one is lost."""
        bits = min(len(self._free), int(math.log2(MAX_BLOCK_CELLS / max(8, self._n_folds))))
        while bits > FIRST_BLOCK_BITS and (
            seconds < self._block_seconds(bits) < math.inf or 2 ** (len(self._free) - bits) < n_machines
        ):
            bits -= 1
        return bits

    def _block_seconds(self, bits: int) -> float:
        seconds = self._fitter.backend.walk_cost(bits, len(self._required) + (len(self._free) - bits) // 2)
        return math.inf if seconds is None else (seconds + 2**bits * SECONDS_PER_CELL) * self._n_folds


def _count(n: int, sizes: range) -> int:
    """The number of subsets of n things that have one of these sizes."""
    if 2 * len(sizes) > n + 1:
        return 2**n - _count(n, range(sizes.start)) - _count(n, range(n + 1 - sizes.stop))
    total, term = 0, math.comb(n, sizes.start)
    for size in sizes:
        total, term = total + term, term * (n - size) // (size + 1)
    return total


def _as_float(count: int) -> float:
    return float(count) if count.bit_length() < 1000 else math.inf
