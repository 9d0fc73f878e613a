"""What a metric gives for nothing."""

from dataclasses import replace

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from fewer.data.problem import Problem
from fewer.models.fitter import Fitter


def baseline_scores(problem: Problem) -> np.ndarray:
    """For each fold, the score of the best guess that uses no column."""
    typical = "median" if "absolute" in str(problem.metric) else "mean"
    guess = DummyClassifier() if problem.task == "classification" else DummyRegressor(strategy=typical)
    fitter = Fitter(replace(problem, estimator=guess, encodes=False))
    return np.array([fitter.score([frozenset({0})], [fold]).values[0, 0] for fold in range(len(problem.folds))])
