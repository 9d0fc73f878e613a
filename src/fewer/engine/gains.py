"""How much a cut lowers the weighted impurity, in each of a group of lanes.

Formulas are symmetric in left and right, so that mirror-image columns tie exactly.
"""

from typing import Any

import numpy as np

from fewer.engine.compiler import inlined
from fewer.engine.rows import Totals
from fewer.engine.sample import ENTROPY, Rules
from fewer.engine.vectors import convert, full, maximum, reinterpret


@inlined
def variance_gain(left_weight: Any, left_sum: Any, totals: Totals) -> Any:
    """Times the node's weight."""
    right_weight = totals.weight - left_weight
    gap = left_sum * right_weight - (totals.weighted_labels - left_sum) * left_weight
    return gap * gap / (left_weight * right_weight)


@inlined
def class_gain(
    left_terms: Any, left_weight: Any, right_terms: Any, node_terms: Any, rules: Rules, totals: Totals
) -> Any:
    right_weight = totals.weight - left_weight
    if rules.criterion == ENTROPY:
        purity = left_terms + right_terms - (term(left_weight, rules) + term(right_weight, rules))
        gain = purity - (node_terms - term(full(left_weight, totals.weight), rules))
    else:
        purity = (left_terms * right_weight + right_terms * left_weight) / (left_weight * right_weight)
        gain = purity - node_terms / totals.weight
    return maximum(gain, 0.0)


@inlined
def term(weight: Any, rules: Rules) -> Any:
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
