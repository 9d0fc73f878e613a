"""Try a node's candidate columns, a vector of them at a time."""

import numpy as np
from numpy.typing import NDArray

from fewer.engine.compiling.compiler import inlined, signed
from fewer.engine.compiling.vectors import (
    convert,
    full,
    lane_numbers,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    store,
    where,
)
from fewer.engine.trees.arrays.fold import GINI, VARIANCE, Rules
from fewer.engine.trees.arrays.matrix import FEW_LEVELS, MatrixShape
from fewer.engine.trees.arrays.ranks import Ranked
from fewer.engine.trees.arrays.workspace import Workspace
from fewer.engine.trees.node.batch import next_batch
from fewer.engine.trees.node.cells import join_close_cells, load_cells, pad_cells
from fewer.engine.trees.node.draws import ticket
from fewer.engine.trees.node.gains import NO_CUT
from fewer.engine.trees.node.level_scan import scan_levels
from fewer.engine.trees.node.random_cuts import draw_cuts, turn_into_dummies
from fewer.engine.trees.node.rows import NodeRows, Totals
from fewer.engine.trees.node.sorted_scan import scan_sorted
from fewer.engine.trees.node.sorting import sort_lanes

CONSTANT = -2.0
"""The gain of a column with one value in the node."""


@inlined
def try_candidates(
    work: Workspace, ranked: Ranked, shape: MatrixShape, count: int, rows: NodeRows, rules: Rules, totals: Totals
) -> None:
    """Fill in the gain and cut of the first `count` candidates."""
    # Past this, squared weights are rounded, and a column must get the same gain whichever lanes it shares.
    sums_are_exact = rules.criterion != GINI or totals.weight < 2**26
    few_levels = min(FEW_LEVELS, 1 + rows.count // 8) if sums_are_exact and not shape.crowded else 0
    first = 0
    while first < count:
        batch = next_batch(work, shape, first, count, rows, sums_are_exact)
        lowest, highest = load_cells(work, shape.width, batch, rows, rules)
        constant = lowest == highest
        if rules.random_cuts:
            cuts, skipped = draw_cuts(work, batch, lowest, highest, rows, shape.width > shape.features)
            turn_into_dummies(work, batch, cuts, rows, rules)
            gains, _ = scan_levels(work, batch, rules, totals, lowest ^ lowest, 1)
            constant |= skipped
        else:
            pad_cells(work, batch, rows, rules)
            levels = signed(largest(highest - lowest))
            if levels <= few_levels:
                gains, cuts = scan_levels(work, batch, rules, totals, lowest, levels)
            else:
                sort_lanes(work.cells, batch.length, batch.stride)
                if shape.crowded:
                    join_close_cells(work, ranked, batch, rows, rules)
                gains, cuts = scan_sorted(work, batch, rules, totals)
        if rules.criterion == VARIANCE:
            gains = where(gains >= 0, gains / totals.weight, NO_CUT)
        store(work.gains, first, where(constant, CONSTANT, gains))
        store(work.cuts, first, convert(cuts, work.cuts))
        first += batch.used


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
