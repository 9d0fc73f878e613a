"""From one subset's solution to another's. `fit_each` is the entry point of the kernels."""

from typing import NamedTuple

import numpy as np

from fewer.engine.compiling.compiler import inlined, kernel, signed
from fewer.engine.compiling.vectors import tail
from fewer.engine.linear.iterative.descent import descend
from fewer.engine.linear.iterative.design import Design, combine, correlate
from fewer.engine.linear.iterative.directions import AT_THE_BRINK, factor_support
from fewer.engine.linear.iterative.hessian import (
    extend_blocks,
    factorise,
    outputs_of,
    precondition,
    refresh_blocks,
    strike_out,
)
from fewer.engine.linear.iterative.lanes import clear, copy
from fewer.engine.linear.iterative.losses import KINKED, Objective, respond
from fewer.engine.linear.iterative.state import AMBIGUOUS, SOLVED, STOPPED, UNSOLVED, Scratch, Solution

COLLINEAR = 1e-8
"""A feature with less than this share of its square unexplained by the others is one of their sums."""
FEWEST_ADMITTED = 16
ABSENT, WANTED, MEMBER = range(3)


class Subsets(NamedTuple):
    """Subset `i` is `features[starts[i]:starts[i + 1]]`, the intercept first. The other arrays take the answers."""

    features: np.ndarray
    starts: np.ndarray
    coefficients: np.ndarray
    """For each subset in turn, [output, feature]."""
    statuses: np.ndarray
    marks: np.ndarray
    """Scratch, with a place for each feature of the design. It is all `ABSENT` between fits."""


@kernel
def fit_each(
    design: Design,
    objective: Objective,
    origin: Solution,
    solution: Solution,
    subsets: Subsets,
    work: Scratch,
    stop: np.ndarray,
) -> None:
    """Fits each subset, starting from `origin`. For one subset that may be `solution` itself."""
    n_outputs, marks = len(solution.frozen), subsets.marks
    work.first_misfit[0] = -1.0
    for subset in range(len(subsets.statuses)):
        first, last = subsets.starts[subset], subsets.starts[subset + 1]
        wanted, out = subsets.features[first:last], subsets.coefficients[first * n_outputs : last * n_outputs]
        if solution.size.ctypes.data != origin.size.ctypes.data:
            _copy_solution(objective, solution, origin)
            work.factor.health[0] = 0.0
        while True:
            is_cold = solution.size[0] == 0
            status = _fit(design, objective, solution, wanted, marks, out, work, stop)
            if status != UNSOLVED:
                break
            solution.size[0], solution.spent[0] = 0, np.inf
            clear(solution.multipliers, len(solution.multipliers))
            if is_cold:
                break
        subsets.statuses[subset] = status
        if status == STOPPED:
            return
        clear(out, len(out))
        for place in range(len(wanted)):
            marks[wanted[place]] = place
        for output in range(n_outputs):
            for slot in range(solution.size[0]):
                out[output * len(wanted) + marks[solution.members[slot]]] = solution.coefficients[output, slot]
        for feature in wanted:
            marks[feature] = ABSENT


@kernel
def predict_each(design: Design, subsets: Subsets, out: np.ndarray) -> None:
    """The margins [subset, output, row] of fitted subsets."""
    for subset in range(len(out)):
        first, last = subsets.starts[subset], subsets.starts[subset + 1]
        combine(design, subsets.features[first:last], tail(subsets.coefficients, first * out.shape[1]), out[subset])


@inlined
def _copy_solution(objective: Objective, target: Solution, source: Solution) -> None:
    size = source.size[0]
    target.size[0], target.spent[0] = size, source.spent[0]
    copy(target.members, source.members, size)
    if objective.loss == KINKED:
        copy(target.multipliers, source.multipliers, len(source.multipliers))
    copy(target.frozen, source.frozen, source.frozen.size)
    for output in range(len(source.frozen)):
        copy(target.coefficients[output], source.coefficients[output], size)
    for block in range(len(source.blocks)):
        for slot in range(size):
            copy(target.blocks[block, slot], source.blocks[block, slot], slot + 1)


@inlined
def _fit(
    design: Design,
    objective: Objective,
    solution: Solution,
    wanted: np.ndarray,
    marks: np.ndarray,
    slopes: np.ndarray,
    work: Scratch,
    stop: np.ndarray,
) -> int:
    """With an L1 penalty the members are only those features that have shown a use, and more join until none does."""
    for feature in wanted:
        marks[feature] = WANTED
    n_before = solution.size[0]
    _dismiss(objective, solution, marks, work.places, work.vectors.spare)
    n_old = solution.size[0]
    _update_factor(solution, n_before, len(wanted), work)
    for feature in wanted[: objective.n_free if objective.l1 else len(wanted)]:
        if marks[feature] == WANTED:
            _admit(solution, feature, marks)
    _spread_pull(solution, n_old, work.vectors.spare, work.vectors.direction)
    # With an L1 penalty, newcomers are sought first: a new subset or a lower penalty usually lets some in.
    status, must_descend = SOLVED, not objective.l1 or n_old < solution.size[0]
    has_descended, at_origin = False, 0 < n_before == n_old and not objective.l1
    while True:
        if must_descend:
            if n_old < solution.size[0] and solution.spent[0] < np.inf:
                extend_blocks(design, objective, solution, n_old, work.row_weights, work.packing)
            status, has_descended = descend(design, objective, solution, work, at_origin, stop), True
        if status != SOLVED or not objective.l1:
            break
        n_old = solution.size[0]
        if not _admit_steepest(design, objective, solution, (wanted, marks, slopes), work):
            status = UNSOLVED
            break
        if n_old == solution.size[0] and (has_descended or not n_old):
            break
        must_descend = True
    if status == SOLVED and objective.l1 and not objective.l2 and solution.size[0]:
        size, brink = solution.size[0], AT_THE_BRINK * objective.l1
        length = size * len(solution.frozen)
        if factor_support(objective, size, length, work.vectors.point, brink, work.factor, work.support) < COLLINEAR:
            status = AMBIGUOUS
    if status == SOLVED and objective.needs_proof and not _is_settled_by_rows(design, objective, solution, work):
        status = AMBIGUOUS
    for feature in wanted:
        marks[feature] = ABSENT
    return status


