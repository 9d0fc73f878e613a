"""The Hessian that steers the solver. It may be a neighbour's, or partial: that changes the route, not the optimum."""

import numpy as np

from fewer.engine.compiling.compiler import inlined, signed, unsigned
from fewer.engine.compiling.vectors import full, load, tail, where
from fewer.engine.linear.iterative.design import Design, Packing, add_products, four_dots, four_starts, weighted_square
from fewer.engine.linear.iterative.lanes import LANES, add_multiple, clear, copy, dot, lane_sum, routine, whole_vectors
from fewer.engine.linear.iterative.losses import QUADRATIC, SOFTMAX, Objective, pair_bends
from fewer.engine.linear.iterative.state import Factor, Solution

SMALLEST_PIVOT = 1e-13
"""Below this share of its diagonal, a pivot is mostly rounding."""


@inlined
def outputs_of(block: int, n_outputs: int) -> tuple[int, int]:
    if block < n_outputs:
        return block, block
    first, second = 1, block - n_outputs
    while second >= first:
        first, second = first + 1, second - first
    return first, second


@inlined
def is_whole(solution: Solution) -> bool:
    n_outputs = len(solution.frozen)
    return 2 * len(solution.blocks) == n_outputs * (n_outputs + 1)


@routine
def extend_blocks(
    design: Design, objective: Objective, solution: Solution, first: int, weights: np.ndarray, packing: Packing
) -> None:
    """Fills the blocks' rows from slot `first` on, from the frozen bends."""
    size = solution.size[0]
    for block in range(len(solution.blocks)):
        for slot in range(first, size):
            clear(solution.blocks[block, slot], slot + 1)
        one, other = outputs_of(block, len(solution.frozen))
        pair_bends(objective, solution.frozen, one, other, weights)
        add_products(design, solution.members[:size], first, weights, packing, solution.blocks[block])


@inlined
def rows_to_refresh(objective: Objective, solution: Solution, bends: np.ndarray) -> tuple[float, bool]:
    """How many rows a refresh must visit, and whether those are only the rows whose bend has changed."""
    if objective.loss < QUADRATIC:
        return float(len(objective.weights)), False
    changed = bent = full(LANES, 0.0)
    for row in range(0, len(objective.weights), LANES):
        own = load(bends, row, LANES)
        changed += where(own == load(solution.frozen, row, LANES), 0.0, full(LANES, 1.0))
        bent += where(own == 0.0, 0.0, full(LANES, 1.0))
    if solution.spent[0] < np.inf and lane_sum(changed) < lane_sum(bent):
        return lane_sum(changed), True
    return lane_sum(bent), False


@routine
def refresh_blocks(
    design: Design, objective: Objective, solution: Solution, bends: np.ndarray, weights: np.ndarray, packing: Packing
) -> None:
    is_update = rows_to_refresh(objective, solution, bends)[1] and len(solution.blocks) > 0
    if is_update:
        copy(weights, bends, len(weights))
        add_multiple(weights, -1.0, solution.frozen[0], len(weights))
        add_products(design, solution.members[: solution.size[0]], signed(0), weights, packing, solution.blocks[0])
    copy(solution.frozen, bends, bends.size)
    if not is_update:
        extend_blocks(design, objective, solution, signed(0), weights, packing)
    solution.spent[0] = 0.0


@routine
def assemble(objective: Objective, solution: Solution, l2: float, output: int, out: np.ndarray) -> None:
    """Writes the lower half of the penalised Hessian: all of it if it is whole, or else one output's part."""
    size, n_outputs = solution.size[0], len(solution.frozen)
    joined = n_outputs if is_whole(solution) else 1
    for block in range(len(solution.blocks) if joined > 1 else 1):
        one, other = outputs_of(block, n_outputs)
        source = solution.blocks[output + block]
        for slot in range(size):
            copy(tail(out[one * size + slot], other * size), source[slot], slot + 1)
            for earlier in range(slot if one != other else 0):
                out[one * size + earlier, other * size + slot] = source[slot, earlier]
    for slot in range(size):
        # Adding one number to every class changes no probability. Where no L1 penalty chooses that number, the
        # solution has it at zero, so a bend in that direction makes the system regular and moves nothing.
        level = 0.0
        if joined > 1 and (slot < objective.n_free or not objective.l1):
            for one in range(joined):
                level += solution.blocks[one, slot, slot] / (joined * joined)
        for one in range(joined):
            for other in range(one + 1):
                out[one * size + slot, other * size + slot] += level
            out[one * size + slot, one * size + slot] += l2 if slot >= objective.n_free else 0.0


