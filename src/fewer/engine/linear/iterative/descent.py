"""The solver: Newton's method on a solution's members, with a Hessian that is made anew only when that pays.

A direction's *promise* is how much the objective would fall along it at its first slope; near the optimum that is twice
what is left to gain. The *misfit* is the size of the residuals in the objective's units, and stands in for the loss.
"""

import numpy as np

from fewer.engine.compiling.compiler import inlined, signed
from fewer.engine.compiling.vectors import is_raised, tail
from fewer.engine.linear.iterative.design import Design, combine, correlate, count_cells
from fewer.engine.linear.iterative.directions import prepare_support, smooth_direction, sparse_direction
from fewer.engine.linear.iterative.hessian import (
    SMALLEST_PIVOT,
    factorise,
    invert_diagonal,
    is_whole,
    precondition,
    refresh_blocks,
    rows_to_refresh,
)
from fewer.engine.linear.iterative.kinks import advance, flatten, is_flat, multiplier_change, to_middle
from fewer.engine.linear.iterative.lanes import add_multiple, clear, copy, dot, routine
from fewer.engine.linear.iterative.losses import KINKED, QUADRATIC, Objective, RowState, respond
from fewer.engine.linear.iterative.state import REMEMBERED, SOLVED, STOPPED, UNSOLVED, Scratch, Solution

TOLERANCE = 1e-11
"""A fit ends once the objective is within about this share of its minimum."""
KINK_TOLERANCE = 1e-8
"""And with every row this close to its side of a kink, as a share of the targets' spread."""
MOST_STEPS, MOST_TRIALS = 2000, 60
STIFFENING, STIFFEST = 10.0, 1e8
WARM_STIFFNESS = 20.0


