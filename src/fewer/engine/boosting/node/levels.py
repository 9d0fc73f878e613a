"""The best split of eight columns of categories at once."""

from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.fold import LANES
from fewer.engine.boosting.node.gains import bounded_gains, has_rows, take_best
from fewer.engine.boosting.operations import to_floats, truncate
from fewer.engine.compiling.compiler import inlined, signed
from fewer.engine.compiling.vectors import (
    bits,
    convert,
    full,
    gather,
    lane_numbers,
    largest,
    load,
    maximum,
    minimum,
    reinterpret,
    store,
    tail,
    where,
)

_SIGN, _LAST, _LEVEL = 0x80000000, 0xFFFFFFFF, 0xFFFF
_AS_FLOAT = 0x4330000000000000  # the bits of 2**52: AVX2 has a minimum of 64-bit floats, and none of such integers


@inlined
def try_levels(sums: Any, lanes: int, drawn: int, seated: Any, spare: Any, leaf: Any, rules: Any) -> int:
    """Improve the leaf's split if these columns can. Returns the lanes that have any valid split."""
    columns, bins, _ = seated
    gains, keys, members = spare
    zero, words, rows = full(LANES, np.float32(0)), full(LANES, np.uint32(0)), leaf.stop - leaf.start
    lane_of = lane_numbers(words, LANES)
    n_bins = where(((words + lanes) >> lane_of & 1) != 0, load(bins, 0, LANES), 0.0)
    is_single = n_bins <= rules.singly_up_to + 1
    usable = _sort_levels(sums, n_bins, is_single, keys, leaf, rules)
    half = usable - 1.0 if rules.by_value else to_floats(truncate(usable * 0.5 + 0.5))
    l2 = where(is_single, zero, rules.unit_level_l2) + rules.unit_l2
    least_group, valid = where(is_single, zero, rules.least_group), 0
    for backwards in range(2):
        steps = minimum(half, rules.most_taken)
        if rules.gap_is_level:
            steps = where(usable > 1.0, steps - backwards, 0.0)
        # A level by itself has no second direction. That turn tries it together with the gaps.
        steps = where(is_single, usable if rules.by_value or not backwards else zero, steps)
        gaps = load(sums, 0, LANES) if backwards else full(LANES, np.uint64(0))
        left, counted, group, best, best_step = full(LANES, np.uint64(0)), zero, zero, zero, zero
        for step in range(signed(largest(steps))):
            rank = truncate(maximum(usable - (step + 1), 0.0)) if backwards else words + step
            level = convert(reinterpret(gather(keys, 0, rank * LANES + lane_of)), words) & _LEVEL
            pair = gather(sums, 0, level * LANES + lane_of)
            left = where(is_single, gaps, left) + pair
            gradient, hessian = _parts(left, rules)
            is_valid = (steps > step) & (minimum(hessian, leaf.hessian - hessian) >= leaf.least_hessian)
            if rules.count_bits:
                mask, least = (1 << rules.count_bits) - 1, rules.least_rows
                is_valid &= has_rows(
                    convert(left, words), hessian, rows, leaf.hessian, mask, least, rules.surely_enough
                )
            elif rules.least_rows or rules.least_group:
                own = to_floats(truncate(_parts(pair, rules)[1] * leaf.rows_per_hessian + 0.5))
                counted, group = where(is_single, zero, counted) + own, group + own
                is_valid &= (minimum(counted, rows - counted) >= rules.least_rows) & (
                    minimum(group, rows - counted) >= least_group
                )
                group = where(is_valid, zero, group)
            gain = where(is_valid, bounded_gains(gradient, hessian, l2, zero, leaf, rules), 0.0)
            best, best_step = maximum(gain, best), where(gain > best, zero + step, best_step)
        valid |= signed(bits(best > leaf.floor))
        lane = take_best(best, lanes & drawn, columns, gains, leaf, rules)
        if lane >= 0:
            store(gains, 0, best_step)
            store(gains, LANES, usable)
            step, count, is_grouped = (
                signed(gains[lane]),
                signed(gains[LANES + lane]),
                bins[lane] > rules.singly_up_to + 1,
            )
            first = count - 1 - step if backwards else 0 if is_grouped else step
            _take(tail(sums, lane), tail(keys, lane), first, step + 1 if is_grouped else 1, members, leaf)
            if backwards and not is_grouped:
                leaf.left_total += sums[lane]
                members[0] |= np.uint64(1)
            if rules.by_value and not (backwards and is_grouped):  # XGBoost sends these right
                leaf.left_total = leaf.total - leaf.left_total
                for word in range(len(members)):
                    members[word] = ~members[word]
            leaf.cut, leaf.is_grouped, leaf.gap_goes_left = -1, is_grouped, members[0] & np.uint64(1)
    return valid & lanes


