"""The boosting engine again, slowly: one column and one node at a time, always from the rows themselves.

It rounds where the engine rounds, so the two agree to the last bit. It counts rows without wrapping around.
"""

import math
from dataclasses import dataclass

import numpy as np

from fewer.engine.boosting.arrays.settings import Cut, LossKind

single = np.float32


def scramble(key, *branches):
    for branch in branches:
        word = (key ^ (branch + 1) * 0xD6E8FEB86659FD93) % 2**64
        for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
            word = (word ^ word >> 33) * factor % 2**64
        key = word >> 1
    return key


def draw(items, count, key):
    items = list(items)
    for place in range(count if count < len(items) else 0):
        other = place + ((scramble(key, place) >> 32) * (len(items) - place) >> 31)
        items[place], items[other] = items[other], items[place]
    return items[:count]


def exp(power):
    power = power.clip(-40, 40)
    twos = np.trunc(power * 1.442695041 + 127.5) - 127
    rest = power - twos * 0.693359375 + twos * 2.12194440e-4
    series = np.polyval(single([1 / 720, 1 / 120, 1 / 24, 1 / 6, 0.5, 1, 1]), rest)
    return np.ldexp(series, twos.astype(int))


def slopes(fold, scores):
    """Gradients and hessians, by output."""
    (targets, weights), scores = (each[: fold.n_train] for each in fold.outcomes), scores[:, : fold.n_train]
    if fold.labels.loss == LossKind.SQUARED:
        return [((targets - scores[0]) * weights, weights)]
    if fold.labels.loss == LossKind.LOGISTIC:
        odds = exp(scores[0] * (2 * targets - 1))
        miss = 1 / (odds + 1)
        return [(miss * weights * (2 * targets - 1), miss * weights * (odds * miss))]
    shares, factor = exp(scores - scores.max(axis=0)), fold.settings.habits.softmax_hessian(len(scores))
    return [
        (((targets == k) - p) * weights, p * (1 - p) * weights * factor) for k, p in enumerate(shares / sum(shares))
    ]


def boost(fold, columns):
    """The held-out scores, and each column's number of splits."""
    settings, scores, counts = fold.settings, fold.first_scores(), np.zeros(len(fold.columns))
    for number in range(settings.rounds):
        for output, (gradients, hessians) in enumerate(slopes(fold, scores)):
            tree = number * fold.n_outputs + output
            key = scramble(
                settings.seed, 0, number // settings.rounds_per_sample if settings.rounds_per_sample else tree
            )
            limit = int(settings.row_share * 2**31)
            is_drawn = np.array([row < fold.n_train and scramble(key, row) >> 32 < limit for row in range(fold.n_rows)])
            Tree(fold, gradients, hessians, is_drawn, scramble(settings.seed, 1, tree)).grow(
                columns, scores[output], counts
            )
    return scores[:, fold.held].astype(float) + fold.offset, counts[columns]


@dataclass
class Node:
    reach: np.ndarray  # which rows get here
    columns: list
    key: int
    l2: float
    depth: int = 0
    low: float = -np.inf
    high: float = np.inf
    value: float = 0.0
    best: tuple | None = None  # gain, column, which bins go left, whether levels were grouped


