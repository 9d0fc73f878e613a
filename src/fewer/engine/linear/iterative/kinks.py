"""What the hinge and the error beyond epsilon need besides Newton's method."""

import numpy as np

from fewer.engine.compiling.compiler import inlined
from fewer.engine.compiling.vectors import full, largest, load, maximum, store, tail, where
from fewer.engine.linear.iterative.design import Design, weighted_square
from fewer.engine.linear.iterative.lanes import LANES, clear, fused, lane_sum
from fewer.engine.linear.iterative.losses import Objective, RowState

ON_A_KINK = 1e-6
"""How close a margin must be, as a share of the targets' spread."""
FLAT = 1e-4


@inlined
def multiplier_change(
    objective: Objective, residuals: np.ndarray, multipliers: np.ndarray, out: np.ndarray
) -> tuple[float, float]:
    """Writes the next multipliers, and returns the largest change and the weighted sum of the squared ones."""
    top = squares = full(LANES, 0.0)
    for row in range(0, len(out), LANES):
        weight = load(objective.weights, row, LANES)
        new = load(residuals, row, LANES) / maximum(weight, 1e-300)
        change = new - load(multipliers, row, LANES)
        store(out, row, new)
        top, squares = maximum(top, change * change), fused(change * change, weight, squares)
    return np.sqrt(largest(top)), lane_sum(squares)


@inlined
def advance(objective: Objective, rows: RowState, multipliers: np.ndarray, new: np.ndarray, ratio: float) -> None:
    """Takes the new multipliers and stiffens the loss, as if the same rows stayed on the kinks. Most of them will."""
    for row in range(0, len(new), LANES):
        bend, change = load(rows.bends, row, LANES), load(new, row, LANES) - load(multipliers, row, LANES)
        push = where(bend > 0.0, change * ratio * load(objective.weights, row, LANES), 0.0)
        store(rows.residuals, row, load(rows.residuals, row, LANES) + push)
        store(rows.bends, row, bend * ratio)
        store(multipliers, row, load(new, row, LANES))


@inlined
def is_flat(
    design: Design, objective: Objective, members: np.ndarray, point: np.ndarray, rows: RowState, squares: np.ndarray
) -> bool:
    """Whether the features add nothing. A hinge often ends so, and what is left of them is the solver's error.

    Each coefficient is a sum over the rows. It is nothing if that sum cancels, and not if its terms are just small.
    """
    lowest, highest = np.inf, -np.inf
    for row in range(len(squares)):
        squares[row] = rows.residuals[0, row] * rows.residuals[0, row]
        if objective.weights[row]:
            lowest, highest = min(lowest, rows.margins[0, row]), max(highest, rows.margins[0, row])
    if (highest - lowest) * objective.stiffness > FLAT:
        return False
    for slot in range(1, len(members)):
        if abs(objective.l2 * point[slot]) > FLAT * np.sqrt(weighted_square(design, members[slot], squares)):
            return False
    return True


@inlined
def flatten(objective: Objective, point: np.ndarray, size: int) -> None:
    """Leaves only the intercept. On a hinge's kink it is made exact, so that two such classes tie."""
    clear(tail(point, 1), size - 1)
    if objective.is_one_sided and abs(abs(point[0] * objective.constant) - 1) < FLAT:
        point[0] = np.copysign(1.0, point[0]) / objective.constant


@inlined
def to_middle(objective: Objective, margins: np.ndarray) -> float:
    """Where a range of intercepts is equally good, the shift to its middle, which is LIBSVM's choice."""
    shift, close = 0.0, ON_A_KINK / objective.stiffness
    for way in (-1.0, 1.0):
        slope, total, room = 0.0, 0.0, np.inf
        for row in range(len(margins)):
            weight, target = objective.weights[row], objective.targets[0, row]
            error = way * (margins[row] - target)
            for side in (-1.0, 1.0):
                if weight and not (objective.is_one_sided and side * way * target > 0):
                    distance = side * objective.epsilon - error
                    slope += side * weight * ((distance > close) == (side < 0))
                    room = min(room, distance) if distance > close else room
            total += weight
        if abs(slope) <= 1e-12 * total and room < np.inf:
            shift += way * room / 2
    return shift
