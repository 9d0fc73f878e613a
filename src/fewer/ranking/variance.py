"""Variance, which ignores the target. For a text column, the summed variance of its dummies."""

import numpy as np

from fewer.data.problem import Problem
from fewer.data.units import Subset
from fewer.ranking.training_rows import TrainingRows, centre


def variance(problem: Problem, rows: np.ndarray, pool: Subset) -> np.ndarray:
    training = TrainingRows(problem, rows, most_levels=np.inf)
    weights, total = training.weights, training.weights.sum()
    return training.per_unit(
        pool,
        lambda block: centre(block, weights)[1] / total,
        lambda codes: 1 - np.square(np.bincount(codes, weights) / total).sum(),
    )