@routine
def descend(
    design: Design, objective: Objective, solution: Solution, work: Scratch, at_origin: bool, stop: np.ndarray
) -> int:
    """Moves the coefficients to the optimum. `work.vectors.direction` comes with the pull of features that left."""
    size, n_outputs, rows, secants = solution.size[0], len(solution.frozen), work.rows, work.secants
    length, members, is_kinked = size * n_outputs, solution.members[:size], objective.loss == KINKED
    point, gradient, direction = work.vectors.point, work.vectors.gradient, work.vectors.direction
    for output in range(n_outputs):
        copy(tail(point, output * size), solution.coefficients[output], size)
    is_warm = solution.spent[0] < np.inf and len(solution.blocks) > 0
    stiffness = objective.stiffness * (WARM_STIFFNESS if is_kinked and is_warm else 1.0)
    health = work.factor.health[0] if is_warm else 0.0
    if is_warm and not health:
        health = _prepare(design, objective, solution, work, stiffness)
    if health > SMALLEST_PIVOT and not objective.l1:
        precondition(objective, solution, work.factor, direction)
        add_multiple(point, 1.0, direction, length)
    misfit, state = work.first_misfit[0], (rows.margins, rows.residuals, rows.bends)
    if at_origin and misfit >= 0:
        for each in range(len(state)):
            copy(state[each], work.first_rows[each], rows.margins.size)
    else:
        combine(design, members, point, rows.margins)
        clear(rows.changes, rows.changes.size)
        misfit = respond(objective, rows, 0.0, solution.multipliers, stiffness)[2]
        for each in range(len(state) if at_origin else 0):
            copy(work.first_rows[each], state[each], rows.margins.size)
            work.first_misfit[0] = misfit

    # A hinge may be far from its optimum though its present piece is not. With a Hessian, closer costs little.
    tolerance = TOLERANCE * (1e-3 if len(solution.blocks) and objective.loss >= QUADRATIC else 1.0)
    # Few rows bend a hinge. Without an L2 penalty, an old Hessian may be flat where the objective is not.
    needs_own_hessian = is_kinked or (objective.is_one_sided and objective.l1 > 0)
    step_cost = _step_cost(count_cells(design, members), rows)
    status, n_steps, has_moved, last_promise, last_gap = UNSOLVED, signed(0), False, np.inf, np.inf
    is_guess = False
    for _ in range(MOST_STEPS):
        if is_raised(stop):
            return STOPPED
        at = n_steps % REMEMBERED
        correlate(design, members, rows.residuals, gradient)
        goal = tolerance * (misfit + _penalise(objective, size, length, point, gradient))
        goal += 1e-16 * misfit * stiffness / objective.stiffness  # rounding, which stiffness magnifies
        if has_moved:
            add_multiple(secants.effects[at], 1.0, gradient, length)
            secants.products[at] = dot(secants.steps[at], secants.effects[at], length)
            n_steps = n_steps + 1 if secants.products[at] > 0 else 0
        solution.spent[0] += step_cost

        must_refresh, promise, l1_change = needs_own_hessian or health <= SMALLEST_PIVOT, 0.0, 0.0
        while True:
            if must_refresh:
                solution.spent[0] = solution.spent[0] if health > SMALLEST_PIVOT else np.inf
                refresh_blocks(design, objective, solution, rows.bends, work.row_weights, work.packing)
                health = _prepare(design, objective, solution, work, stiffness)
                n_steps = 0 if is_whole(solution) else n_steps
            if not objective.l1:
                smooth_direction(objective, solution, work.factor, work.vectors, secants, n_steps)
            elif not sparse_direction(objective, solution, work, goal / 1e6, stop):
                return STOPPED if is_raised(stop) else UNSOLVED
            l1_change = _l1_change(objective, size, length, point, direction)
            promise = -dot(gradient, direction, length) - l1_change
            if must_refresh or not _refresh_pays(design, objective, solution, rows, promise, last_promise, goal):
                break
            must_refresh = True
        if not promise + goal < np.inf:
            return UNSOLVED

        # The step is taken in any case, and leaves about as little of the promise as the one before it did.
        is_steady = has_moved and objective.loss < QUADRATIC
        left = promise * min(1.0, max(4 * promise / last_promise, 0.01)) if is_steady else promise
        if not len(solution.blocks):  # a diagonal says little of how far the optimum is, but the penalty bounds it
            left = max(left, 1e-4 * dot(gradient, gradient, length) / objective.l2)
        is_done, last_promise, has_moved = left <= goal, promise, False
        if is_guess:  # its residuals were not the loss's own, so no line search can judge it
            combine(design, members, direction, rows.changes)
            misfit = respond(objective, rows, 1.0, solution.multipliers, stiffness)[2]
            add_multiple(rows.margins, 1.0, rows.changes, rows.margins.size)
            add_multiple(point, 1.0, direction, length)
            is_guess = False
            continue
        if is_kinked:
            gap, squares = multiplier_change(objective, rows.residuals, solution.multipliers, work.row_weights)
            gap *= objective.stiffness / stiffness
            if gap > KINK_TOLERANCE and (is_done or promise <= 0.02 * squares / stiffness):
                ratio = STIFFENING if gap > last_gap / 100 and stiffness < STIFFEST * objective.stiffness else 1.0
                advance(objective, rows, solution.multipliers, work.row_weights, ratio)
                stiffness, last_gap, is_guess = stiffness * ratio, gap, True
                continue
        if is_done:
            add_multiple(point, 1.0, direction, length)
            status = SOLVED if health > SMALLEST_PIVOT else UNSOLVED
            break

        combine(design, members, direction, rows.changes)
        slope, bend = _penalty_along(objective, size, length, point, direction)
        step, misfit = _search_line(objective, rows, solution.multipliers, stiffness, promise, slope + l1_change, bend)
        if not step:
            return UNSOLVED
        add_multiple(rows.margins, step, rows.changes, rows.margins.size)
        add_multiple(point, step, direction, length)
        at, has_moved = n_steps % REMEMBERED, True
        for each in range(length):
            secants.steps[at, each], secants.effects[at, each] = step * direction[each], -gradient[each]

    work.factor.health[0] = health if status == SOLVED and not (objective.l1 or objective.needs_proof) else 0.0
    if is_kinked and objective.constant:
        if is_flat(design, objective, members, point, rows, work.row_weights):
            flatten(objective, point, size)
        point[0] += to_middle(objective, rows.margins[0]) if objective.n_free else 0.0
    for output in range(n_outputs):
        copy(solution.coefficients[output], tail(point, output * size), size)
    return status


@routine
def _prepare(design: Design, objective: Objective, solution: Solution, work: Scratch, stiffness: float) -> float:
    """Makes the Hessian ready to give directions. Returns the least share of its diagonal that a pivot kept."""
    if objective.l1:
        prepare_support(objective, solution, work.support)
    elif len(solution.blocks):
        one_row = stiffness * objective.weights[0] if objective.loss == KINKED else 0.0
        return factorise(objective, solution, objective.l2, one_row, work.factor)
    else:
        invert_diagonal(design, objective, solution, work.row_weights, work.factor.scales)
    return 1.0


