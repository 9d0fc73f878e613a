"""Each row's gradient and hessian, and the pairs that hold them."""

import math
from typing import Any

import numpy as np

from fewer.engine.boosting.arrays.fold import LANES, Outcomes
from fewer.engine.boosting.arrays.settings import LossKind
from fewer.engine.boosting.arrays.workspace import Slopes
from fewer.engine.boosting.operations import to_floats, truncate
from fewer.engine.compiling.compiler import inlined
from fewer.engine.compiling.vectors import (
    convert,
    full,
    largest,
    load,
    maximum,
    minimum,
    reinterpret,
    store,
    where,
)

_SQUARED, _LOGISTIC = int(LossKind.SQUARED), int(LossKind.LOGISTIC)


@inlined
def _exp(power: Any) -> Any:
    """To seven digits, between -40 and 40, by plain arithmetic that every processor rounds alike."""
    power = minimum(maximum(power, -40.0), 40.0)
    exponent = truncate(power * 1.442695041 + 127.5)
    twos = to_floats(exponent) - 127.0
    rest = power - twos * 0.693359375 + twos * 2.12194440e-4
    series = ((rest * (1 / 720) + 1 / 120) * rest + 1 / 24) * rest + 1 / 6
    return (((series * rest + 0.5) * rest + 1.0) * rest + 1.0) * reinterpret(exponent << 23)


@inlined
def find_chances(scores: Any, chances: Any) -> None:
    """The softmax, once a round: all of a round's trees start from the same scores."""
    for row in range(0, chances.shape[1], LANES):
        top, whole = load(scores[0], row, LANES), full(LANES, np.float32(0))
        for output in range(len(chances)):
            top = maximum(top, load(scores[output], row, LANES))
        for output in range(len(chances)):
            share = _exp(load(scores[output], row, LANES) - top)
            store(chances[output], row, share)
            whole += share
        for output in range(len(chances)):
            store(chances[output], row, load(chances[output], row, LANES) / whole)


@inlined
def find_slopes(scores: Any, output: int, outcomes: Outcomes, slopes: Slopes, rules: Any) -> None:
    """Fill the pairs of one tree, and put the settings in their units."""
    loss, factor, fits_residuals = rules.loss, rules.softmax_hessian, rules.fits_residuals
    pull = mass = full(LANES, np.float32(0))
    for row in range(0, len(slopes.pairs), LANES):
        target, weight = load(outcomes.targets, row, LANES), load(outcomes.weights, row, LANES)
        if loss == _SQUARED:
            gradient, hessian = (target - load(scores, row, LANES)) * weight, weight
        elif loss == _LOGISTIC:
            sign = target + target - 1.0
            odds = _exp(load(scores, row, LANES) * sign)
            miss = 1.0 / (odds + 1.0)
            gradient, hessian = miss * weight * sign, miss * weight * (odds * miss)
        else:
            chance = load(slopes.chances[output], row, LANES)
            gradient = where(target == output, 1.0 - chance, 0.0 - chance) * weight
            hessian = chance * (1.0 - chance) * weight * factor
        store(slopes.gradients, row, gradient)
        store(slopes.hessians, row, hessian)
        pull += maximum(gradient, 0.0 - gradient)
        mass += weight if fits_residuals else hessian
    # The pairs are not yet in use, so the lanes can be added up there.
    store(slopes.pairs, 0, convert(reinterpret(pull), slopes.pairs) << 32 | convert(reinterpret(mass), slopes.pairs))
    sums, all_pull, all_mass = slopes.pairs.view(np.float32), 0.0, 0.0
    for lane in range(LANES):
        all_pull, all_mass = all_pull + sums[2 * lane + 1], all_mass + sums[2 * lane]
    spared = rules.count_bits // 2
    per_gradient = _scale(all_pull, 31 - spared)
    per_hessian = _scale(max(all_mass, rules.l2 * 2.0**-20), min(31, 32 - spared))
    heaviest = _pack(slopes, outcomes.weights if fits_residuals else slopes.hessians, per_gradient, per_hessian, spared)
    per_gradient *= 1 << spared
    rules.to_value, rules.to_gain = per_hessian / per_gradient, per_hessian / per_gradient**2
    rules.unit_l1, rules.unit_l2 = rules.l1 * per_gradient, rules.l2 * per_hessian
    rules.unit_smoothing, rules.unit_level_l2 = rules.smoothing * per_hessian, rules.level_l2 * per_hessian
    rules.unit_least_hessian, rules.unit_least_gain = (
        rules.least_hessian * per_hessian,
        rules.least_gain / rules.to_gain,
    )
    rules.surely_enough = float(heaviest) * rules.least_rows


@inlined
def _scale(whole: float, bits: int) -> float:
    """A power of two, which loses no digits. It leaves a fifth of the range for what rounding adds."""
    return math.ldexp(1.0, min(bits - math.frexp(whole * 1.25)[1], 100))


@inlined
def _pack(slopes: Slopes, hessians: Any, per_gradient: float, per_hessian: float, spared: int) -> float:
    """Returns the largest hessian. None is 0, so a bin with a row in it is never empty."""
    pairs, heaviest, one = slopes.pairs, full(LANES, np.float32(0)), min(spared, 1)
    for row in range(0, len(pairs), LANES):
        gradient = load(slopes.gradients, row, LANES) * per_gradient
        gradient = truncate(where(gradient < 0.0, gradient - 0.5, gradient + 0.5)) << spared
        hessian = maximum(load(hessians, row, LANES) * per_hessian + 0.5, 1.0)
        heaviest = maximum(heaviest, hessian)
        store(pairs, row, convert(gradient, pairs) << 32 | convert(truncate(hessian), pairs) << 2 * spared | one)
    return largest(heaviest)
