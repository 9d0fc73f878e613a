"""Try a node's candidate columns, a vector of them at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewer.engine.compiler import inlined, signed, unsigned
from fewer.engine.draws import ticket
from fewer.engine.matrix import FEW_LEVELS
from fewer.engine.ranks import Ranked
from fewer.engine.sample import VARIANCE, Rules
from fewer.engine.scans import (
    GROUP,
    Lanes,
    Totals,
    cells_at,
    label_of,
    rank_shift,
    scan_classes,
    scan_levels,
    scan_sorted,
    weight_of,
)
from fewer.engine.sorting import sort_lanes
from fewer.engine.vectors import (
    LANE_NUMBERS,
    convert,
    full,
    gather,
    lane_count,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    store,
    where,
)
from fewer.engine.workspace import Workspace

CONSTANT = -2.0
"""The gain of a column with one value in the node."""

_FEW_ROWS = 32


class Rows(NamedTuple):
    """The training rows in one node."""

    numbers: NDArray[np.uint32]
    payloads: NDArray
    key: int


@inlined
def is_pure(payloads: NDArray, rules: Rules) -> bool:
    for payload in payloads:  # noqa: SIM110 - Numba has no generator expressions
        if signed(payload ^ payloads[0]) >> rules.weight_bits:
            return False
    return True


@inlined
def add_up(work: Workspace, payloads: NDArray, rules: Rules, min_weight: float) -> Totals:
    """A node's totals. Also fills in what the scans read from the workspace."""
    total = weighted = 0
    for row in range(len(payloads)):
        weight, label = weight_of(signed(payloads[row]), rules), label_of(signed(payloads[row]), rules)
        work.weights[row], work.weighted_labels[row] = weight, weight * label
        total, weighted = total + weight, weighted + weight * label
    if rules.criterion != VARIANCE:
        for label in range(rules.n_classes):
            work.class_totals[label] = 0
        for row in range(len(payloads)):
            work.class_totals[unsigned(label_of(signed(payloads[row]), rules))] += work.weights[row]
    return Totals(len(payloads), float(total), float(weighted), min_weight)


