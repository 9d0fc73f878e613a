"""A quick forest's impurity decrease, less that of a shuffled copy: many-valued noise earns some by chance."""

import numpy as np

from fewer.data.problem import Problem
from fewer.data.split import Fold
from fewer.data.units import Subset
from fewer.models.fitter import Fitter
from fewer.models.named import with_quick_forest


def forest(problem: Problem, rows: np.ndarray, pool: Subset) -> np.ndarray:
    inside = np.arange(len(rows))
    fitter = Fitter(with_quick_forest(problem.take(rows, [Fold(inside, inside)])))
    found = fitter.importances(pool, "model", shadow_seed=problem.seed)
    return found.real - found.shadow