@inlined
def _step_cost(cells: float, rows: RowState) -> float:
    """Two products with the design, and the loss, which costs as much as sixteen features."""
    return 2 * cells * len(rows.margins) + 16 * rows.margins.size


@inlined
def _refresh_pays(
    design: Design, objective: Objective, solution: Solution, rows: RowState, promise: float, last: float, goal: float
) -> bool:
    """Whether a new Hessian costs less than the steps that it would save at the present rate."""
    if not goal < promise < np.inf:
        return False
    size, n_rows, n_outputs = solution.size[0], len(objective.weights), len(solution.frozen)
    n_visited = rows_to_refresh(objective, solution, rows.bends)[0]
    cells = count_cells(design, solution.members[:size])
    step_cost = _step_cost(cells, rows)
    if not len(solution.blocks):
        return n_visited > 0 and solution.spent[0] > 20 * step_cost
    side = size * n_outputs if is_whole(solution) else size
    cost = (
        len(solution.blocks) * cells * n_visited / n_rows * (size + 8) / 3 + size * n_outputs * side * (side + 50) / 6
    )
    if not is_whole(solution):
        return solution.spent[0] > 4 * cost
    steps_left = np.log(goal / promise) / np.log(min(promise / last, 0.9)) if last < np.inf else 0.0
    if objective.loss == QUADRATIC and last == np.inf:
        steps_left = 4.0
    return n_visited > 0 and (steps_left - 2) * step_cost > cost and 2 * solution.spent[0] > cost


@inlined
def _penalise(objective: Objective, size: int, length: int, point: np.ndarray, gradient: np.ndarray) -> float:
    """Adds the L2 penalty's gradient, and returns the size of both penalties."""
    total = 0.0
    for first in range(0, length, size):
        for at in range(first + objective.n_free, first + size):
            gradient[at] += objective.l2 * point[at]
            total += objective.l2 * point[at] * point[at] + objective.l1 * abs(point[at])
    return total


@inlined
def _l1_change(objective: Objective, size: int, length: int, point: np.ndarray, direction: np.ndarray) -> float:
    change = 0.0
    for first in range(0, length if objective.l1 else 0, size):
        for at in range(first + objective.n_free, first + size):
            change += abs(point[at] + direction[at]) - abs(point[at])
    return objective.l1 * change


@inlined
def _penalty_along(
    objective: Objective, size: int, length: int, point: np.ndarray, direction: np.ndarray
) -> tuple[float, float]:
    """The L2 penalty's slope and bend along the direction."""
    slope = bend = 0.0
    for first in range(objective.n_free, length, size):
        own = tail(direction, first)
        slope += dot(own, tail(point, first), size - objective.n_free)
        bend += dot(own, own, size - objective.n_free)
    return objective.l2 * slope, objective.l2 * bend


@inlined
def _search_line(
    objective: Objective,
    rows: RowState,
    multipliers: np.ndarray,
    stiffness: float,
    promise: float,
    penalty_slope: float,
    penalty_bend: float,
) -> tuple[float, float]:
    """A step at which most of the slope is gone, or 0 if there is none, and the size of the residuals there.

    The objective is convex, so slopes are enough, and no logarithm is ever taken.
    """
    step, short, long = 1.0, 0.0, np.inf
    enough = promise * (0.05 if objective.loss >= QUADRATIC else 0.25)
    for _ in range(MOST_TRIALS):
        slope, bend, misfit = respond(objective, rows, step, multipliers, stiffness)
        slope, bend = slope + penalty_slope + step * penalty_bend, bend + penalty_bend
        # Beyond a whole step, the L1 penalty is no longer bounded by its chord.
        if slope < 0 and (slope >= -enough or (step == 1 and objective.l1)):
            return step, misfit
        # A gentle slope past the minimum may be a long, flat tail that has climbed above the start.
        if 0 <= slope <= min(enough, step * bend / 4):
            return step, misfit
        short, long = (step, long) if slope < 0 else (short, step)
        guess = step - slope / bend
        if long == np.inf:
            step = min(guess, 8 * step) if bend > 0 else 8 * step
        else:
            step = guess if short < guess < long else (short + long) / 2 if short else long / 4
    return 0.0, 0.0
