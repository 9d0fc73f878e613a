"""Find the best cut in each of a group of lanes.

Each scan returns two vectors: the fall in weighted impurity, and the highest rank that goes left. The first of equal
cuts wins. Formulas are symmetric in left and right, so that mirror-image columns tie exactly.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewer.engine.compiler import inlined, signed, unsigned
from fewer.engine.sample import ENTROPY, VARIANCE, Rules
from fewer.engine.vectors import (
    LANE_NUMBERS,
    convert,
    full,
    gather,
    load,
    maximum,
    minimum,
    reinterpret,
    scatter,
    store,
    where,
)
from fewer.engine.workspace import Workspace

NO_CUT = -1.0
GROUP = 8
"""Lanes are scanned this many at a time, which fills a vector of floats."""


class Lanes(NamedTuple):
    """A group of lanes: `cells[row * stride + lane]`."""

    cells: NDArray
    stride: int


class Totals(NamedTuple):
    rows: int
    weight: float
    weighted_labels: float
    classes: int  # how many are present
    min_weight: float  # of a leaf


@inlined
def cells_at(lanes: Lanes, row: int) -> Any:
    return load(lanes.cells, row * lanes.stride, GROUP)


@inlined
def weight_of(cell: Any, rules: Rules) -> Any:
    return cell & ((1 << rules.weight_bits) - 1)


@inlined
def label_of(cell: Any, rules: Rules) -> Any:
    return (cell >> rules.weight_bits) & ((1 << rules.label_bits) - 1)


@inlined
def rank_shift(rules: Rules) -> int:
    return rules.weight_bits + rules.label_bits


@inlined
def _variance_gain(left_weight: Any, left_sum: Any, totals: Totals) -> Any:
    """Times the node's weight."""
    right_weight = totals.weight - left_weight
    gap = left_sum * right_weight - (totals.weighted_labels - left_sum) * left_weight
    return gap * gap / (left_weight * right_weight)


@inlined
def _improves(gain: Any, best: Any, allowed: Any, left_weight: Any, totals: Totals) -> Any:
    if totals.min_weight > 0:
        allowed &= minimum(left_weight, totals.weight - left_weight) >= totals.min_weight
    return allowed & (gain > best)


@inlined
def _same_rank_limit(left_rows: int, rules: Rules) -> int:
    """A cut is allowed between two cells whose exclusive-or is above this."""
    return (1 << rank_shift(rules)) - 1 if left_rows >= rules.min_leaf else -1


@inlined
def scan_levels(
    work: Workspace, lanes: Lanes, rules: Rules, totals: Totals, lowest: Any, levels: int
) -> tuple[Any, Any]:
    """For columns with few values, such as dummies: one pass of masked sums per cut, and no sorting."""
    best, best_cut = full(GROUP, NO_CUT), lowest
    for step in range(levels):
        cut = lowest + step
        first_right = (cut + 1) << rank_shift(rules)
        left_weight = left_sum = full(GROUP, 0.0)
        left_rows = cut ^ cut
        for row in range(totals.rows):
            left = cells_at(lanes, row) < first_right
            left_weight = where(left, left_weight + work.weights[row], left_weight)
            left_sum = where(left, left_sum + work.weighted_labels[row], left_sum)
            left_rows = where(left, left_rows + 1, left_rows)
        if rules.criterion == VARIANCE:
            gain = _variance_gain(left_weight, left_sum, totals)
        else:
            gain = _class_gain_at(work, lanes, first_right, left_weight, rules, totals)
        allowed = minimum(left_rows, totals.rows - left_rows) >= rules.min_leaf
        better = _improves(gain, best, allowed, left_weight, totals)
        best, best_cut = where(better, gain, best), where(better, cut, best_cut)
    return where(best >= 0, best / (totals.weight if rules.criterion == VARIANCE else 1.0), NO_CUT), best_cut


@inlined
def _class_gain_at(
    work: Workspace, lanes: Lanes, first_right: Any, left_weight: Any, rules: Rules, totals: Totals
) -> Any:
    node_terms = _start_classes(work, rules, totals)
    for row in range(totals.rows):
        place = label_of(signed(lanes.cells[unsigned(row * lanes.stride)]), rules) * GROUP
        left = load(work.class_left, place, GROUP)
        store(work.class_left, place, where(cells_at(lanes, row) < first_right, left + work.weights[row], left))
    left_terms = right_terms = full(GROUP, 0.0)
    for label in work.classes[: totals.classes]:
        left = load(work.class_left, label * GROUP, GROUP)
        left_terms += _term(left, rules)
        right_terms += _term(work.class_totals[label] - left, rules)
    return _class_gain(left_terms, left_weight, right_terms, node_terms, rules, totals)


