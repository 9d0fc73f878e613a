"""The best cuts of columns with few values, such as dummies: one pass of masked sums per cut, and no sorting."""

from typing import Any

from fewer.engine.compiling.compiler import inlined, signed, unsigned
from fewer.engine.compiling.vectors import convert, full, lane_count, lane_numbers, load, maximum, permute, store, where
from fewer.engine.data.sample import VARIANCE, Rules
from fewer.engine.data.workspace import Workspace
from fewer.engine.node.batch import Batch
from fewer.engine.node.gains import (
    GROUP,
    NO_CUT,
    class_gain,
    class_terms,
    floats,
    if_allowed,
    large_floats,
    leaves_enough,
    variance_gain,
)
from fewer.engine.node.rows import Totals, label_of, row_shift, weight_of


@inlined
def scan_levels(work: Workspace, batch: Batch, rules: Rules, totals: Totals, lowest: Any, levels: int) -> None:
    """Try so many cuts from each lane's `lowest` rank upwards."""
    store(work.by_lane, 0, lowest)
    for lane in range(0, batch.used, GROUP):
        gains, cuts = _scan_group(work, batch, lane, rules, totals, load(work.by_lane, lane, GROUP), levels)
        store(work.gains, batch.first + lane, gains)
        store(work.cuts, batch.first + lane, convert(cuts, work.cuts))


@inlined
def _scan_group(
    work: Workspace, batch: Batch, lane: int, rules: Rules, totals: Totals, lowest: Any, levels: int
) -> tuple[Any, Any]:
    """The gain, and the highest rank that goes left. The first of equal cuts wins."""
    best, best_cut = full(GROUP, NO_CUT), lowest
    for step in range(levels):
        cut = lowest + step
        first_right = (cut + 1) << row_shift(rules)
        weights = weighted = left_rows = cut ^ cut
        at = lane
        while at < totals.rows * batch.stride:
            cell = load(work.cells, at, GROUP)
            left = cell < first_right
            weights = where(left, weights + weight_of(cell, rules), weights)
            weighted = where(left, weighted + weight_of(cell, rules) * label_of(cell, rules), weighted)
            left_rows = where(left, left_rows + 1, left_rows)
            at += max(batch.stride, GROUP)
        distance = batch.stride
        while distance < GROUP:
            other_piece = lane_numbers(work.cells, GROUP) ^ distance
            weights += permute(weights, other_piece)
            weighted += permute(weighted, other_piece)
            left_rows += permute(left_rows, other_piece)
            distance *= 2
        left_weight = floats(weights)
        if rules.criterion == VARIANCE:
            gain = variance_gain(left_weight, large_floats(weighted), totals)
        else:
            _count_classes_left(work, batch, lane, first_right, rules, totals)
            left_terms, right_terms, node_terms = class_terms(work, lane, rules, totals)
            gain = class_gain(left_terms, left_weight, right_terms, node_terms, rules, totals)
        gain = if_allowed(gain, leaves_enough(left_rows, rules, totals), left_weight, totals)
        best, best_cut = maximum(gain, best), where(gain > best, cut, best_cut)
    return best, best_cut


@inlined
def _count_classes_left(
    work: Workspace, batch: Batch, lane: int, first_right: Any, rules: Rules, totals: Totals
) -> None:
    lanes = lane_count(work.cells)
    for present in range(totals.classes):
        store(work.class_left, work.classes[unsigned(present)] * lanes + lane, first_right ^ first_right)
    for row in range(totals.rows):
        at = row * batch.stride + lane
        first_cell = signed(work.cells[unsigned(at)])
        place = label_of(first_cell, rules) * lanes + lane
        left = load(work.class_left, place, GROUP)
        goes_left = load(work.cells, at, GROUP) < first_right
        store(work.class_left, place, where(goes_left, left + weight_of(first_cell, rules), left))
