"""Try a node's candidate columns, a vector of them at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewer.engine.cells import Batch, load_cells, next_batch, pad_cells
from fewer.engine.compiler import inlined, signed
from fewer.engine.draws import ticket
from fewer.engine.matrix import FEW_LEVELS, Shape
from fewer.engine.random_cuts import draw_cuts, turn_into_dummies
from fewer.engine.rows import Rows, Totals
from fewer.engine.sample import GINI, VARIANCE, Rules
from fewer.engine.scans import GROUP, NO_CUT, scan_levels, scan_sorted, start_pieces
from fewer.engine.sorting import sort_lanes
from fewer.engine.vectors import (
    convert,
    full,
    lane_count,
    lane_numbers,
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


@inlined
def try_candidates(work: Workspace, shape: Shape, count: int, rows: Rows, rules: Rules, totals: Totals) -> None:
    """Fill in the gain and cut of the first `count` candidates."""
    # Past this, squared weights are rounded, and a column must get the same gain whichever lanes it shares.
    sums_are_exact = rules.criterion != GINI or totals.weight < 2**26
    few_levels = min(FEW_LEVELS, 1 + rows.count // 8) * sums_are_exact
    first = 0
    while first < count:
        batch = next_batch(work, shape, first, count, rows, sums_are_exact)
        lowest, highest = load_cells(work, shape.width, batch, rows, rules)
        constant, cuts = lowest == highest, full(lowest, np.uint32(0))
        if rules.random_cuts:
            cuts, skipped = draw_cuts(work, batch, lowest, highest, rows, shape.width > shape.features)
            turn_into_dummies(work, batch, cuts, rows, rules)
            constant, lowest, levels = constant | skipped, lowest ^ lowest, 1
        else:
            pad_cells(work, batch, rows, rules)
            levels = signed(largest(highest - lowest))
        if rules.random_cuts or levels <= few_levels:
            _scan_unsorted(work, batch, rules, totals, lowest, levels)
        else:
            _sort_and_scan(work, batch, rules, totals)
        if rules.random_cuts:
            store(work.cuts, first, cuts)
        gains = load(work.gains, first, constant)
        if rules.criterion == VARIANCE:
            gains = where(gains >= 0, gains / totals.weight, NO_CUT)
        store(work.gains, first, where(constant, CONSTANT, gains))
        first += batch.used


@inlined
def _scan_unsorted(work: Workspace, batch: Batch, rules: Rules, totals: Totals, lowest: Any, levels: int) -> None:
    store(work.by_lane, 0, lowest)
    for lane in range(0, batch.used, GROUP):
        gains, cuts = scan_levels(work, batch, lane, rules, totals, load(work.by_lane, lane, GROUP), levels)
        store(work.gains, batch.first + lane, gains)
        store(work.cuts, batch.first + lane, convert(cuts, work.cuts))


@inlined
def _sort_and_scan(work: Workspace, batch: Batch, rules: Rules, totals: Totals) -> None:
    lanes = lane_count(work.cells)
    sort_lanes(work.cells, batch.length, batch.stride)
    start_pieces(work, batch, rules, totals)
    for lane in range(0, lanes - batch.stride + batch.used, GROUP):
        gains, cuts = scan_sorted(work, batch, lane, rules, totals)
        store(work.gains, batch.first + lane, gains)
        store(work.cuts, batch.first + lane, convert(cuts, work.cuts))
    if batch.stride < lanes:
        _keep_best_piece(work, batch)


@inlined
def _keep_best_piece(work: Workspace, batch: Batch) -> None:
    gains, cuts = load(work.gains, batch.first, GROUP), load(work.cuts, batch.first, GROUP)
    piece = batch.first + batch.stride
    while piece < batch.first + lane_count(work.cells):
        better = load(work.gains, piece, GROUP) > gains
        gains = where(better, load(work.gains, piece, GROUP), gains)
        cuts = where(better, load(work.cuts, piece, GROUP), cuts)
        piece += batch.stride
    store(work.gains, batch.first, gains)
    store(work.cuts, batch.first, cuts)


@inlined
def best_candidate(gains: NDArray, salts: NDArray, count: int, key: int) -> int:
    """The highest gain; of equals, the lowest ticket; of a feature's two columns, the first."""
    if count == 1:
        return 0
    numbers = lane_numbers(salts, 8)
    top = full(8, CONSTANT)
    for first in range(0, count, 8):
        top = maximum(top, where(numbers + first < count, load(gains, first, 8), CONSTANT))
    best = largest(top)
    winners = full(8, np.uint64(2**64 - 1))
    for first in range(0, count, 8):
        listed = numbers + first < count
        entries = convert(ticket(load(salts, first, 8), key), winners) << 32 | convert(numbers + first, winners)
        winners = where(listed & (load(gains, first, 8) == best), minimum(winners, entries), winners)
    return signed(np.uint32(smallest(winners)))
