"""Random tables with everything that makes boosting awkward, and folds of them."""

import numpy as np

from fewer.engine.boosting.arrays.fold import BinnedFold, Labels
from fewer.engine.boosting.arrays.settings import LossKind
from fewer.engine.boosting.booster import fit
from tests.engine.tables import awkward_table

RUNNING = np.zeros(1, np.int32)


def mixed_table(rng, n_rows, n_columns, n_classes, gaps=True, categories=True):
    """Also says which columns hold categories, whose levels are unevenly common."""
    X, y = awkward_table(rng, n_rows, n_columns, n_classes, gaps)
    is_category = (rng.random(n_columns) < 0.35) & categories
    for column in np.flatnonzero(is_category):
        levels = rng.choice([2, 3, 5, 12, 70])
        codes = (levels * rng.random(n_rows) ** 2).astype(int)
        codes = np.where(rng.random(n_rows) < 0.3, (y > np.median(y)) * (levels - 1), codes)
        X[:, column] = np.where(np.isnan(X[:, column]), np.nan, codes)
    return X.astype(float), y, is_category


def make_fold(X, y, n_classes, settings, weights=None, n_validation=0, **columns):
    """The last quarter of the rows is held out."""
    n_known = len(y) * 3 // 4
    n_train = n_known - n_validation
    own = None if weights is None else weights[:n_train]
    if n_classes:
        logs = np.log(np.bincount(y[:n_train], own, n_classes) + 1e-9)
        loss, first = (LossKind.LOGISTIC, np.diff(logs)) if n_classes == 2 else (LossKind.SOFTMAX, logs - logs.mean())
    else:
        loss, first = LossKind.SQUARED, np.array([np.average(y[:n_train], weights=own)])
    labels = Labels(loss, y[:n_known], None if weights is None else weights[:n_known], first, n_train)
    fold = BinnedFold(X.shape, labels, settings, **columns)
    for number, values in enumerate(X.T):
        fold.add(number, values)
    return fold


def fitted(fold, columns=None, near=None):
    return fit(fold, np.arange(len(fold.columns)) if columns is None else np.array(columns), RUNNING, near)
