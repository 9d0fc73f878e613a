"""Fitters that answer from a formula, so that the machinery around them is tested without a model."""

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from fewer.models.answers import Scores
from fewer.models.fitter import Fitter
from fewer.ranking.elimination import Descent, eliminate
from fewer.selection.posing import pose


def descend(fitter, fold, sizes, kind, required=frozenset()):
    descent = Descent(frozenset(range(sizes[0])), sizes, required)
    list(eliminate([descent], lambda rank: [fitter.step(descent.units, fold, kind if rank else None)]))
    return descent


class Formula(Fitter):
    def __init__(self, n_units, formula, n_folds=5):
        X = np.random.default_rng(0).normal(size=(2 * n_folds, n_units))
        super().__init__(pose(DecisionTreeRegressor(), X, X[:, 0], cv=n_folds))
        self.formula, self.fits, self.spreads = formula, 0, "not"

    def score(self, subsets, folds, near=None):
        self.fits += len(subsets) * len(folds)
        values = [[self.formula(subset, fold) for fold in folds] for subset in subsets]
        return Scores(np.array(values, float).reshape(len(subsets), len(folds)), {})

    def cost(self, size):
        return 1e-4


class Additive(Formula):
    """A subset scores the sum of its units' `gains[fold]`, and can be walked."""

    def __init__(self, gains, walks=True):
        super().__init__(gains.shape[1], lambda subset, fold: gains[fold, sorted(subset)].sum(), len(gains))
        self.gains, self.walks, self.blocks = gains, walks, 0
        self.backend.walk_cost = lambda n_free, n_required: 1e-9 if walks else None

    def walk(self, free, required):
        self.blocks += 1
        scores = self.gains[:, sorted(required)].sum(axis=1, keepdims=True)
        for unit in free:
            scores = np.hstack([scores, scores + self.gains[:, [unit]]])
        return scores
