"""The best cut of eight numeric columns at once."""

from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.fold import LANES
from fewer.engine.boosting.arrays.settings import Cut
from fewer.engine.boosting.arrays.workspace import PLACES
from fewer.engine.boosting.node.gains import bounded_gains, has_rows, take_best
from fewer.engine.boosting.operations import halves, prefetch, to_floats
from fewer.engine.compiling.compiler import inlined, signed, unsigned
from fewer.engine.compiling.vectors import bits, full, load, maximum, minimum, store, tail, where

_LOWEST, _MIDDLE = int(Cut.LOWEST), int(Cut.MIDDLE)
_PLACE_DIGITS = sum(place << 4 * lane for lane, place in enumerate(PLACES))
_STRIDE = 8 * LANES
_WHOLE = 1.5 * 2**23  # a single float of this size has no fractions, so adding to it rounds

# What limits the rows of a side, beside its hessian.
_NOTHING, _ESTIMATE, _COUNT, _WRAPPING_COUNT = range(4)


@inlined
def try_cuts(sums: Any, block: Any, lanes: int, drawn: int, seated: Any, spare: Any, leaf: Any, rules: Any) -> int:
    """Improve the leaf's split if these columns can. Returns the lanes that have any valid split."""
    (columns, bins, directions), (gains, without_gaps) = seated, spare
    size, gaps, gappy, valid = block.size, load(sums, 0, LANES), signed(block.gappy) & lanes, 0
    limit = _ESTIMATE if rules.estimates_rows else _NOTHING
    if rules.count_bits:
        limit = _WRAPPING_COUNT if leaf.stop - leaf.start >> rules.count_bits else _COUNT
    if limit != _ESTIMATE:  # estimates differ with the direction, even where the node has no gaps
        gappy &= signed(bits((halves(gaps, 0) | halves(gaps, 1)) != 0))
    # Gaps are in bin 0, so the running sums send them left. One of two turns takes them out.
    for place in range(0, size if gappy else 0, LANES):
        store(without_gaps, place, load(sums, place, LANES) - gaps)
    for turn in range(2 if gappy else 1):
        gaps_go_right = gappy != 0 and turn == rules.gap_goes_left
        scanned, turn_lanes = without_gaps if gaps_go_right else sums, gappy if turn else lanes
        first, last = (LANES, size) if limit == _ESTIMATE else _worth_scanning(scanned, size, lanes, leaf, rules)
        stretch = first, last, gaps_go_right
        # Constant arguments give each common case a loop of its own.
        if rules.is_bounded or limit == _WRAPPING_COUNT:
            best = _scan(scanned, stretch, directions, gains, leaf, rules, rules.is_bounded, limit)
        elif limit == _COUNT:
            best = _scan(scanned, stretch, directions, gains, leaf, rules, False, signed(_COUNT))
        elif limit == _ESTIMATE:
            best = _scan(scanned, stretch, directions, gains, leaf, rules, False, signed(_ESTIMATE))
        else:
            best = _scan(scanned, stretch, directions, gains, leaf, rules, False, signed(_NOTHING))
        whole = best if rules.is_bounded else best * leaf.span + leaf.shift
        valid |= signed(bits(whole > leaf.floor)) & turn_lanes
        lane = take_best(whole, turn_lanes & drawn, columns, tail(gains, size), leaf, rules)
        if lane >= 0:
            while not bits(load(gains, first, LANES) == best) >> unsigned(lane) & unsigned(1):
                first += LANES
            own = tail(sums, _PLACE_DIGITS >> 4 * lane & 7)
            _settle(own, first // LANES, signed(bins[lane]), gappy >> lane & 1, gaps_go_right, leaf, rules)
    return valid


@inlined
def _parts(pairs: Any, count_bits: int) -> tuple[Any, Any, Any]:
    """Gradients, hessians, and counts in the low bits. What spills into a gradient is less than its smallest step."""
    high, low = halves(pairs, 1), halves(pairs, 0)
    if count_bits:
        hessian = (high << 32 - count_bits | low >> count_bits) & (1 << 32 - count_bits // 2) - 1
        return to_floats(high), to_floats(hessian), low
    return to_floats(high), to_floats(low), low


@inlined
def _worth_scanning(sums: Any, size: int, lanes: int, leaf: Any, rules: Any) -> tuple[int, int]:
    """Skip the bins at each end where every column leaves a side too small."""
    first, last, least = LANES, size, leaf.least * np.float32(0.99)
    rows, mask = leaf.stop - leaf.start, (1 << rules.count_bits) - 1
    least_rows = rules.least_rows if rows <= mask else 0
    while first + _STRIDE < last:
        _, hessian, counts = _parts(load(sums, first + _STRIDE, LANES), rules.count_bits)
        if signed(bits((hessian >= least) & (counts & mask >= least_rows))) & lanes:
            break
        first += _STRIDE
    while first + _STRIDE < last:
        _, hessian, counts = _parts(load(sums, last - _STRIDE, LANES), rules.count_bits)
        if signed(bits((leaf.hessian - hessian >= least) & (rows - counts & mask >= least_rows))) & lanes:
            break
        last -= _STRIDE
    return first, last


@inlined
def _scan(
    sums: Any, stretch: Any, directions: Any, gains: Any, leaf: Any, rules: Any, is_bounded: bool, limit: int
) -> Any:
    """Unless bounded, a "gain" here is only the part that varies, which takes one division for both sides."""
    (first, last, is_forwards), count_bits = stretch, rules.count_bits if limit >= _COUNT else 0
    l2, span, whole, rows = rules.unit_l2, leaf.span, leaf.hessian, leaf.stop - leaf.start
    mean, least, least_rows, surely = leaf.gradient / span, leaf.least + l2, rules.least_rows, rules.surely_enough
    best, signs = full(LANES, np.float32(0)), load(directions, 0, LANES)
    # LightGBM rounds an estimate for each bin, adds them up from the end without the gaps, and gives the rest away.
    estimate, before = best + _WHOLE, best if is_forwards else best + whole
    per_hessian = -leaf.rows_per_hessian if is_forwards else leaf.rows_per_hessian
    start, step = (first, LANES) if is_forwards else (last - LANES, -LANES)
    for number in range((last - first) // LANES):
        place = start + number * step
        prefetch(sums, last + place)
        gradient, hessian, counts = _parts(load(sums, place, LANES), count_bits)
        left = hessian + l2
        right = span - left
        is_valid = minimum(left, right) >= least
        if limit == _ESTIMATE:
            estimate, before = estimate + (before - hessian) * per_hessian, hessian
            is_valid &= (estimate >= _WHOLE + least_rows) & (estimate <= _WHOLE + rows - least_rows)
        elif limit == _COUNT:
            is_valid &= (counts - least_rows) << 32 - count_bits <= (rows - 2 * least_rows) << 32 - count_bits
        elif limit == _WRAPPING_COUNT:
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
def _settle(sums: Any, lowest: int, bins: int, has_gaps: int, gaps_go_right: bool, leaf: Any, rules: Any) -> None:
    """Decide what the node's own rows leave open: the side of empty bins, and of gaps if it has none."""
    gaps, left, highest = sums[0], sums[unsigned(lowest * LANES)], lowest
    cut = (_LOWEST if gaps_go_right else rules.cut_with_gaps_left) if has_gaps else rules.cut
    while cut != _LOWEST and highest + 1 < bins and sums[unsigned((highest + 1) * LANES)] == left:
        highest += 1
    leaf.cut = (lowest + highest) // 2 if cut == _MIDDLE else highest
    leaf.left_total = left - gaps if gaps_go_right else left
    leaf.gap_goes_left, leaf.is_grouped = (not gaps_go_right if has_gaps else rules.gap_goes_left), False