@inlined
def _parts(pairs: Any, rules: Any) -> tuple[Any, Any]:
    words, spared = full(LANES, np.uint32(0)), rules.count_bits // 2
    gradient = convert(pairs >> 32, words) >> spared << spared
    return to_floats(gradient), to_floats(convert(pairs >> 2 * spared, words) & _LAST >> spared)


@inlined
def _sort_levels(sums: Any, n_bins: Any, is_single: Any, keys: Any, leaf: Any, rules: Any) -> Any:
    """Sort keys that end in their level's number. Returns how many levels may be taken, which come first."""
    usable, count = full(LANES, np.float32(0)), 0
    for level in range(signed(largest(n_bins))):
        gradient, hessian = _parts(load(sums, level * LANES, LANES), rules)
        if rules.by_value:
            pull = gradient - minimum(maximum(gradient, -rules.unit_l1), rules.unit_l1)
            key = where(
                hessian >= (leaf.least_hessian if rules.zeroes_light else 1.0), pull / (hessian + rules.unit_l2), 0.0
            )
        else:
            key = (0.0 - gradient) / maximum(hessian + rules.unit_smoothing, 1.0)
        is_usable = (is_single | (hessian * leaf.rows_per_hessian >= rules.least_level_rows)) & (
            n_bins > (level if level or rules.gap_is_level else _LAST)
        )
        usable += where(is_usable, full(LANES, np.float32(1)), 0.0)
        ordered = where(key < 0.0, reinterpret(key) ^ _LAST, reinterpret(key) | _SIGN)
        ordered = where(is_usable, where(is_single, 0, ordered), _LAST)
        store(keys, count * LANES, reinterpret(convert(ordered, sums) << 16 | (_AS_FLOAT | level)))
        count += bits(is_usable) != 0
    _merge_exchange(keys, count)
    return usable


@inlined
def _merge_exchange(keys: Any, count: int) -> None:
    """Batcher's sort, whose steps do not depend on the keys, so that each lane is sorted by itself."""
    top = 1
    while 2 * top < count:
        top *= 2
    bit = top
    while bit:
        reach, wanted, distance = top, 0, bit
        while distance:
            for start in range(wanted, count - distance, 2 * bit):
                for place in range(start * LANES, min(start + bit, count - distance) * LANES, LANES):
                    low, high = load(keys, place, LANES), load(keys, place + distance * LANES, LANES)
                    store(keys, place, minimum(low, high))
                    store(keys, place + distance * LANES, maximum(low, high))
            reach, wanted, distance = reach // 2, bit, reach - bit
        bit //= 2


@inlined
def _take(sums: Any, keys: Any, first: int, count: int, members: Any, leaf: Any) -> None:
    for word in range(len(members)):
        members[word] = 0
    leaf.left_total = 0
    for rank in range(first, first + count):
        level = signed(keys[rank * LANES] - 2.0**52) & _LEVEL
        members[level // 64] |= np.uint64(1) << np.uint64(level % 64)
        leaf.left_total += sums[level * LANES]
