"""Permutation importance of one tree: how its squared error grows when a unit's values come from another row.

A row's prediction changes only if the borrowed value takes another turn somewhere on the row's own path. So each row
goes down once, and a detour starts at the first such turn of each unit.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewer.engine.bootstrap import count_draws
from fewer.engine.compiler import inlined, signed, unsigned
from fewer.engine.draws import below, derive
from fewer.engine.growth import Context, rows_of
from fewer.engine.leaves import leaf_value
from fewer.engine.partition import goes_left
from fewer.engine.sample import Fold, Sample
from fewer.engine.workspace import NO_FEATURE, Tree

_ROUNDING = 2.0**20  # makes the sums over trees exact


class Probe(NamedTuple):
    """The rows that judge a tree: the training rows that its bootstrap left out, or else the held-out rows."""

    out_of_bag: bool
    rows: NDArray[np.uint32]
    truth: NDArray[np.float64]
    weights: NDArray[np.float64]
    chosen: NDArray[np.uint32]  # scratch from here on
    values: NDArray[np.float64]  # [leaf's first position, output]
    squares: NDArray[np.float64]
    detoured: NDArray[np.int64]  # by unit, the last row that took a detour for it
    detour_slots: NDArray[np.uint32]
    detour_ends: NDArray[np.uint32]
    rises: NDArray[np.float64]  # by slot


class Judges(NamedTuple):
    """`targets` and `weights` are for every row of the table."""

    out_of_bag: bool
    targets: NDArray
    weights: NDArray


def allocate_probe(fold: Fold, judges: Judges | None, n_units: int, n_slots: int) -> Probe:
    positions = len(fold.sample.rows) + 1 if judges else 0
    rows = fold.sample.rows if judges and judges.out_of_bag else fold.sample.held if judges else fold.sample.held[:0]
    return Probe(
        out_of_bag=bool(judges and judges.out_of_bag),
        rows=rows,
        truth=(judges.targets[rows] - fold.low) / fold.span if judges else np.empty(0),
        weights=judges.weights[rows] if judges else np.empty(0),
        chosen=np.empty(len(rows) + 1, np.uint32),
        values=np.empty((positions, fold.n_outputs)),
        squares=np.empty(positions),
        detoured=np.empty(n_units if judges else 0, np.int64),
        detour_slots=np.empty(positions, np.uint32),
        detour_ends=np.empty(positions, np.uint32),
        rises=np.zeros(n_slots if judges else 0),
    )


@inlined
def add_permutation_importances(
    tree: Tree, context: Context, sample: Sample, probe: Probe, key: int, listed: tuple[int, int], by_slot: NDArray
) -> None:
    work, ranked, (leaves, splits) = context.work, context.ranked, listed
    for leaf in range(leaves):
        span = work.leaves[leaf]
        leaf_value(rows_of(tree, span).payloads, context.rules, probe.values[span.start])
        probe.squares[span.start] = 0
        for value in probe.values[span.start]:
            probe.squares[span.start] += value * value
    for position in work.splits[:splits]:
        probe.detoured[ranked.units[tree.nodes[position].feature]] = -1

    if probe.out_of_bag:
        count_draws(sample, work, key)
    count, total_weight = 0, 0.0
    for position in range(len(probe.rows)):
        probe.chosen[count] = position
        count += not probe.out_of_bag or work.spare_rows[position] == 0

    for judge in probe.chosen[:count]:
        row, donor = probe.rows[judge], probe.rows[below(derive(~key, judge), len(probe.rows))]
        position, start, detours = signed(tree.nodes[0].left), 0, 0
        while _is_split(tree, position):
            node = tree.nodes[unsigned(position)]
            left, unit = goes_left(ranked, node, row), ranked.units[unsigned(node.feature)]
            if goes_left(ranked, node, donor) != left and probe.detoured[unit] != judge:
                probe.detoured[unit] = judge
                probe.detour_slots[unsigned(detours)] = node.feature
                probe.detour_ends[unsigned(detours)] = _detour(tree, context, position, start, row, donor)
                detours += 1
            position, start = _step(node, position, start, left)
        loss = _loss(probe, unsigned(start), judge)
        total_weight += probe.weights[judge]
        for detour in range(detours):
            rise = _loss(probe, probe.detour_ends[detour], judge) - loss
            probe.rises[probe.detour_slots[detour]] += probe.weights[judge] * rise

    for position in work.splits[:splits]:
        slot = tree.nodes[position].feature
        if probe.rises[slot]:
            by_slot[slot] += probe.rises[slot] / total_weight + _ROUNDING - _ROUNDING
            probe.rises[slot] = 0


@inlined
def _is_split(tree: Tree, position: int) -> bool:
    if position <= 0:
        return False
    node = tree.nodes[unsigned(position)]
    return (node.feature != NO_FEATURE) & (not node.pruned)


@inlined
def _step(node: Any, position: int, start: int, left: bool) -> tuple[int, int]:
    return signed(node.right + (node.left - node.right) * left), position + (start - position) * left


@inlined
def _detour(tree: Tree, context: Context, position: int, start: int, row: int, donor: int) -> int:
    """Go down from `position`, taking that node's unit from `donor`. Returns the leaf's first position."""
    units = context.ranked.units
    unit = units[unsigned(tree.nodes[unsigned(position)].feature)]
    while _is_split(tree, position):
        node = tree.nodes[unsigned(position)]
        source = donor if units[unsigned(node.feature)] == unit else row
        position, start = _step(node, position, start, goes_left(context.ranked, node, source))
    return start


@inlined
def _loss(probe: Probe, leaf: int, judge: int) -> float:
    """Squared error, less a part that depends only on the row."""
    truth = probe.truth[judge]
    agreement = probe.values[leaf, 0] * truth if probe.values.shape[1] == 1 else probe.values[leaf, unsigned(truth)]
    return probe.squares[leaf] - 2 * agreement
