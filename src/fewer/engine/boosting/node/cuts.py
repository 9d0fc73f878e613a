"""The best cut of eight numeric columns at once."""

from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.fold import LANES
from fewer.engine.boosting.arrays.settings import Cut
from fewer.engine.boosting.arrays.workspace import PLACES
from fewer.engine.boosting.node.gains import bounded_gains, has_rows, take_best
from fewer.engine.boosting.operations import halves, to_floats
from fewer.engine.compiling.compiler import inlined, signed, unsigned
from fewer.engine.compiling.vectors import bits, full, load, maximum, minimum, store, tail, where

_LOWEST, _MIDDLE, _HIGHEST = map(int, Cut)
_PLACE_DIGITS = sum(place << 4 * lane for lane, place in enumerate(PLACES))
_STRIDE = 8 * LANES


@inlined
def try_cuts(sums: Any, size: int, lanes: int, drawn: int, seated: Any, gains: Any, leaf: Any, rules: Any) -> int:
    """Improve the leaf's split if these columns can. Returns the lanes that have any valid split."""
    columns, bins, directions = seated
    none, gaps = full(LANES, np.uint64(0)), load(sums, 0, LANES)
    has_gaps = (signed(bits((halves(gaps, 0) | halves(gaps, 1)) != 0)) & lanes) != 0
    valid = 0
    for turn in range(1 + has_gaps):
        # Gaps are in bin 0, so the running sums send them left. The first of two turns takes them out.
        gaps_go_right = has_gaps and turn == 0
        aside = gaps if gaps_go_right else none
        first, last = _worth_scanning(sums, size, lanes, aside, leaf, rules)
        if rules.is_bounded or rules.count_bits:
            best = _scan(sums, first, last, aside, directions, gains, leaf, rules, rules.is_bounded, rules.count_bits)
        elif gaps_go_right:
            best = _scan(sums, first, last, gaps, directions, gains, leaf, rules, False, signed(0))
        else:
            best = _scan(sums, first, last, none, directions, gains, leaf, rules, False, signed(0))
        whole = best if rules.is_bounded else best * leaf.span + leaf.shift
        valid |= signed(bits(whole > leaf.floor))
        lane = take_best(whole, lanes & drawn, columns, tail(gains, size), leaf, rules)
        if lane >= 0:
            while not bits(load(gains, first, LANES) == best) >> unsigned(lane) & unsigned(1):
                first += LANES
            own = tail(sums, _PLACE_DIGITS >> 4 * lane & 7)
            _settle(own, first // LANES, signed(bins[lane]), gaps_go_right, leaf, rules)
    return valid & lanes


@inlined
def _sides(pairs: Any, count_bits: int) -> tuple[Any, Any, Any]:
    high, low = halves(pairs, 1), halves(pairs, 0)
    if count_bits:
        spilt = high & (1 << count_bits // 2) - 1
        return to_floats(high ^ spilt), to_floats(spilt << 32 - count_bits | low >> count_bits), low
    return to_floats(high), to_floats(low), low


@inlined
def _worth_scanning(sums: Any, size: int, lanes: int, aside: Any, leaf: Any, rules: Any) -> tuple[int, int]:
    """Skip the bins at each end where every column leaves a side too light."""
    first, last, least = LANES, size, leaf.least * np.float32(0.99)
    while first + _STRIDE < last:
        hessian = _sides(load(sums, first + _STRIDE, LANES) - aside, rules.count_bits)[1]
        if signed(bits(hessian >= least)) & lanes:
            break
        first += _STRIDE
    while first + _STRIDE < last:
        hessian = _sides(load(sums, last - _STRIDE, LANES) - aside, rules.count_bits)[1]
        if signed(bits(leaf.hessian - hessian >= least)) & lanes:
            break
        last -= _STRIDE
    return first, last


@inlined
def _scan(
    sums: Any,
    first: int,
    last: int,
    aside: Any,
    directions: Any,
    gains: Any,
    leaf: Any,
    rules: Any,
    is_bounded: bool,
    count_bits: int,
) -> Any:
    """Unless bounded, a "gain" here is only the part that varies, which takes one division for both sides."""
    l2, span, whole, rows = rules.unit_l2, leaf.span, leaf.hessian, leaf.stop - leaf.start
    mean, least, least_rows, surely = leaf.gradient / span, leaf.least + l2, rules.least_rows, rules.surely_enough
    best, signs = full(LANES, np.float32(0)), load(directions, 0, LANES)
    for place in range(first, last, LANES):
        gradient, hessian, counts = _sides(load(sums, place, LANES) - aside, count_bits)
        left = hessian + l2
        right = span - left
        is_valid = minimum(left, right) >= least
        if count_bits:
            is_valid &= has_rows(counts, hessian, rows, whole, (1 << count_bits) - 1, least_rows, surely)
        if is_bounded:
            gain = bounded_gains(gradient, hessian, full(LANES, l2), signs, leaf, rules)
        else:
            lead = gradient - left * mean
            gain = lead * lead / (left * right)
        gain = where(is_valid, gain, 0.0)
        store(gains, place, gain)
        best = maximum(gain, best)
    return best


@inlined
def _settle(sums: Any, lowest: int, bins: int, gaps_go_right: bool, leaf: Any, rules: Any) -> None:
    """Decide what the node's own rows leave open: the side of empty bins, and of gaps if it has none."""
    gaps, left, highest = sums[0], sums[unsigned(lowest * LANES)], lowest
    cut = (_LOWEST if gaps_go_right else _HIGHEST) if gaps else rules.cut
    while cut != _LOWEST and highest + 1 < bins and sums[unsigned((highest + 1) * LANES)] == left:
        highest += 1
    leaf.cut = (lowest + highest) // 2 if cut == _MIDDLE else highest
    leaf.left_total = left - gaps if gaps_go_right else left
    leaf.gap_goes_left, leaf.is_grouped = (not gaps_go_right if gaps else rules.gap_goes_left), False
