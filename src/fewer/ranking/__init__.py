"""Ways to order columns, one to a file."""

from collections.abc import Callable

import numpy as np

from fewer.data.problem import Problem
from fewer.data.units import Subset
from fewer.ranking.correlation import correlation
from fewer.ranking.f_test import f_test
from fewer.ranking.forest import forest
from fewer.ranking.lasso import lasso
from fewer.ranking.mrmr import mrmr
from fewer.ranking.mutual_information import mutual_information
from fewer.ranking.variance import variance

Ranking = Callable[[Problem, np.ndarray, Subset], np.ndarray]
"""From a problem, the rows that it may learn from and a pool, to a merit for each of the pool's units in ascending
order of unit. Higher is better."""

RANKINGS: dict[str, Ranking] = {
    "variance": variance,
    "correlation": correlation,
    "f-test": f_test,
    "mutual-information": mutual_information,
    "mrmr": mrmr,
    "lasso": lasso,
    "forest": forest,
}
