"""Where to step next, given the gradient and the Hessian: one way for a smooth penalty, and one for L1."""

import numpy as np

from fewer.engine.compiling.compiler import inlined, signed
from fewer.engine.compiling.vectors import is_raised, tail
from fewer.engine.linear.iterative.hessian import assemble, cholesky, precondition, solve_factored, strike_out
from fewer.engine.linear.iterative.lanes import add_multiple, clear, copy, dot, routine
from fewer.engine.linear.iterative.losses import Objective
from fewer.engine.linear.iterative.state import REMEMBERED, Factor, Scratch, Secants, Solution, Support, Vectors

AT_THE_BRINK = 1 - 1e-6
"""A zero coefficient whose slope is this share of the L1 penalty could as well be in the model."""
MOST_ROUNDS = 500
DAMPING = 1e-11
"""On the way there may be more coefficients than the rows can settle. With this the system is still regular."""


@routine
def smooth_direction(
    objective: Objective, solution: Solution, factor: Factor, vectors: Vectors, secants: Secants, n_steps: int
) -> None:
    """Newton's direction, corrected by the latest of `n_steps` steps as in L-BFGS."""
    length, direction = solution.size[0] * len(solution.frozen), vectors.direction
    clear(direction, length)
    add_multiple(direction, -1.0, vectors.gradient, length)
    oldest = max(0, n_steps - REMEMBERED)
    for step in range(n_steps - 1, oldest - 1, -1):
        at = step % REMEMBERED
        secants.shares[at] = dot(secants.steps[at], direction, length) / secants.products[at]
        add_multiple(direction, -secants.shares[at], secants.effects[at], length)
    precondition(objective, solution, factor, direction)
    if n_steps and not len(solution.blocks):
        at = (n_steps - 1) % REMEMBERED
        copy(vectors.spare, secants.effects[at], length)
        precondition(objective, solution, factor, vectors.spare)
        scale = secants.products[at] / dot(vectors.spare, secants.effects[at], length)
        for each in range(length):
            direction[each] *= scale
    for step in range(oldest, n_steps):
        at = step % REMEMBERED
        excess = dot(secants.effects[at], direction, length) / secants.products[at]
        add_multiple(direction, secants.shares[at] - excess, secants.steps[at], length)


@inlined
def prepare_support(objective: Objective, solution: Solution, support: Support) -> None:
    assemble(objective, solution, objective.l2, signed(0), support.hessian)
    for row in range(solution.size[0] * len(solution.frozen)):
        for column in range(row):
            support.hessian[column, row] = support.hessian[row, column]
    support.n_factored[0] = -1


@routine
def sparse_direction(
    objective: Objective, solution: Solution, work: Scratch, negligible: float, stop: np.ndarray
) -> bool:
    """The step to the exact minimum of the quadratic model plus the L1 penalty. False if it was not found.

    Coordinate descent finds which coefficients are zero, and a linear system then gives the others.
    """
    size, factor, vectors, support = solution.size[0], work.factor, work.vectors, work.support
    length, aim = size * len(solution.frozen), vectors.direction
    copy(aim, vectors.point, length)
    copy(support.slopes, vectors.gradient, length)
    is_exact = False
    for _ in range(MOST_ROUNDS):
        for _ in range(2 + length // 16):
            if _sweep(objective, size, length, aim, support) <= negligible:
                break
            is_exact = False
        if is_exact or is_raised(stop):
            break
        factor_support(objective, size, length, aim, np.inf, factor, support)
        while True:
            blocker = _solve_on_support(objective, size, length, aim, factor, support, vectors.spare)
            if blocker < 0:
                break
            count = support.n_factored[0]
            strike_out(factor, count, blocker, vectors.spare, support.spare)
            copy(tail(support.factored, blocker), tail(support.factored, blocker + 1), count - blocker - 1)
            support.n_factored[0] = count - 1
        is_exact = True
    else:
        is_exact = False
    add_multiple(aim, -1.0, vectors.point, length)
    return is_exact


@inlined
def _sweep(objective: Objective, size: int, length: int, aim: np.ndarray, support: Support) -> float:
    """One round of coordinate descent. Returns what it gained by the coefficients that changed their sign."""
    gain = 0.0
    for at in range(length):
        bend, old = support.hessian[at, at], aim[at]
        l1 = objective.l1 if at % size >= objective.n_free else 0.0
        # A coefficient with no bend has only rows beyond a hinge. Any small bend lets the line search place it.
        bend = bend if bend > 0 else 1e-9 * objective.l1
        pull = old * bend - support.slopes[at]
        # The allowance keeps rounding from letting in the copy of a feature.
        new = 0.0 if abs(pull) <= l1 * (1 + 1e-9 * (old == 0)) else (pull - np.copysign(l1, pull)) / bend
        if new != old:
            aim[at] = new
            add_multiple(support.slopes, new - old, support.hessian[at], length)
            gain += bend * (new - old) * (new - old) * (l1 > 0 and new * old <= 0)
    return gain


@routine
def factor_support(
    objective: Objective, size: int, length: int, point: np.ndarray, brink: float, factor: Factor, support: Support
) -> float:
    """Factors the Hessian of the coefficients that are free, or not zero, or whose slope reaches `brink`.

    Returns the least share of its diagonal that a pivot kept.
    """
    count, is_same, chosen = 0, True, support.factored
    for at in range(length):
        if point[at] or at % size < objective.n_free or abs(support.slopes[at]) >= brink:
            is_same &= chosen[count] == at
            chosen[count] = at
            count += 1
    if not is_same or count != support.n_factored[0]:
        for row in range(count):
            for column in range(row + 1):
                factor.lower[0, row, column] = support.hessian[chosen[row], chosen[column]]
            factor.lower[0, row, row] *= 1 + DAMPING
        cholesky(factor.lower[0], count, factor.scales, factor.counting)
        support.n_factored[0] = count
    health = 1.0
    for row in range(count):
        inflation = factor.scales[row] * factor.scales[row] * support.hessian[chosen[row], chosen[row]]
        health = min(health, 1 / inflation if inflation else 0.0)
    return health


@inlined
def _solve_on_support(
    objective: Objective, size: int, length: int, aim: np.ndarray, factor: Factor, support: Support, move: np.ndarray
) -> int:
    """Moves towards the minimum with the present signs. Returns the row that reached zero on the way, or -1."""
    count, chosen = support.n_factored[0], support.factored
    for row in range(count):
        l1 = objective.l1 if chosen[row] % size >= objective.n_free else 0.0
        move[row] = -support.slopes[chosen[row]] - np.copysign(l1, aim[chosen[row]])
    solve_factored(factor.lower[0], count, factor.scales, move)
    share, blocker = 1.0, -1
    for row in range(count):
        old = aim[chosen[row]]
        if chosen[row] % size >= objective.n_free and old * (old + share * move[row]) < 0:
            share, blocker = -old / move[row], row
    for row in range(count):
        change = -aim[chosen[row]] if row == blocker else share * move[row]
        aim[chosen[row]] += change
        add_multiple(support.slopes, change, support.hessian[chosen[row]], length)
    return blocker