@inlined
def scan_sorted(lanes: Lanes, rules: Rules, totals: Totals) -> tuple[Any, Any]:
    cell = best_cell = cells_at(lanes, 0)
    best = full(GROUP, NO_CUT)
    left_weight = left_sum = full(GROUP, 0.0)
    for left_rows in range(1, totals.rows - rules.min_leaf + 1):
        following = cells_at(lanes, left_rows)
        weight = convert(weight_of(cell, rules), best)
        left_weight += weight
        left_sum += weight * convert(label_of(cell, rules), best)
        gain = _variance_gain(left_weight, left_sum, totals)
        better = _improves(gain, best, (cell ^ following) > _same_rank_limit(left_rows, rules), left_weight, totals)
        best, best_cell, cell = where(better, gain, best), where(better, cell, best_cell), following
    return where(best >= 0, best / totals.weight, NO_CUT), best_cell >> rank_shift(rules)


@inlined
def scan_classes(work: Workspace, lanes: Lanes, rules: Rules, totals: Totals) -> tuple[Any, Any]:
    """Both criteria are sums of one term per class, so moving a row to the left changes one term on each side."""
    cell = best_cell = cells_at(lanes, 0)
    best = full(GROUP, NO_CUT)
    left_weight = left_terms = full(GROUP, 0.0)
    right_terms = node_terms = _start_classes(work, rules, totals)
    lane_numbers = convert(load(LANE_NUMBERS, 0, GROUP), cell)
    for left_rows in range(1, totals.rows - rules.min_leaf + 1):
        following = cells_at(lanes, left_rows)
        weight, labels = convert(weight_of(cell, rules), best), label_of(cell, rules)
        places = labels * GROUP + lane_numbers
        left = gather(work.class_left, 0, places)
        right = gather(work.class_totals, 0, labels) - left
        scatter(work.class_left, 0, places, left + weight)
        left_terms += _term(left + weight, rules) - _term(left, rules)
        right_terms += _term(right - weight, rules) - _term(right, rules)
        left_weight += weight
        gain = _class_gain(left_terms, left_weight, right_terms, node_terms, rules, totals)
        better = _improves(gain, best, (cell ^ following) > _same_rank_limit(left_rows, rules), left_weight, totals)
        best, best_cell, cell = where(better, gain, best), where(better, cell, best_cell), following
    return best, best_cell >> rank_shift(rules)


@inlined
def _start_classes(work: Workspace, rules: Rules, totals: Totals) -> Any:
    """Empty the left side, and return the sum of the node's terms."""
    node_terms = full(GROUP, 0.0)
    for label in work.classes[: totals.classes]:
        store(work.class_left, label * GROUP, full(GROUP, 0.0))
        node_terms += _term(full(GROUP, work.class_totals[label]), rules)
    return node_terms


@inlined
def _class_gain(
    left_terms: Any, left_weight: Any, right_terms: Any, node_terms: Any, rules: Rules, totals: Totals
) -> Any:
    right_weight = totals.weight - left_weight
    if rules.criterion == ENTROPY:
        purity = left_terms + right_terms - (_term(left_weight, rules) + _term(right_weight, rules))
        gain = purity - (node_terms - _term(full(GROUP, totals.weight), rules))
    else:
        purity = (left_terms * right_weight + right_terms * left_weight) / (left_weight * right_weight)
        gain = purity - node_terms / totals.weight
    return maximum(gain, full(GROUP, 0.0))


@inlined
def _term(weight: Any, rules: Rules) -> Any:
    if rules.criterion == ENTROPY:
        return weight * _log2(weight) + rules.entropy_rounding - rules.entropy_rounding
    return weight * weight


_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
_ONE_BITS = int(np.float64(1).view(np.int64))
_ATANH_SERIES = tuple(2 / np.log(2) / power for power in range(11, 0, -2))


@inlined
def _log2(number: Any) -> Any:
    """To 10 digits, and finite at zero. The C library's logarithm takes one lane at a time."""
    shifted = reinterpret(number) + (_ONE_BITS - _ROOT_HALF_BITS)
    exponent = convert(shifted >> 52, number) - 1023
    mantissa = reinterpret((shifted & ((1 << 52) - 1)) + _ROOT_HALF_BITS)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = full(number, 0.0)
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + coefficient
    return exponent + ratio * series
