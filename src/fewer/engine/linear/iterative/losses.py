"""What is minimised: the rows' weighted losses, plus `l1 * |w| + l2 * w**2 / 2` for each penalised coefficient.

The solver needs only a loss's first two derivatives by a row's margin, here called its residual and its bend.
Squared error, the squared hinge, the hinge and the error beyond epsilon are one loss, whose residual is the error
clipped to bounds. The last two have kinks. They are rounded off over a width of `1 / stiffness`, and a multiplier for
each row moves the rounded part until the answer is that of the sharp loss (the augmented Lagrangian method).
"""

from typing import Any, NamedTuple

import numpy as np

from fewer.engine.compiling.compiler import inlined
from fewer.engine.compiling.vectors import full, load, maximum, minimum, store, where
from fewer.engine.linear.iterative.lanes import LANES, decay, fused, lane_sum, routine

LOGISTIC, SOFTMAX, QUADRATIC, KINKED = range(4)


class Objective(NamedTuple):
    loss: int
    targets: np.ndarray
    """[output, row]: 0 or 1 for the logistic and softmax losses, -1 or 1 for a hinge."""
    weights: np.ndarray
    is_one_sided: bool
    """Whether a margin beyond its target costs nothing."""
    epsilon: float
    stiffness: float
    """The bend of a quadratic loss. For a kinked one it is the first of a rising series."""
    l1: float
    l2: float
    constant: float
    """The value of the first feature, whose coefficient is the intercept; zero if there is none."""
    n_free: int
    """1 if the first feature is an intercept with no penalty, else 0."""
    needs_proof: bool
    """Whether the penalty is so slight that the rows alone must settle the optimum."""


class RowState(NamedTuple):
    """Each is [output, row]."""

    margins: np.ndarray
    changes: np.ndarray
    """What a whole step would add to the margins."""
    residuals: np.ndarray
    bends: np.ndarray
    """For the softmax loss these are the probabilities, from which the bends of each pair of classes follow."""


@routine
def respond(
    objective: Objective, rows: RowState, step: float, multipliers: np.ndarray, stiffness: float
) -> tuple[float, float, float]:
    """Sets the residuals and bends after this much of a step.

    Returns the loss's slope and bend along the step, and the size of the residuals in the units of the loss.
    """
    slope = bend = size = full(LANES, 0.0)
    if objective.loss == SOFTMAX:
        for row in range(0, len(objective.weights), LANES):
            own = _softmax(objective, rows, step, row)
            slope, bend, size = slope + own[0], bend + own[1], size + own[2]
        return lane_sum(slope), lane_sum(bend), lane_sum(size)
    # Each call is merged with its loss known, which leaves no test in the loop.
    if objective.loss == LOGISTIC:
        return _respond_alone(objective, rows, step, multipliers, stiffness, True)
    return _respond_alone(objective, rows, step, multipliers, stiffness, False)


@inlined
def _respond_alone(
    objective: Objective, rows: RowState, step: float, multipliers: np.ndarray, stiffness: float, is_logistic: bool
) -> tuple[float, float, float]:
    slope = bend = size = full(LANES, 0.0)
    for row in range(0, len(objective.weights), LANES):
        change, weight = load(rows.changes, row, LANES), load(objective.weights, row, LANES)
        margin, target = fused(change, step, load(rows.margins, row, LANES)), load(objective.targets, row, LANES)
        if is_logistic:
            residual, own_bend = _logistic(margin, target)
        else:
            residual, own_bend = _clipped(objective, margin, target, load(multipliers, row, LANES), stiffness)
        weighted, own_bend = residual * weight, own_bend * weight
        store(rows.residuals, row, weighted)
        store(rows.bends, row, own_bend)
        slope, size = fused(weighted, change, slope), fused(weighted, residual, size)
        bend = fused(own_bend * change, change, bend)
    return lane_sum(slope), lane_sum(bend), lane_sum(size) / stiffness


@inlined
def _logistic(margin: Any, target: Any) -> tuple[Any, Any]:
    above, below = decay(minimum(margin, 0.0 - margin))
    rarer = above / (above + below)
    return where(margin > 0.0, (1.0 - target) - rarer, rarer - target), rarer * (1.0 - rarer)


@inlined
def _clipped(objective: Objective, margin: Any, target: Any, multiplier: Any, stiffness: float) -> tuple[Any, Any]:
    limit = 1.0 if objective.loss == KINKED else np.inf
    beyond, slack = full(LANES, 0.0 if objective.is_one_sided else limit), stiffness * objective.epsilon
    lowest, highest = 0.0 - where(target > 0.0, limit, beyond), where(target > 0.0, beyond, limit)
    force = fused(margin - target, stiffness, multiplier)
    residual = force - minimum(maximum(force, -slack), slack)
    is_bent = (residual > lowest) & (residual < highest) & (maximum(force, 0.0 - force) >= slack)
    return minimum(maximum(residual, lowest), highest), where(is_bent, full(LANES, stiffness), 0.0)


@inlined
def _softmax(objective: Objective, rows: RowState, step: float, row: int) -> tuple[Any, Any, Any]:
    cells = range(row, rows.margins.size, len(objective.weights))
    top, weight = full(LANES, -np.inf), load(objective.weights, row, LANES)
    for at in cells:
        margin = fused(load(rows.changes, at, LANES), step, load(rows.margins, at, LANES))
        store(rows.bends, at, margin)
        top = maximum(top, margin)
    total = slope = mean = square = size = full(LANES, 0.0)
    for at in cells:
        above, below = decay(load(rows.bends, at, LANES) - top)
        odds = above / below
        store(rows.bends, at, odds)
        total += odds
    share = 1.0 / total
    for at in cells:
        chance, change = load(rows.bends, at, LANES) * share, load(rows.changes, at, LANES)
        residual = chance - load(objective.targets, at, LANES)
        store(rows.bends, at, chance)
        store(rows.residuals, at, residual * weight)
        slope, size = fused(residual, change, slope), fused(residual, residual, size)
        mean, square = fused(chance, change, mean), fused(chance * change, change, square)
    return slope * weight, (square - mean * mean) * weight, size * weight


@routine
def pair_bends(objective: Objective, bends: np.ndarray, first: int, second: int, out: np.ndarray) -> None:
    """Each row's second derivative by the margins of two outputs."""
    n_rows = len(out)
    for row in range(0, n_rows, LANES):
        own = load(bends, first * n_rows + row, LANES)
        if objective.loss == SOFTMAX:
            other = (1.0 if first == second else 0.0) - load(bends, second * n_rows + row, LANES)
            own = own * other * load(objective.weights, row, LANES)
        store(out, row, own)
