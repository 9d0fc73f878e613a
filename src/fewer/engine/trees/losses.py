"""Held-out losses in fixed point, so that the walk over all subsets can add them up in any order."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewer.engine.compiling.compiler import inlined

ERRORS, CONFUSION, LOG, SQUARED, ABSOLUTE = range(5)
"""Each has one tally. CONFUSION has the errors by true class and then, past two classes, by guessed class."""

_EPSILON = float(np.finfo(np.float64).eps)


class Loss(NamedTuple):
    kind: int
    truth: NDArray[np.float64]
    weights: NDArray[np.float64]  # as large as the tallies have room for


def make_loss(kind: int, truth: NDArray, weights: NDArray) -> tuple[Loss, float]:
    """Also returns what a tally of one stands for."""
    # Predictions lie between 0 and 1, but a held-out target may be far outside.
    reach = np.abs(truth - 0.5).max() + 0.5
    largest = {LOG: 64, SQUARED: reach**2, ABSOLUTE: reach}.get(kind, 1) * weights.max()
    unit = math.ldexp(1.0, math.frexp(largest)[1] + len(truth).bit_length() - 62)
    return Loss(kind, truth, weights / unit), unit


def count_tallies(kind: int, n_outputs: int) -> int:
    return 2 * n_outputs if kind == CONFUSION else 1


@inlined
def add_loss(loss: Loss, value: NDArray, row: int, tallies: NDArray) -> None:
    truth, weight = loss.truth[row], loss.weights[row]
    if loss.kind == SQUARED:
        tallies[0] += int((value[0] - truth) ** 2 * weight + 0.5)
    elif loss.kind == ABSOLUTE:
        tallies[0] += int(abs(value[0] - truth) * weight + 0.5)
    elif loss.kind == LOG:
        chance = value[int(truth)] if len(value) > 1 else value[0] if truth else 1 - value[0]
        tallies[0] += int(-np.log(min(max(chance, _EPSILON), 1 - _EPSILON)) * weight + 0.5)
    else:
        guess = int(len(value) == 1 and value[0] > 0.5)
        for label in range(1, len(value)):
            guess = label if value[label] > value[guess] else guess
        wrong = int(weight) * (guess != truth)
        tallies[int(truth) if loss.kind == CONFUSION else 0] += wrong
        if loss.kind == CONFUSION and len(value) > 1:
            tallies[len(value) + guess] += wrong
