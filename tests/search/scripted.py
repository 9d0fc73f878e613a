"""A real evaluator over made-up scores, so that a search can be tested where the best subset is known."""

from contextlib import nullcontext

import numpy as np
from sklearn.dummy import DummyRegressor

from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.limits import Limits
from fewer.models.answers import Importances, Scores, Step
from fewer.models.fitter import Fitter
from fewer.running.budget import Budget
from fewer.selection.chain import Chain
from fewer.selection.posing import pose


class ScriptedFitter(Fitter):
    def __init__(self, problem, score, importance):
        super().__init__(problem)
        self.spreads = "not"
        self.script, self.importance, self.asked, self.hints = score, importance, [], []

    def score(self, subsets, folds, near=None):
        self.asked += subsets
        self.hints += [near] * len(subsets)
        return Scores(np.array([[self.script(subset)] * len(folds) for subset in subsets], float), {})

    def importances(self, subset, kind, shadow_seed=None):
        rng = np.random.default_rng(shadow_seed)
        return Importances(np.array([self.importance(unit, rng) for unit in sorted(subset)]), rng.random(len(subset)))

    def step(self, units, fold, kind):
        subset = frozenset(units.tolist())
        return Step(self.script(subset), self.importances(subset, kind).real)


def scripted(score, width, *, smallest=1, largest=None, keep=(), costs=None, evaluations=None, importance=None, seed=0):
    problem = pose(DummyRegressor(), np.zeros((4, width)), np.arange(4.0), cv=2, seed=seed)
    limits = Limits(max(smallest, len(keep)), largest or width, frozenset(keep), costs, shrinks=False)
    return Evaluator(ScriptedFitter(problem, score, importance), limits, Budget(evaluations))


def run(stages, score, width, **options):
    """The finished chain, with its `evaluator` and last `handoff`."""
    chain = Chain(stages if isinstance(stages, list) else [stages], scripted(score, width, **options))
    chain.run(lambda name: nullcontext())
    return chain


def winner(stages, score, width, **options):
    return run(stages, score, width, **options).choose().chosen.subset


def distance_to(optimum):
    return lambda subset: -len(subset ^ frozenset(optimum))
