"""Grow a tree, or repair one that was grown on a nearby subset.

Both are one walk from the root. A node that has a record keeps it unless a feature that came or went changes its best
split. Below a changed split everything is grown again.
"""

from typing import Any, NamedTuple

from fewer.engine.compiling.compiler import inlined, signed, unsigned
from fewer.engine.compiling.vectors import is_raised, lane_count, tail
from fewer.engine.trees.arrays.fold import Rules
from fewer.engine.trees.arrays.matrix import MatrixShape
from fewer.engine.trees.arrays.ranks import Ranked
from fewer.engine.trees.arrays.workspace import FINISHED, HELD_SHIFT, LAST_TICKET, NO_FEATURE, UNGROWN, Tree, Workspace
from fewer.engine.trees.node.cuts import CONSTANT, best_candidate, try_candidates
from fewer.engine.trees.node.draws import derive, last_drawn, list_candidates, ticket
from fewer.engine.trees.node.partition import has_gap, midway, partition
from fewer.engine.trees.node.rows import NodeRows, add_up, is_pure, row_shift, sum_weights

_KEPT, _NO_SPLIT = -1, -2


class Context(NamedTuple):
    """What stays the same while one tree grows."""

    ranked: Ranked
    rules: Rules
    shape: MatrixShape
    work: Workspace
    min_weight: float
    min_gain: float


@inlined
def make_context(tree: Tree, ranked: Ranked, rules: Rules, shape: MatrixShape, work: Workspace) -> Context:
    weight = 0
    if rules.min_weight_share or rules.min_gain_share:
        weight = sum_weights(NodeRows(tree.entries, signed(tree.nodes[0].right), 0), rules)[0]
    return Context(ranked, rules, shape, work, rules.min_weight_share * weight, rules.min_gain_share * weight)


@inlined
def set_root(span: Any, tree: Tree, key: int) -> None:
    span.start, span.stop, span.held_start, span.held_stop = 0, tree.nodes[0].right, 0, tree.nodes[0].held_cut
    span.node, span.parent, span.depth, span.key = tree.nodes[0].left, 0, 0, key


@inlined
def set_children(span: Any, node: Any, left: Any, right: Any) -> None:
    """`right` may be `span` itself."""
    left.start, left.stop, left.held_start, left.held_stop = span.start, span.node, span.held_start, node.held_cut
    right.start, right.stop, right.held_start, right.held_stop = span.node, span.stop, node.held_cut, span.held_stop
    left.parent = right.parent = span.node
    left.depth = right.depth = span.depth + 1
    left.key, right.key = derive(span.key, 0), derive(span.key, 1)
    left.node, right.node = node.left, node.right


@inlined
def rows_of(tree: Tree, span: Any) -> NodeRows:
    return NodeRows(tail(tree.entries, span.start), span.stop - span.start, span.key)


@inlined
def is_finished(rows: NodeRows, depth: int, rules: Rules) -> bool:
    return rows.count < rules.min_split or depth >= rules.max_depth or is_pure(rows, rules)


@inlined
def grow(tree: Tree, context: Context, key: int, whole: bool) -> tuple[int, int]:
    """List the tree's leaves and splits in the workspace, and return how many there are of each.

    Unless the `whole` tree is wanted, nodes that no held-out row reaches are left ungrown.
    """
    work = context.work
    set_root(work.stack[0], tree, key)
    height, leaves, splits = 1, 0, 0
    while height and not is_raised(work.stop_flag):
        height -= 1
        span = work.stack[unsigned(height)]
        if not whole and span.held_start == span.held_stop:
            continue
        if span.node == UNGROWN or (
            span.node != FINISHED and _is_affected(tree.nodes[unsigned(span.node)], span, context)
        ):
            span.node = _revise(tree, span, context)
            parent = tree.nodes[unsigned(span.parent)]
            if span.parent and span.start == span.parent:
                parent.right = span.node
            else:
                parent.left = span.node
        if span.node == FINISHED or tree.nodes[unsigned(span.node)].feature == NO_FEATURE:
            work.leaves[unsigned(leaves)] = span
            leaves += 1
        else:
            work.splits[unsigned(splits)], node = span.node, tree.nodes[unsigned(span.node)]
            set_children(span, node, work.stack[unsigned(height + 1)], span)
            splits, height = splits + 1, height + 2
    return leaves, splits


@inlined
def _is_affected(node: Any, span: Any, context: Context) -> bool:
    affected = context.shape.redraw
    for slot in context.work.matrix.changed[: context.shape.changed]:
        if affected:
            break
        was_drawn = ticket(signed(context.ranked.salts[slot]), span.key) <= node.last_drawn
        affected = slot == node.feature if context.shape.no_newcomers else was_drawn
    return affected


