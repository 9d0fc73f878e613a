"""What a leaf is worth and what a split gains, in the units of the tree's pairs."""

from typing import Any

import numpy as np

from fewer.engine.boosting.node.draws import scramble
from fewer.engine.compiling.compiler import inlined, signed
from fewer.engine.compiling.vectors import bits, lowest_bit, maximum, minimum, store, where

_NOISE = 2.0**-20  # of a node's own score: a smaller gain may be rounding
_SLACK = 2.0**-22  # of a node's hessian, for the same reason


@inlined
def unpack(pair: int, rules: Any) -> tuple[float, float]:
    spared = rules.count_bits // 2
    return float(signed(pair) >> 32 + spared << spared), float(signed(pair) >> 2 * spared & (1 << 32 - spared) - 1)


@inlined
def shrunk(gradient: float, l1: float) -> float:
    return gradient - min(max(gradient, -l1), l1)


@inlined
def size_up(leaf: Any, rules: Any) -> None:
    """Work out what all of a leaf's splits share. Its bounds are still its parent's."""
    gradient, hessian = unpack(leaf.total, rules)
    rows, l2, pull = leaf.stop - leaf.start, np.float64(rules.unit_l2), shrunk(gradient, np.float64(rules.unit_l1))
    leaf.value = min(max(pull / max(hessian + leaf.own_l2, 1.0), leaf.low), leaf.high)
    leaf.gradient, leaf.hessian, leaf.gain, leaf.column, leaf.slot = gradient, hessian, 0, -1, -1
    leaf.is_open = (
        rows >= rules.least_rows_to_split and leaf.depth < rules.max_depth and hessian >= 2 * rules.unit_least_hessian
    )
    if leaf.is_open:
        span = hessian + 2 * l2
        value = leaf.value if rules.bounds_parent else pull / (hessian + l2)
        score = value * (pull + rules.curvature * (pull - (hessian + l2) * value))
        least_hessian = max(rules.unit_least_hessian - span * _SLACK, span * _SLACK, 0.5)
        by_rows = 0.0 if rules.count_bits or rules.estimates_rows else rules.least_rows - 0.5
        leaf.span, leaf.score = span, score
        leaf.least_hessian, leaf.least = least_hessian, max(least_hessian, by_rows * hessian / rows)
        leaf.shift, leaf.rows_per_hessian = (
            gradient * gradient / span - gradient * gradient / (hessian + l2),
            rows / hessian,
        )
        leaf.floor = max(rules.unit_least_gain, abs(score) * _NOISE)


@inlined
def bounded_gains(gradient: Any, hessian: Any, l2: Any, directions: Any, leaf: Any, rules: Any) -> Any:
    """The gains of eight left sides, under L1 and monotone bounds. One that goes the wrong way gains nothing."""
    left, left_score = _side(gradient, hessian + l2, leaf, rules)
    right, right_score = _side(leaf.gradient - gradient, leaf.hessian - hessian + l2, leaf, rules)
    return where((right - left) * directions >= 0.0, left_score + right_score - leaf.score, 0.0)


@inlined
def _side(gradient: Any, hessian: Any, leaf: Any, rules: Any) -> tuple[Any, Any]:
    pull = gradient - minimum(maximum(gradient, -rules.unit_l1), rules.unit_l1)
    value = minimum(maximum(pull / hessian, leaf.low), leaf.high)
    return value, value * (pull + (pull - hessian * value) * rules.curvature)


@inlined
def has_rows(counts: Any, hessian: Any, rows: int, whole: float, count_mask: int, least: int, surely: float) -> Any:
    """Whether both sides have enough rows. A count wraps around only where the hessian all but surely settles it."""
    left = (counts & count_mask >= least) | (hessian >= surely)
    return left & ((rows - counts & count_mask >= least) | (whole - hessian >= surely))


@inlined
def take_best(gains: Any, lanes: int, columns: Any, spare: Any, leaf: Any, rules: Any) -> int:
    """The lane that beats the leaf's best split so far, or -1. The order in which blocks come changes nothing."""
    rivals, winner = signed(bits((gains > leaf.floor) & (gains >= leaf.gain))) & lanes, -1
    store(spare, 0, gains)
    while rivals:
        lane = lowest_bit(rivals)
        rivals &= rivals - 1
        precedence = scramble(leaf.key, columns[lane]) if rules.draws_ties else columns[lane]
        if spare[lane] > leaf.gain or (spare[lane] == leaf.gain and precedence < leaf.precedence):
            leaf.gain, leaf.column, leaf.precedence, winner = spare[lane], columns[lane], precedence, lane
    return winner
