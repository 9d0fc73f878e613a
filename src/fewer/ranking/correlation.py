"""Absolute Pearson correlation, the correlation ratio or Cramér's V, according to the kinds of the two sides."""

import numpy as np

from fewer.data.problem import Problem
from fewer.data.units import Subset
from fewer.ranking.training_rows import TrainingRows


def correlation(problem: Problem, rows: np.ndarray, pool: Subset) -> np.ndarray:
    return TrainingRows(problem, rows).association(pool, lambda explained, *_: np.sqrt(explained))
