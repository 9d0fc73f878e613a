"""Give a new tree its rows."""

from fewer.engine.compiler import inlined, signed, unsigned
from fewer.engine.draws import below, derive
from fewer.engine.sample import BALANCED_TOTAL, Rules, Sample
from fewer.engine.scans import label_of
from fewer.engine.workspace import NO_FEATURE, UNGROWN, Tree, Workspace


@inlined
def plant(tree: Tree, sample: Sample, rules: Rules, work: Workspace, key: int) -> None:
    for position in range(len(sample.held)):
        tree.held[position] = position
    counts = work.spare_rows
    if sample.draws:
        count_draws(sample, work, key)
    if sample.balance:
        for label in range(rules.n_classes):
            work.class_totals[label] = 0
        for position in range(len(sample.rows)):
            work.class_totals[label_of(signed(sample.payloads[position]), rules)] += counts[position]
    size = 0
    for position in range(len(sample.rows)):
        payload, weight = signed(sample.payloads[position]), signed(counts[position]) if sample.draws else 0
        if sample.balance and weight:
            share = weight / (rules.n_classes * work.class_totals[label_of(payload, rules)])
            weight = max(int(share * BALANCED_TOTAL), 1)
        tree.rows[unsigned(size)] = sample.rows[position]
        tree.payloads[unsigned(size)] = payload | min(weight, (1 << rules.weight_bits) - 1)
        size += (weight > 0) | (sample.draws == 0)
    tree.nodes[0].feature, tree.nodes[0].left, tree.nodes[0].right = NO_FEATURE, UNGROWN, size


@inlined
def count_draws(sample: Sample, work: Workspace, key: int) -> None:
    """How often the tree's bootstrap draws each training row, into `work.spare_rows`."""
    for position in range(len(sample.rows)):
        work.spare_rows[position] = 0
    for draw in range(sample.draws):
        random = derive(key, draw + 2)  # branches 0 and 1 are the root's children
        position = unsigned(below(random, len(sample.rows)))
        if len(sample.chances):
            position = unsigned(sample.guide[position])
            while sample.chances[position] <= (random >> 32) * 2.0**-31:
                position += unsigned(1)
        work.spare_rows[position] += 1
