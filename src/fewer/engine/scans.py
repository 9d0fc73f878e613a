"""Find the best cut in each of a group of lanes.

Each scan returns two vectors: the gain, and the highest rank that goes left. The first of equal cuts wins.
"""

from typing import Any

from fewer.engine.cells import Batch, earlier_pieces
from fewer.engine.compiler import SHUFFLES_ARE_FAST, inlined, signed, unsigned
from fewer.engine.gains import class_gain, term, variance_gain
from fewer.engine.rows import Totals, label_of, row_shift, sum_lanes, weight_of
from fewer.engine.sample import ENTROPY, GINI, VARIANCE, Rules
from fewer.engine.vectors import (
    convert,
    full,
    gather,
    lane_count,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    minimum,
    permute,
    scatter,
    store,
    where,
)
from fewer.engine.workspace import Workspace

NO_CUT = -1.0
GROUP = 8
"""Lanes are scanned this many at a time, which fills a vector of floats."""


@inlined
def _float(whole: Any) -> Any:
    return convert(whole, full(GROUP, 0.0))


@inlined
def _large_float(whole: Any) -> Any:
    """A sum of weighted labels may take one bit more than `convert` does."""
    return _float(whole >> 1) * 2.0 + _float(whole & 1)


@inlined
def _if_allowed(gain: Any, allowed: Any, left_weight: Any, totals: Totals) -> Any:
    if totals.min_weight > 0:
        allowed &= minimum(left_weight, totals.weight - left_weight) >= totals.min_weight
    return where(allowed, gain, NO_CUT)


@inlined
def _leaves_enough(left_rows: Any, rules: Rules, totals: Totals) -> Any:
    return left_rows - rules.min_leaf <= totals.rows - 2 * rules.min_leaf  # too few wrap around to too many


@inlined
def scan_levels(
    work: Workspace, batch: Batch, lane: int, rules: Rules, totals: Totals, lowest: Any, levels: int
) -> tuple[Any, Any]:
    """For columns with few values, such as dummies: one pass of masked sums per cut, and no sorting."""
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
        left_weight = _float(weights)
        if rules.criterion == VARIANCE:
            gain = variance_gain(left_weight, _large_float(weighted), totals)
        else:
            _count_classes_left(work, batch, lane, first_right, rules, totals)
            left_terms, right_terms, node_terms = _class_terms(work, lane, rules, totals)
            gain = class_gain(left_terms, left_weight, right_terms, node_terms, rules, totals)
        gain = _if_allowed(gain, _leaves_enough(left_rows, rules, totals), left_weight, totals)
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


@inlined
def _class_terms(work: Workspace, lane: int, rules: Rules, totals: Totals) -> tuple[Any, Any, Any]:
    """Both criteria are sums of one term per class: those of the left side, the right side and the whole node."""
    left_terms = right_terms = node_terms = full(GROUP, 0.0)
    for present in range(totals.classes):
        label = work.classes[unsigned(present)]
        left = _float(load(work.class_left, label * lane_count(work.cells) + lane, GROUP))
        both = _float(full(GROUP, work.class_totals[label]))
        left_terms += term(left, rules)
        right_terms += term(both - left, rules)
        node_terms += term(both, rules)
    return left_terms, right_terms, node_terms


@inlined
def start_pieces(work: Workspace, batch: Batch, rules: Rules, totals: Totals) -> None:
    """Note what lies to the left of each lane's sorted piece, and which cell follows it."""
    lanes = lane_count(work.cells)
    end, numbers = batch.length * lanes, lane_numbers(work.cells, lanes)
    weights = weighted = numbers ^ numbers
    for present in range(totals.classes):
        store(work.class_left, work.classes[unsigned(present)] * lanes, weights)
    if batch.stride < lanes:
        store(work.cells, end, permute(load(work.cells, 0, lanes), numbers + batch.stride))
        weights, weighted = sum_lanes(work.cells, end, rules)
        weights, weighted = earlier_pieces(work, weights, batch.stride), earlier_pieces(work, weighted, batch.stride)
        for first in range(0, end if totals.classes else 0, lanes):
            for lane in range(lanes):
                cell = signed(work.cells[unsigned(first + lane)])
                work.class_left[unsigned(label_of(cell, rules) * lanes + lane)] += weight_of(cell, rules)
        for present in range(totals.classes):
            place = work.classes[unsigned(present)] * lanes
            store(work.class_left, place, earlier_pieces(work, load(work.class_left, place, lanes), batch.stride))
    store(work.by_lane, 0, weights)
    store(work.by_lane, lanes, weighted)


@inlined
def scan_sorted(work: Workspace, batch: Batch, lane: int, rules: Rules, totals: Totals) -> tuple[Any, Any]:
    """Move one row after another from the right side to the left."""
    # Each call has a constant criterion, so that it compiles to a loop of its own.
    if rules.criterion == VARIANCE:
        return _scan_sorted(work, batch, lane, rules, totals, VARIANCE)
    if rules.criterion == GINI:
        return _scan_sorted(work, batch, lane, rules, totals, GINI)
    return _scan_sorted(work, batch, lane, rules, totals, ENTROPY)


@inlined
def _scan_sorted(
    work: Workspace, batch: Batch, lane: int, rules: Rules, totals: Totals, criterion: int
) -> tuple[Any, Any]:
    lanes, numbers = lane_count(work.cells), lane_numbers(work.cells, GROUP) + lane
    cell = best_cell = load(work.cells, lane, GROUP)
    best = left_terms = right_terms = node_terms = full(GROUP, NO_CUT)
    left_rows = (numbers >> lowest_bit(batch.stride)) * batch.length
    left_weight = _float(load(work.by_lane, lane, GROUP))
    left_sum = _large_float(load(work.by_lane, lanes + lane, GROUP))
    if criterion != VARIANCE:
        left_terms, right_terms, node_terms = _class_terms(work, lane, rules, totals)
    for row in range(1, min(batch.length, totals.rows - rules.min_leaf) + 1):
        following = load(work.cells, row * lanes + lane, GROUP)
        weight, labels = _float(weight_of(cell, rules)), label_of(cell, rules)
        left_weight += weight
        left_rows += 1
        if criterion == VARIANCE:
            left_sum += weight * _float(labels)
            gain = variance_gain(left_weight, left_sum, totals)
        else:
            places = labels * lanes + numbers
            counted = gather(work.class_left, 0, places)
            scatter(work.class_left, 0, places, counted + weight_of(cell, rules))
            left, right = _float(counted), _float(_class_totals(work, labels, rules) - counted)
            left_terms += term(left + weight, rules) - term(left, rules)
            right_terms += term(right - weight, rules) - term(right, rules)
            gain = class_gain(left_terms, left_weight, right_terms, node_terms, rules, totals)
        allowed = ((cell ^ following) >= 1 << row_shift(rules)) & _leaves_enough(left_rows, rules, totals)
        gain = _if_allowed(gain, allowed, left_weight, totals)
        best, best_cell, cell = maximum(gain, best), where(gain > best, cell, best_cell), following
    return best, best_cell >> row_shift(rules)


@inlined
def _class_totals(work: Workspace, labels: Any, rules: Rules) -> Any:
    lanes = lane_count(work.class_totals)
    if SHUFFLES_ARE_FAST and rules.n_classes <= lanes:
        return permute(load(work.class_totals, 0, lanes), labels)
    return gather(work.class_totals, 0, labels)