@inlined
def try_candidates(
    work: Workspace, ranked: Ranked, width: int, count: int, rows: Rows, rules: Rules, totals: Totals
) -> None:
    """Fill in the gain and cut of the first `count` candidates."""
    lanes = lane_count(work.cells)
    step = GROUP if rules.random_cuts else lanes
    for first in range(0, count, step):
        used = min(count - first, step)
        stride = lanes >> (2 * used <= lanes and totals.rows > _FEW_ROWS and not rules.random_cuts)
        _load_cells(work, width, first, used, stride, rows, rules)
        is_sorted = False
        for lane in range(0, used, GROUP):
            group = Lanes(work.cells[unsigned(lane) :], stride)
            lowest, highest = load(work.lowest, lane, GROUP), load(work.highest, lane, GROUP)
            if rules.random_cuts:
                lowest, highest = _cut_at_random(work, group, ranked, first, used, rows, rules)
            levels = signed(largest(highest - lowest))
            by_level = rules.criterion == VARIANCE and not is_sorted
            if levels <= by_level * min(FEW_LEVELS, 1 + totals.rows // 8):
                gains, cuts = scan_levels(work, group, rules, totals, lowest, levels)
            else:
                if not is_sorted:
                    sort_lanes(work.cells, totals.rows, stride)
                    is_sorted = True
                if rules.criterion == VARIANCE:
                    gains, cuts = scan_sorted(group, rules, totals)
                else:
                    gains, cuts = scan_classes(work, group, rules, totals)
            store(work.gains, first + lane, where(lowest == highest, CONSTANT, gains))
            store(work.cuts, first + lane, convert(cuts, work.cuts))


@inlined
def _columns(work: Workspace, first: int, used: int, like: Any) -> Any:
    """Unused lanes repeat the first candidate, so that they can be read."""
    return where(like < used, load(work.candidates, first, like), work.candidates[unsigned(first)])


@inlined
def _load_cells(work: Workspace, width: int, first: int, used: int, stride: int, rows: Rows, rules: Rules) -> None:
    """Fill the cells from the matrix, with one load a row if the columns are adjacent, and note each lane's range."""
    numbers = load(LANE_NUMBERS, 0, lane_count(work.cells))
    columns, start = _columns(work, first, used, numbers), signed(work.candidates[unsigned(first)])
    adjacent = work.candidates[unsigned(first + used - 1)] - start == used - 1
    highest = convert(columns ^ columns, work.cells)
    lowest = highest - 1
    for row in range(len(rows.numbers)):
        offset = rows.numbers[row] * width
        if adjacent:
            stored = load(work.matrix.ranks, offset + start, numbers)
        elif used <= 4:
            stored = gather(work.matrix.ranks, offset, columns, 4)
        elif used <= 8:
            stored = gather(work.matrix.ranks, offset, columns, 8)
        else:
            stored = gather(work.matrix.ranks, offset, columns)
        ranks = where(numbers < used, convert(stored, work.cells), 0)
        lowest, highest = minimum(lowest, ranks), maximum(highest, ranks)
        store(work.cells, row * stride, ranks << rank_shift(rules) | rows.payloads[row])
    store(work.lowest, 0, lowest)
    store(work.highest, 0, highest)


@inlined
def _cut_at_random(
    work: Workspace, group: Lanes, ranked: Ranked, first: int, used: int, rows: Rows, rules: Rules
) -> Any:
    """Turn each lane into a dummy for a random threshold within its values. Returns the new ranges."""
    columns, shift = _columns(work, first, used, load(LANE_NUMBERS, 0, GROUP)), rank_shift(rules)
    slots = gather(work.matrix.slots, 0, columns)
    starts, missing = gather(ranked.starts, 0, slots), convert(gather(ranked.missing, 0, slots), work.cells)
    lowest, highest = missing, missing ^ missing
    for row in range(len(rows.numbers)):
        ranks = cells_at(group, row) >> shift
        known = (ranks > 0) & (ranks < missing)
        lowest, highest = where(known, minimum(lowest, ranks), lowest), where(known, maximum(highest, ranks), highest)
    low, high = _values(work, ranked, starts, lowest), _values(work, ranked, starts, highest)
    chance = ticket(gather(work.matrix.salts, 0, columns), rows.key >> 31)
    thresholds = low + (high - low) * (convert(chance >> 9, low) * 2.0**-23)
    store(work.thresholds, first, thresholds)

    # Of a feature's two columns, a coin picks the one that counts. The other becomes constant.
    gaps_first = gather(work.matrix.gaps_first, 0, columns)
    has_twin = gaps_first | gather(work.matrix.gaps_first, 1, columns)
    counts = (gaps_first == (chance >> 8 & has_twin)) & (lowest <= highest)
    lowest, highest = (missing ^ missing) + 1, missing ^ missing
    for row in range(len(rows.numbers)):
        right = counts & (_values(work, ranked, starts, cells_at(group, row) >> shift) > thresholds)
        sides = where(right, 1, missing ^ missing)
        lowest, highest = minimum(lowest, sides), maximum(highest, sides)
        store(group.cells, row * group.stride, sides << shift | rows.payloads[row])
    return lowest, highest


@inlined
def _values(work: Workspace, ranked: Ranked, starts: Any, ranks: Any) -> Any:
    return convert(gather(ranked.values, 0, starts + convert(ranks, starts)), work.gains)


@inlined
def best_candidate(work: Workspace, gains: NDArray, candidates: NDArray, count: int) -> int:
    """The highest gain; of equals, the lowest ticket; of a feature's two columns, the first."""
    numbers = load(LANE_NUMBERS, 0, 8)
    top = full(8, CONSTANT)
    for first in range(0, count, 8):
        top = maximum(top, where(numbers + first < count, load(gains, first, 8), CONSTANT))
    best = largest(top)
    winners = full(8, np.uint64(2**64 - 1))
    for first in range(0, count, 8):
        listed = numbers + first < count
        tickets = convert(gather(work.tickets, 0, where(listed, load(candidates, first, 8), 0)), winners)
        entries = tickets << 32 | convert(numbers + first, winners)
        winners = where(listed & (load(gains, first, 8) == best), minimum(winners, entries), winners)
    return signed(np.uint32(smallest(winners)))
