"""Random tables with everything that makes trees awkward."""

import numpy as np

from fewer.engine.threads import Threads
from fewer.engine.trees.arrays.fold import TreeFold
from fewer.engine.trees.arrays.ranks import RankedTable
from fewer.engine.trees.forest import Forest


def awkward_table(rng, n_rows, n_columns, n_classes, gaps=True):
    """Columns with ties, dummies, mirror images, constants and gaps; an unrounded target if there are no classes."""
    columns = []
    for _ in range(n_columns):
        kind, x = rng.integers(7), rng.normal(size=n_rows)
        mirror = -columns[-1] if columns else x
        x = [x, x, np.round(x), np.round(3 * x), x > 0.5, mirror, 0 * x][kind].astype(float)
        if gaps and rng.random() < 0.3:
            x[rng.random(n_rows) < 0.25] = np.nan
        columns.append(x)
    X = np.column_stack(columns).astype(np.float32)
    signal = np.nan_to_num(X[:, :3], nan=1).sum(axis=1) + rng.normal(size=n_rows)
    return X, signal.argsort().argsort() * n_classes // n_rows if n_classes else signal.astype(float)


def make_forest(X, y, n_classes, settings, weights=None, threads=1, units=None):
    """Trained on the first three quarters of the rows."""
    n_rows, n_columns = X.shape
    table, cut = RankedTable(n_rows, n_columns, by_value=settings.random_cuts), n_rows * 3 // 4
    table.add(X.T, np.arange(n_columns), np.arange(n_columns) if units is None else units)
    rows = np.arange(n_rows)
    fold = TreeFold(settings, y, n_classes, rows[:cut], rows[cut:], None if weights is None else weights[:cut])
    return Forest(table, fold, Threads(threads))


def slots(features):
    return np.array(sorted(features), np.uint32)


def in_target_units(forest, predictions):
    return forest.fold.low + forest.fold.span * predictions