@inlined
def _dismiss(objective: Objective, solution: Solution, marks: np.ndarray, places: np.ndarray, pull: np.ndarray) -> None:
    """Removes the members that are not wanted. `pull` [output, slot] is the force that they leave on the others."""
    size, n_outputs, count = solution.size[0], len(solution.frozen), 0
    members, coefficients, blocks = solution.members, solution.coefficients, solution.blocks
    for slot in range(size):
        is_used = not objective.l1 or slot < objective.n_free
        for output in range(n_outputs):
            is_used |= coefficients[output, slot] != 0
        if is_used and marks[members[slot]] == WANTED:
            marks[members[slot]], places[count] = MEMBER, slot
            count += 1
    solution.size[0] = count
    clear(pull, n_outputs * count)
    if count == size:
        return
    for block in range(len(blocks)):
        one, other = outputs_of(block, n_outputs)
        for leaver in range(size):
            for new in range(0 if marks[members[leaver]] == MEMBER else count):
                old = signed(places[new])
                coupling = blocks[block, max(old, leaver), min(old, leaver)]
                pull[one * count + new] += coupling * coefficients[other, leaver]
                pull[other * count + new] += coupling * coefficients[one, leaver] * (one != other)
        for new in range(count):
            source, target = blocks[block, places[new]], blocks[block, new]
            for column in range(new + 1 if places[new] != new else 0):
                target[column] = source[places[column]]
    for new in range(count):
        members[new] = members[places[new]]
        for output in range(n_outputs):
            coefficients[output, new] = coefficients[output, places[new]]


@inlined
def _update_factor(solution: Solution, n_before: int, n_wanted: int, work: Scratch) -> None:
    """Keeps the factors current if at most one member has left, and none will come."""
    size, slot = solution.size[0], 0
    if size < n_wanted or size < n_before - 1 or len(solution.blocks) > len(solution.frozen):
        work.factor.health[0] = 0.0
    elif size < n_before and work.factor.health[0]:
        while slot < size and work.places[slot] == slot:
            slot += 1
        strike_out(work.factor, n_before, slot, work.vectors.point, work.vectors.gradient)


@inlined
def _spread_pull(solution: Solution, n_old: int, pull: np.ndarray, out: np.ndarray) -> None:
    size = solution.size[0]
    clear(out, size * len(solution.frozen))
    for output in range(len(solution.frozen)):
        copy(tail(out, output * size), tail(pull, output * n_old), n_old)


@inlined
def _admit(solution: Solution, feature: int, marks: np.ndarray) -> None:
    slot = solution.size[0]
    solution.members[slot], marks[feature] = feature, MEMBER
    for output in range(len(solution.frozen)):
        solution.coefficients[output, slot] = 0.0
    solution.size[0] += 1


@inlined
def _admit_steepest(
    design: Design, objective: Objective, solution: Solution, subset: tuple[np.ndarray, ...], work: Scratch
) -> bool:
    """Admits the features whose slope most exceeds the L1 penalty. False if there is no room for one."""
    wanted, marks, slopes = subset
    size, n_outputs = solution.size[0], len(solution.frozen)
    for output in range(n_outputs):
        copy(tail(work.vectors.point, output * size), solution.coefficients[output], size)
    combine(design, solution.members[:size], work.vectors.point, work.rows.margins)
    clear(work.rows.changes, work.rows.changes.size)
    respond(objective, work.rows, 0.0, solution.multipliers, objective.stiffness)
    correlate(design, wanted, work.rows.residuals, slopes)
    for place in range(len(wanted)):
        steepest = 0.0
        for output in range(n_outputs if marks[wanted[place]] == WANTED else 0):
            steepest = max(steepest, abs(slopes[output * len(wanted) + place]))
        slopes[place] = steepest
    for _ in range(max(FEWEST_ADMITTED, size // 2)):
        best, steepest = -1, AT_THE_BRINK * objective.l1
        for place in range(len(wanted)):
            if slopes[place] > steepest:
                best, steepest = place, slopes[place]
        if best < 0 or solution.size[0] == len(solution.members):
            return best < 0 or solution.size[0] > size
        _admit(solution, wanted[best], marks)
        slopes[best] = 0.0
    return True


@inlined
def _is_settled_by_rows(design: Design, objective: Objective, solution: Solution, work: Scratch) -> bool:
    """Whether the loss has an optimum here without the penalty.

    Collinear features leave the Hessian singular. Where classes separate, Newton's step never gets shorter.
    """
    members, direction = solution.members[: solution.size[0]], work.vectors.direction
    refresh_blocks(design, objective, solution, work.rows.bends, work.row_weights, work.packing)
    if factorise(objective, solution, 0.0, 0.0, work.factor) < COLLINEAR:
        return False
    correlate(design, members, work.rows.residuals, direction)
    precondition(objective, solution, work.factor, direction)
    combine(design, members, direction, work.rows.changes)
    for output in range(len(solution.frozen)):
        for row in range(len(objective.weights)):
            if objective.weights[row] and abs(work.rows.changes[output, row]) > 0.1:
                return False
    return True
