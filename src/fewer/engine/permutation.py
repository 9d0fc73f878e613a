"""Permutation importance of one tree: how its squared error grows when a unit's values come from a training row.

A row's prediction changes only if the borrowed value takes another turn somewhere on the row's own path. So each row
goes down once, and a detour starts at the first such turn of each unit. Rows go down 64 at a time, a level at once,
so that the processor can wait for many of their loads together.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fewer.engine.bootstrap import count_draws
from fewer.engine.compiler import inlined, unsigned
from fewer.engine.draws import below, derive
from fewer.engine.growth import Context, rows_of
from fewer.engine.leaves import leaf_value
from fewer.engine.partition import goes_left
from fewer.engine.ranks import Ranked
from fewer.engine.sample import Fold, Sample
from fewer.engine.workspace import NO_FEATURE, Tree

_ROUNDING = 2.0**20  # makes the sums over trees exact
_PARTY = 64
_ENOUGH_ROWS = 50_000
_WALKER = np.dtype([(name, np.int32) for name in ("member", "position", "start", "slot")])


class Judges(NamedTuple):
    """The rows that judge a tree: those whose whole group its bootstrap left out, or else the held-out rows.

    The arrays have an entry for every row of the table. Groups are numbered from 0.
    """

    out_of_bag: bool
    targets: NDArray
    weights: NDArray
    groups: NDArray


class Probe(NamedTuple):
    out_of_bag: bool
    rows: NDArray[np.uint32]
    truth: NDArray[np.float64]
    weights: NDArray[np.float64]
    groups: NDArray[np.uint32]
    drawn_by: NDArray[np.int64]  # scratch from here on; by group, the key of the last tree that drew from it
    chosen: NDArray[np.uint32]
    values: NDArray[np.float64]  # [leaf's first position, output]
    squares: NDArray[np.float64]
    sources: NDArray[np.uint32]  # [member of the party, own row or donor]
    walkers: NDArray  # one for each member, then the detours
    moving: NDArray[np.uint32]
    detoured: NDArray[np.uint64]  # by unit, a bit for each member that has taken its detour
    rises: NDArray[np.float64]  # by slot


def allocate_probe(fold: Fold, judges: Judges | None, units: NDArray, n_slots: int) -> Probe:
    """For a subset whose features have these `units`. Without judges, the probe is empty."""
    if judges is None:
        judges, rows, units, n_slots = Judges(False, *np.empty((3, 0))), fold.sample.held[:0], units[:0], 0
    else:
        rows = fold.sample.rows if judges.out_of_bag else fold.sample.held
    positions = len(fold.sample.rows) + 1 if len(rows) else 0
    walkers = _PARTY * (min(len(units), positions) + 1) + 1
    return Probe(
        out_of_bag=judges.out_of_bag,
        rows=rows,
        truth=(judges.targets[rows] - fold.low) / fold.span,
        weights=judges.weights[rows],
        groups=judges.groups[rows].astype(np.uint32),
        drawn_by=np.full(len(judges.groups), -1),
        chosen=np.empty(len(rows) + 1, np.uint32),
        values=np.empty((positions, fold.n_outputs)),
        squares=np.empty(positions),
        sources=np.empty((_PARTY, 2), np.uint32),
        walkers=np.empty(walkers, _WALKER),
        moving=np.empty(walkers, np.uint32),
        detoured=np.zeros(int(units.max(initial=0)) + 1, np.uint64),
        rises=np.zeros(n_slots),
    )


@inlined
def add_permutation_importances(
    tree: Tree, context: Context, sample: Sample, probe: Probe, key: int, listed: tuple[int, int], by_slot: NDArray
) -> None:
    work, (leaves, splits) = context.work, listed
    for leaf in range(leaves):
        span = work.leaves[leaf]
        leaf_value(rows_of(tree, span), context.rules, probe.values[span.start])
        probe.squares[span.start] = 0
        for value in probe.values[span.start]:
            probe.squares[span.start] += value * value

    if probe.out_of_bag:
        count_draws(sample, work, key)
        for judge in range(len(probe.rows)):
            group = probe.groups[judge]
            probe.drawn_by[group] = key if work.draws[judge] else probe.drawn_by[group]
    count, total_weight, stride = 0, 0.0, 1 + len(probe.rows) // _ENOUGH_ROWS
    for judge in range(key % stride, len(probe.rows), stride):
        is_chosen = probe.drawn_by[probe.groups[judge]] != key
        probe.chosen[count] = judge
        count, total_weight = count + is_chosen, total_weight + is_chosen * probe.weights[judge]

    for first in range(0, count if splits else 0, _PARTY):
        party = probe.chosen[first : min(first + _PARTY, count)]
        end = _go_down(tree, context.ranked, probe, party, sample.rows, key)
        _take_detours(tree, context.ranked, probe, end)
        for number in range(_PARTY, end):
            detour = probe.walkers[number]
            judge, own = party[unsigned(detour.member)], probe.walkers[unsigned(detour.member)]
            rise = _loss(probe, detour.start, judge) - _loss(probe, own.start, judge)
            probe.rises[unsigned(detour.slot)] += probe.weights[judge] * rise
            probe.detoured[context.ranked.units[unsigned(detour.slot)]] = 0

    for position in work.splits[:splits]:
        slot = tree.nodes[position].feature
        if probe.rises[slot]:
            by_slot[slot] += probe.rises[slot] / total_weight + _ROUNDING - _ROUNDING
            probe.rises[slot] = 0


@inlined
def _go_down(tree: Tree, ranked: Ranked, probe: Probe, party: NDArray, donors: NDArray, key: int) -> int:
    """Take each member to its own leaf, and start its detours. Returns where the detours end in `walkers`."""
    for member in range(len(party)):
        probe.sources[member, 0] = probe.rows[party[member]]
        probe.sources[member, 1] = donors[below(derive(~key, party[member]), len(donors))]
        probe.walkers[member].position, probe.walkers[member].start = tree.nodes[0].left, 0
        probe.moving[member] = member
    moving, end = len(party), _PARTY
    while moving:
        still = 0
        for member in probe.moving[:moving]:
            walker, detour = probe.walkers[member], probe.walkers[unsigned(end)]
            node = tree.nodes[unsigned(walker.position)]
            left, unit = goes_left(ranked, node, probe.sources[member, 0]), ranked.units[unsigned(node.feature)]
            turns = np.uint64(goes_left(ranked, node, probe.sources[member, 1]) != left) << member
            detour.member, detour.slot = member, node.feature
            detour.position, detour.start = walker.position, walker.start
            end += turns & ~probe.detoured[unit] != 0
            probe.detoured[unit] |= turns
            probe.moving[unsigned(still)] = member
            still += _step(tree, walker, node, left)
        moving = still
    return end


@inlined
def _take_detours(tree: Tree, ranked: Ranked, probe: Probe, end: int) -> None:
    moving = end - _PARTY
    for number in range(moving):
        probe.moving[number] = _PARTY + number
    while moving:
        still = 0
        for number in probe.moving[:moving]:
            walker = probe.walkers[number]
            node = tree.nodes[unsigned(walker.position)]
            borrows = ranked.units[unsigned(node.feature)] == ranked.units[unsigned(walker.slot)]
            left = goes_left(ranked, node, probe.sources[unsigned(walker.member), unsigned(borrows)])
            probe.moving[unsigned(still)] = number
            still += _step(tree, walker, node, left)
        moving = still


@inlined
def _step(tree: Tree, walker: Any, node: Any, left: bool) -> bool:
    """Move to a child, without a branch. Returns whether it has children too."""
    walker.start = walker.position + (walker.start - walker.position) * left
    walker.position = max(node.right + (node.left - node.right) * left, 0)
    child = tree.nodes[unsigned(walker.position)]
    return (child.feature != NO_FEATURE) & (not child.pruned)


@inlined
def _loss(probe: Probe, leaf: int, judge: int) -> float:
    """Squared error, less a part that depends only on the row."""
    truth, values = probe.truth[judge], probe.values[unsigned(leaf)]
    return probe.squares[unsigned(leaf)] - 2 * (values[0] * truth if len(values) == 1 else values[unsigned(truth)])