@routine
def cholesky(lower: np.ndarray, size: int, scales: np.ndarray, counting: np.ndarray) -> float:
    """Factors in place. Returns the least share of its diagonal that a pivot kept; too small a pivot is raised."""
    health, rows = 1.0, counting[:size]
    for row in range(size):
        clear(tail(lower[row], row + 1), whole_vectors(row) - row - 1)
    for column in range(size):
        own = lower[column]
        diagonal, length = own[column], whole_vectors(column)
        clear(tail(own, column), length - column)
        pivot = diagonal - dot(own, own, length)
        health = min(health, pivot / diagonal if diagonal > 0 else 0.0)
        scale = 1 / np.sqrt(max(pivot, SMALLEST_PIVOT * diagonal)) if diagonal > 0 else 0.0
        scales[column] = scale
        for row in range(column + 1, size, 4):
            dots = four_dots(lower, four_starts(lower, rows, row, 0), own, 0, length)
            for each in range(min(4, size - row)):
                cell = unsigned(row + each), unsigned(column)
                lower[cell] = (lower[cell] - dots[each]) * scale
    return health


@routine
def solve_factored(lower: np.ndarray, size: int, scales: np.ndarray, vector: np.ndarray) -> None:
    for row in range(size):
        vector[row] = (vector[row] - dot(lower[row], vector, row)) * scales[row]
    for row in range(size - 1, -1, -1):
        vector[row] *= scales[row]
        add_multiple(vector, -vector[row], lower[row], row)


@routine
def factorise(objective: Objective, solution: Solution, l2: float, one_row: float, factor: Factor) -> float:
    """`one_row` is the bend of a free intercept that a hinge has left with none. Returns as `cholesky` does."""
    size, health = solution.size[0], 1.0
    side = size * len(solution.frozen) if is_whole(solution) else size
    for system in range(len(factor.lower)):
        assemble(objective, solution, l2, system, factor.lower[system])
        if factor.lower[system, 0, 0] == 0:
            factor.lower[system, 0, 0] = one_row
        health = min(health, cholesky(factor.lower[system], side, tail(factor.scales, system * side), factor.counting))
    return health


@routine
def strike_out(factor: Factor, size: int, slot: int, cosines: np.ndarray, sines: np.ndarray) -> None:
    """Takes a slot out of each output's factor. Rotations fold its column into the later ones."""
    for system in range(len(factor.lower)):
        lower = factor.lower[system]
        old, new = tail(factor.scales, system * size), tail(factor.scales, system * (size - 1))
        for row in range(slot):
            new[row] = old[row]
        for row in range(slot + 1, size):
            source, target, rest = lower[row], lower[row - 1], lower[row, slot]
            copy(target, source, slot)
            for column in range(slot + 1, row):
                at = unsigned(column)
                target[unsigned(column - 1)] = cosines[at] * source[at] + sines[at] * rest
                rest = cosines[at] * rest - sines[at] * source[at]
            new[row - 1] = old[row] / np.sqrt(1 + (rest * old[row]) * (rest * old[row]))
            cosines[row], sines[row] = new[row - 1] / old[row], rest * new[row - 1]


@inlined
def invert_diagonal(
    design: Design, objective: Objective, solution: Solution, weights: np.ndarray, scales: np.ndarray
) -> None:
    """Only the steep coefficients are scaled down. Scaling all would scatter the many bends that equal the penalty."""
    size, logs = solution.size[0], 0.0
    length = size * len(solution.frozen)
    for output in range(len(solution.frozen)):
        pair_bends(objective, solution.frozen, output, output, weights)
        for slot in range(size):
            scales[output * size + slot] = weighted_square(design, solution.members[slot], weights) + objective.l2
            logs += np.log(scales[output * size + slot])
    usual = 3 * np.exp(logs / length)
    for at in range(length):
        scales[at] = 1 / max(scales[at], usual)


@routine
def precondition(objective: Objective, solution: Solution, factor: Factor, vector: np.ndarray) -> None:
    """Divides the vector by the Hessian."""
    size, n_outputs = solution.size[0], len(solution.frozen)
    side = size * n_outputs if is_whole(solution) else size
    for system in range(len(factor.lower)):
        solve_factored(factor.lower[system], side, tail(factor.scales, system * side), tail(vector, system * side))
    for at in range(0 if len(factor.lower) else size * n_outputs):
        vector[at] *= factor.scales[at]
    for slot in range(size if objective.loss == SOFTMAX else 0):
        mean = 0.0
        for output in range(n_outputs):
            mean += vector[output * size + slot] / n_outputs
        for output in range(n_outputs):
            vector[output * size + slot] -= mean