@inlined
def _revise(tree: Tree, span: Any, context: Context) -> int:
    """Bring one node up to date, and return where its record is."""
    work, rows = context.work, rows_of(tree, span)
    if span.node == UNGROWN and is_finished(rows, span.depth, context.rules):
        return FINISHED
    old = tree.nodes[unsigned(span.node)]
    old_feature = NO_FEATURE if span.node == UNGROWN else old.feature
    choice, last = _choose(old, old_feature, rows, context)
    if choice == _NO_SPLIT:
        position = span.start + 1
        tree.nodes[unsigned(position)].feature = NO_FEATURE
    elif choice == _KEPT or work.matrix.slots[work.candidates[unsigned(choice)]] == old_feature:
        position = span.node
    else:
        position = split(tree, span, context, work.candidates[unsigned(choice)], signed(work.cuts[unsigned(choice)]))
        tree.nodes[unsigned(position)].gain = work.gains[unsigned(choice)]
    tree.nodes[unsigned(position)].last_drawn = last
    return position


@inlined
def _choose(old: Any, old_feature: int, rows: NodeRows, context: Context) -> tuple[int, int]:
    """The winning candidate, and the last ticket drawn."""
    work, shape = context.work, context.shape
    drawn = shape.drawn
    last = last_drawn(work, shape, rows.key, drawn)
    old_ticket = LAST_TICKET + 1
    if old_feature != NO_FEATURE:
        old_ticket = ticket(signed(context.ranked.salts[unsigned(old_feature)]), rows.key)
        for slot in work.matrix.changed[: shape.changed]:
            old_ticket |= (slot == old_feature) << 32
    defending = old_ticket <= last  # it has already beaten the features that it was drawn with
    count = list_candidates(work, shape.width, rows.key, signed(old.last_drawn) if defending else -1, last, True)
    if count == 0:
        return _KEPT, last

    totals = add_up(work, rows, context.rules, context.min_weight)
    while True:
        try_candidates(work, context.ranked, shape, count, rows, context.rules, totals)
        if drawn > shape.drawn:
            last = _keep_first_varying(work, count, rows.key, last)
        choice = best_candidate(work.gains, work.salts, count, rows.key)
        gain = work.gains[unsigned(choice)]
        if defending or gain != CONSTANT or drawn == shape.features:
            break
        # As in scikit-learn, drawing goes on until one feature is not constant.
        drawn = min(drawn + lane_count(work.cells), shape.features)
        tried, last = last, last_drawn(work, shape, rows.key, drawn)
        count = list_candidates(work, shape.width, rows.key, tried, last, False)

    new_ticket = ticket(signed(work.salts[unsigned(choice)]), rows.key)
    if defending and (old.gain > gain or (old.gain == gain and old_ticket < new_ticket)):
        return _KEPT, last
    return (choice if gain >= context.min_gain else _NO_SPLIT), last


@inlined
def _keep_first_varying(work: Workspace, count: int, key: int, last: int) -> int:
    for candidate in range(count):
        varies = work.gains[candidate] != CONSTANT
        last = min(last, ticket(signed(work.salts[candidate]), key) if varies else last)
    for candidate in range(count):
        drawn = ticket(signed(work.salts[candidate]), key) <= last
        work.gains[candidate] = work.gains[candidate] if drawn else CONSTANT
    return last


@inlined
def split(tree: Tree, span: Any, context: Context, column: int, cut: int) -> int:
    """Divide a node's rows after the rank `cut`, write the record, and return where it is."""
    work, ranked, rules = context.work, context.ranked, context.rules
    slot, gaps_first = work.matrix.slots[column], signed(work.matrix.gaps_first[column])
    rows, ranks, missing = rows_of(tree, span), ranked.ranks[slot], signed(ranked.missing[slot])
    left, following = partition(
        rows.entries, rows.count, row_shift(rules), work.spare_entries, ranks, cut + 1, missing - cut - gaps_first
    )
    missing_left = gaps_first > 0 if has_gap(rows, rules, ranked, slot) else 2 * left > rows.count
    if not rules.random_cuts:
        cut = midway(ranked, slot, cut, following)
    ranks_right = missing - cut - missing_left
    held, count = tail(tree.held, span.held_start), span.held_stop - span.held_start
    held_left, _ = partition(held, count, HELD_SHIFT, work.spare_held, ranks, cut + 1, ranks_right)
    node = tree.nodes[unsigned(span.start + left)]
    node.feature, node.first_right, node.ranks_right = slot, cut + 1, ranks_right
    node.left, node.right, node.held_cut = UNGROWN, UNGROWN, span.held_start + held_left
    return span.start + left