class Tree:
    def __init__(self, fold, gradients, hessians, is_drawn, key):
        self.fold, self.settings, self.habits, self.key = fold, fold.settings, fold.settings.habits, key
        self.exact, self.is_drawn, settings = (gradients, hessians), is_drawn, fold.settings
        self.bins = fold.bins.wide if len(fold.bins.wide) else fold.bins.narrow
        is_even = fold.labels.weights is None and (fold.labels.loss == LossKind.SQUARED or self.habits.fits_residuals)
        self.least_rows = 0 if self.habits.counts_rows and settings.least_rows == 1 else settings.least_rows
        self.limit = "hessian" if is_even or not self.least_rows else "count" if self.habits.counts_rows else "estimate"
        self.spared = spared = (fold.n_train.bit_length() + 1) // 2 * (self.limit == "count")
        hessians = fold.outcomes.weights[: fold.n_train] if self.habits.fits_residuals else hessians
        per_gradient = self.scale(abs(gradients).sum(dtype=float), 31 - spared)
        per_hessian = self.scale(max(hessians.sum(dtype=float), settings.l2 * 2**-20), min(31, 32 - spared))
        self.gradients = np.trunc(gradients * per_gradient + np.copysign(0.5, gradients)).astype(int) << spared
        self.hessians = np.maximum(hessians * per_hessian + 0.5, 1).astype(int)
        per_gradient *= 2**spared
        self.to_value, self.l1 = per_hessian / per_gradient, single(settings.l1 * per_gradient)
        self.least_gain = single(settings.least_gain * per_gradient**2 / per_hessian)
        own = settings.l2, settings.least_hessian, settings.levels.l2, settings.levels.smoothing
        self.l2, self.least_hessian, self.level_l2, self.smoothing = single(np.array(own) * per_hessian)

    @staticmethod
    def scale(whole, bits):
        return 2.0 ** min(bits - math.frexp(whole * 1.25)[1], 100)

    def grow(self, columns, scores, counts):
        settings, facts = self.settings, self.fold.columns
        self.is_bounded = settings.l1 > 0 or facts["direction"].any()
        self.useful = {column for column in columns if facts["bins"][column] + facts["has_gaps"][column] > 2}
        columns = [column for column in columns if column in self.useful or not self.habits.retires_columns]
        self.columns = draw(columns, settings.per_tree(len(columns)), scramble(self.key, -4))
        leaves = [self.valued(Node(np.ones(self.fold.n_rows, bool), self.columns, self.key, self.l2))]
        self.examine(leaves[0])
        while len(leaves) < (settings.max_leaves or np.inf) and (waiting := [each for each in leaves if each.best]):
            parent = waiting[0] if settings.by_level else max(waiting, key=lambda each: each.best[0])
            leaves = [each for each in leaves if each is not parent] + self.split(parent)
            counts[parent.best[1]] += 1
        for leaf in leaves:
            value, rows = leaf.value * self.to_value, self.rows(leaf)
            if self.limit == "count" or (self.habits.fits_residuals and self.fold.labels.loss != LossKind.SQUARED):
                gradient, hessian = (sum(each[rows].tolist()) for each in self.exact)
                value = gradient / (hessian + settings.l2) if hessian + settings.l2 > 0 else 0
                value = min(max(value, float(leaf.low) * self.to_value), float(leaf.high) * self.to_value)
            if len(leaves) > 1 or (
                self.habits.moves_unsplit and single(self.hessians[rows].sum()) >= self.least_hessian
            ):
                scores[: len(leaf.reach)][leaf.reach] += single(value * settings.rate)

    def rows(self, node):
        return np.flatnonzero(node.reach & self.is_drawn)

    def pull(self, gradient):
        return gradient - np.clip(gradient, -self.l1, self.l1)

    def valued(self, node):
        gradient, hessian = (np.float64(each[self.rows(node)].sum()) for each in (self.gradients, self.hessians))
        node.value = np.clip(self.pull(gradient) / max(hessian + node.l2, 1), node.low, node.high)
        return node

    def split(self, parent):
        _, column, goes_left, is_grouped = parent.best
        facts, bins, l2 = self.fold.columns[column], self.bins[column], self.l2 + self.level_l2 * is_grouped
        if self.habits.unseen_gap == "larger" and not facts["has_gaps"]:
            goes_left[0] = goes_left[bins[self.rows(parent)]].mean() > 0.5
        left, right = (
            self.valued(Node(parent.reach & side, parent.columns, key, l2, parent.depth + 1, parent.low, parent.high))
            for side, key in ((goes_left[bins], scramble(parent.key, -2)), (~goes_left[bins], scramble(parent.key, -3)))
        )
        if facts["direction"]:
            lower, upper = (left, right)[:: facts["direction"]]
            lower.high = upper.low = single((left.value + right.value) / 2)
        return [self.examine(left), self.examine(right)]

    def examine(self, node):
        settings, rows = self.settings, self.rows(node)
        is_open = len(rows) >= max(settings.least_rows_to_split, 2 * settings.least_rows)
        if not is_open or node.depth == settings.max_depth or self.hessians[rows].sum() < 2 * float(self.least_hessian):
            return node
        drawn = draw(self.columns, settings.per_level(len(self.columns)), scramble(self.key, -5, node.depth))
        drawn = draw(drawn, settings.per_node(len(drawn)), scramble(node.key, -4, -4))
        search, valid = Search(self, node, rows), []
        order = (lambda column: scramble(node.key, int(column))) if self.habits.draws_ties else None
        for column in sorted(self.useful.intersection(node.columns), key=order):
            for gain, goes_left, is_grouped in search.splits(column):
                if gain > search.floor:
                    valid.append(column)
                    if column in drawn and (node.best is None or gain > node.best[0]):
                        node.best = gain, column, goes_left, is_grouped
        node.columns = valid if self.habits.retires_columns else node.columns
        return node


