"""Try a node's candidate columns, a vector of them at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewer.engine.compiler import inlined, signed, unsigned
from fewer.engine.matrix import FEW_LEVELS
from fewer.engine.random_cuts import random_cuts
from fewer.engine.ranks import Ranked
from fewer.engine.sample import GINI, VARIANCE, Rules
from fewer.engine.scans import (
    GROUP,
    Lanes,
    Totals,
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
    classes = 0
    if rules.criterion != VARIANCE:
        for label in range(rules.n_classes):
            work.class_totals[label] = 0
        for row in range(len(payloads)):
            work.class_totals[unsigned(label_of(signed(payloads[row]), rules))] += work.weights[row]
        for label in range(rules.n_classes):
            work.classes[unsigned(classes)] = label
            classes += work.class_totals[label] > 0
    return Totals(len(payloads), float(total), float(weighted), classes, min_weight)


@inlined
def try_candidates(
    work: Workspace, ranked: Ranked, width: int, count: int, rows: Rows, rules: Rules, totals: Totals
) -> None:
    """Fill in the gain and cut of the first `count` candidates."""
    lanes = lane_count(work.cells)
    # Past this, squared weights are rounded, and a column must get the same gain whichever lanes it shares.
    sums_are_exact = rules.criterion != GINI or totals.weight < 2**26
    few_levels = min(FEW_LEVELS, 1 + totals.rows // 8) * sums_are_exact
    for first in range(0, count, lanes):
        used = min(count - first, lanes)
        stride = lanes >> (2 * used <= lanes and totals.rows > _FEW_ROWS)
        _load_cells(work, width, first, used, stride, rows, rules)
        is_sorted = False
        for lane in range(0, used, GROUP):
            group = Lanes(work.cells[unsigned(lane) :], stride)
            lowest, highest = load(work.lowest, lane, GROUP), load(work.highest, lane, GROUP)
            constant, levels = lowest == highest, signed(largest(highest - lowest))
            if rules.random_cuts and levels:
                columns = _columns(work, first + lane, used - lane, load(LANE_NUMBERS, 0, GROUP))
                lowest, skipped = random_cuts(
                    work.matrix, ranked, columns, group, lowest, highest, totals.rows, rows.key, rules
                )
                constant, levels = constant | skipped, 1
            if rules.random_cuts or levels <= few_levels * (not is_sorted):
                gains, cuts = scan_levels(work, group, rules, totals, lowest, levels)
            else:
                if not is_sorted:
                    sort_lanes(work.cells, totals.rows, stride)
                    is_sorted = True
                if rules.criterion == VARIANCE:
                    gains, cuts = scan_sorted(group, rules, totals)
                else:
                    gains, cuts = scan_classes(work, group, rules, totals)
            store(work.gains, first + lane, where(constant, CONSTANT, gains))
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
