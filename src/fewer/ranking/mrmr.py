"""Ranks from taking, in turn, the unit with the most F-test evidence per mean correlation with those taken."""

import numpy as np

from fewer.data.problem import Problem
from fewer.data.units import Subset, ascending
from fewer.ranking.f_test import f_test
from fewer.ranking.training_rows import TrainingRows, centre, explained

MOST_UNITS, MOST_ROWS = 1_000, 5_000
"""It compares pairs, so it reorders only this many of the most relevant units, on this many rows."""


def mrmr(problem: Problem, rows: np.ndarray, pool: Subset) -> np.ndarray:
    evidence = f_test(problem, rows, pool)
    order = np.argsort(-evidence, kind="stable")
    shortlist = order[:MOST_UNITS].copy()
    profiles = _profiles(TrainingRows(problem, rows), ascending(pool)[shortlist])
    # A correlation below the sampling noise must not make a unit look unique.
    overlap = np.maximum(np.abs(profiles @ profiles.T), profiles.shape[1] ** -0.5)
    relevance, redundancy = np.square(np.maximum(evidence[shortlist], 0)), np.full(len(shortlist), 1e-12)
    for place in range(len(shortlist)):
        taken = np.argmax(relevance / redundancy)
        order[place], relevance[taken] = shortlist[taken], -np.inf
        redundancy += overlap[taken]
    return (len(order) - np.argsort(order)).astype(float)


def _profiles(training: TrainingRows, units: np.ndarray) -> np.ndarray:
    """[unit, sampled row]: each unit's most telling feature, centred and of length one."""
    problem, n_rows = training.problem, len(training.rows)
    some = np.random.default_rng(problem.seed).choice(n_rows, min(n_rows, MOST_ROWS), replace=False)
    profiles, basis, weights = np.empty((len(units), len(some))), training.basis[:, some], training.weights[some]
    for place, unit in enumerate(units.tolist()):
        features = training.features.matrix(problem.units.columns([unit]), np.float64)[training.rows[some]]
        centred, squares = centre(features[:, [np.argmax(explained(features, basis, weights))]], weights)
        profiles[place] = centred[:, 0] * np.sqrt(weights / (squares[0] or 1))
    return profiles