class Search:
    """The splits of one node."""

    def __init__(self, tree, node, rows):
        self.tree, self.node, self.rows, self.habits = tree, node, rows, tree.habits
        gradient, hessian = (np.float64(each[rows].sum()) for each in (tree.gradients, tree.hessians))
        span, pull = hessian + 2 * float(tree.l2), tree.pull(gradient)
        self.curvature = self.habits.bounded_gain != "linear"
        value = pull / (hessian + tree.l2) if self.habits.bounded_gain == "children" else node.value
        score = value * (pull + self.curvature * (pull - (hessian + tree.l2) * value))
        least = max(tree.least_hessian - span * 2**-22, span * 2**-22, 0.5)
        by_rows = (tree.least_rows - 0.5) * hessian / len(rows) if tree.limit == "hessian" else 0
        self.gradient, self.hessian, self.span, self.score = single([gradient, hessian, span, score])
        self.least_hessian, self.least, self.per_hessian = single([least, max(least, by_rows), len(rows) / hessian])
        self.shift = single(gradient**2 / span - gradient**2 / (hessian + tree.l2))
        self.floor = single(max(tree.least_gain, abs(score) * 2**-20))

    def splits(self, column):
        tree, facts = self.tree, self.tree.fold.columns[column]
        bins, each_row = tree.bins[column, self.rows], (tree.gradients[self.rows], tree.hessians[self.rows], None)
        sums = np.array([np.bincount(bins, each, facts["bins"]) for each in each_row]).astype(int)
        with np.errstate(all="ignore"):
            return list(self.of_levels(sums) if facts["is_category"] else self.of_numbers(sums, facts))

    def bounded(self, gradient, hessian, l2, direction):
        values, scores = [], []
        for own, weight in ((gradient, hessian + l2), (self.gradient - gradient, self.hessian - hessian + l2)):
            pull = self.tree.pull(own)
            values.append(value := np.clip(pull / weight, self.node.low, self.node.high))
            scores.append(value * (pull + (pull - weight * value) * self.curvature))
        return np.where((values[1] - values[0]) * direction >= 0, scores[0] + scores[1] - self.score, 0)

    def of_numbers(self, sums, facts):
        tree, n_rows, usual = self.tree, len(self.rows), self.habits.unseen_gap == "zero"
        has_gaps = facts["has_gaps"] if tree.limit == "estimate" else sums[2, 0] > 0
        for gaps_go_left in (usual, not usual)[: 1 + has_gaps]:
            gradient, hessian, count = sums[:, 1:].cumsum(axis=1) + sums[:, :1] * gaps_go_left
            gradient, hessian = (
                single(gradient + (hessian >> 32 - 2 * tree.spared) * (tree.spared > 0)),
                single(hessian),
            )
            left = hessian + tree.l2
            is_valid = np.minimum(left, self.span - left) >= self.least + tree.l2
            if tree.limit == "estimate":
                steps = (
                    -np.diff(np.r_[self.hessian, hessian[::-1]])
                    if gaps_go_left
                    else np.diff(hessian, prepend=single(0))
                )
                count = np.cumsum(np.r_[single(1.5 * 2**23), steps * self.per_hessian])[1:] - 1.5 * 2**23
                count = count[::-1] if gaps_go_left else count
            if tree.limit != "hessian":
                is_valid &= np.minimum(count, n_rows - count) >= tree.least_rows
            lead = gradient - left * (self.gradient / self.span)
            gains = lead * lead / (left * (self.span - left))
            gains = self.bounded(gradient, hessian, tree.l2, facts["direction"]) if tree.is_bounded else gains
            gains = np.where(is_valid, gains, 0)
            lowest = highest = int(gains.argmax()) + 1
            while highest + 1 < facts["bins"] and not sums[2, highest + 1]:
                highest += 1
            cut = (self.habits.cut_with_gaps_left if gaps_go_left else Cut.LOWEST) if has_gaps else self.habits.cut
            goes_left = np.arange(facts["bins"]) <= (lowest, (lowest + highest) // 2, highest)[cut]
            goes_left[0] = gaps_go_left
            yield gains.max() if tree.is_bounded else gains.max() * self.span + self.shift, goes_left, False

    def of_levels(self, sums):
        tree, rules, (gradients, hessians, _) = self.tree, self.tree.settings.levels, single(sums)
        levels = np.arange(0 if rules.gap_is_level else 1, len(hessians))
        if len(hessians) <= rules.singly_up_to + 1:
            for gaps in ([], [0])[: 1 + rules.by_value]:
                for level in levels:
                    if self.has_room(sums, [level, *gaps], 0):
                        yield self.taking(sums, [level, *gaps], False, rules.by_value)
            return
        keys = -gradients / np.maximum(hessians + tree.smoothing, 1)
        if rules.by_value:
            least = self.least_hessian if rules.zeroes_light else 1
            keys = np.where(hessians >= least, tree.pull(gradients) / (hessians + tree.l2), 0)
        levels = sorted(levels[hessians[levels] * self.per_hessian >= rules.least_rows], key=keys.__getitem__)
        steps = min(len(levels) - 1 if rules.by_value else (len(levels) + 1) // 2, rules.most_taken)
        steps *= len(levels) > 1 or not rules.gap_is_level
        for order, is_forwards in ((levels[:steps], True), (levels[::-1][: max(0, steps - rules.gap_is_level)], False)):
            tried = 0
            for count in range(1, len(order) + 1):
                is_group = self.estimate(sums, order[tried:count]) >= rules.least_group
                if is_group and self.has_room(sums, order[:count], rules.least_group):
                    tried = count
                    yield self.taking(sums, order[:count], True, rules.by_value and is_forwards)

    def estimate(self, sums, levels):
        return np.trunc(single(sums[1, levels]) * self.per_hessian + 0.5).sum()

    def has_room(self, sums, levels, least_group):
        hessian, least_rows = single(sums[1, levels].sum()), self.tree.least_rows
        count = sums[2, levels].sum() if self.tree.limit == "count" else self.estimate(sums, levels)
        has_rows = count >= least_rows and len(self.rows) - count >= max(least_rows, least_group)
        return min(hessian, self.hessian - hessian) >= self.least_hessian and (has_rows or not least_rows + least_group)

    def taking(self, sums, levels, is_grouped, go_right):
        gradient, hessian, _ = single(sums[:, levels].sum(axis=1))
        gain = self.bounded(gradient, hessian, self.tree.l2 + self.tree.level_l2 * is_grouped, 0)
        return gain, np.isin(np.arange(sums.shape[1]), levels, invert=go_right), is_grouped
