"""A slow, obvious tree: try every cut of every drawn feature, recursively. Only the random numbers are shared."""

import math
from fractions import Fraction

import numpy as np

from fewer.engine.trees.node import draws


def derive(key, branch):
    with np.errstate(over="ignore"):
        return int(draws.derive.py_func(key, branch))


def ticket(salt, key):
    return draws.ticket.py_func(int(salt), key)


def impurity(y, w, criterion):
    """Times the weight. Exact for squared error and Gini."""
    total = sum(w)
    if criterion == "squared_error":
        return sum(b * a * a for a, b in zip(y, w, strict=True)) - Fraction(np.dot(y, w)) ** 2 / total
    counts = [sum(w[y == label]) for label in set(y)]
    if criterion == "gini":
        return total - Fraction(sum(count**2 for count in counts)) / total
    return -sum(count * math.log2(count / total) for count in counts)


def cuts(x, settings, chance):
    """Every (missing go left, threshold) to try."""
    known = np.unique(x[~np.isnan(x)]).astype(float)
    if settings.random_cuts:
        return [(chance >> 8 & 1, known[0] + np.ptp(known) * (chance >> 9) / 2**23)] if len(known) else []
    thresholds = (known + np.r_[known[1:], math.inf]) / 2
    return [(side, threshold) for side in range(1 + np.isnan(x).any()) for threshold in thresholds]


def best_cut(x, y, w, settings, chance):
    """(gain, threshold, missing go left), or None."""
    gaps, best, whole = np.isnan(x), None, impurity(y, w, settings.criterion)
    for missing_left, threshold in cuts(x, settings, chance):
        left = np.where(gaps, bool(missing_left), x.astype(float) <= threshold)
        if min(left.sum(), (~left).sum()) < settings.min_samples_leaf:
            continue
        gain = whole - sum(impurity(y[side], w[side], settings.criterion) for side in (left, ~left))
        if best is None or gain > best[0]:
            best = gain, threshold, bool(missing_left) if gaps.any() else left.sum() > (~left).sum()
    return best


def predict(X, y, w, X_held, salts, settings, n_classes, key, depth=0):
    """[held row, output]. `y` and `w` hold Python integers or fractions."""
    tried = []
    if len(set(y)) > 1 and len(y) >= settings.min_samples_split and depth != settings.max_depth:
        varies = False
        for rank, feature in enumerate(sorted(range(X.shape[1]), key=lambda feature: ticket(salts[feature], key))):
            if rank >= settings.features_drawn(X.shape[1]) and varies:
                break
            varies |= len(np.unique(X[:, feature])) > 1
            if cut := best_cut(X[:, feature], y, w, settings, ticket(salts[feature], key >> 31)):
                tried.append((*cut, feature))
    if not tried:
        sums = [sum(w[y == label]) for label in range(n_classes)] if n_classes > 2 else [np.dot(y, w)]
        return np.tile([float(Fraction(each) / sum(w)) for each in sums], (len(X_held), 1))
    _, threshold, missing_left, feature = max(tried, key=lambda cut: cut[0])
    left, held_left = (
        np.where(np.isnan(x), missing_left, x.astype(float) <= threshold) for x in (X[:, feature], X_held[:, feature])
    )
    predictions = np.empty((len(X_held), n_classes if n_classes > 2 else 1))
    for branch, (rows, held) in enumerate([(left, held_left), (~left, ~held_left)]):
        below = (salts, settings, n_classes, derive(key, branch), depth + 1)
        predictions[held] = predict(X[rows], y[rows], w[rows], X_held[held], *below)
    return predictions


def bootstrap_counts(n_rows, key):
    return np.bincount([(derive(key, draw + 2) >> 32) * n_rows >> 31 for draw in range(n_rows)], minlength=n_rows)


def exact(numbers):
    return np.array([int(each) if each % 1 == 0 else Fraction(each) for each in numbers.tolist()], object)


def forest(X, y, w, X_held, salts, settings, n_classes):
    trees = []
    for number in range(settings.n_estimators):
        key = derive(settings.seed, number)
        weights = bootstrap_counts(len(y), key) if settings.bootstrap else w
        rows = weights > 0
        exact_y, exact_w = exact(y[rows]), exact(weights[rows])
        trees.append(predict(X[rows], exact_y, exact_w, X_held, salts, settings, n_classes, key))
    return np.mean(trees, axis=0)
