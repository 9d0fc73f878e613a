import numpy as np
import pytest

from fewer.models.answers import Step
from fewer.ranking.elimination import Descent


@pytest.mark.parametrize("required", [frozenset(), frozenset({4, 90, 300})])
def test_a_descent_drops_what_a_full_sort_would(required):
    rng, sizes, left = np.random.default_rng(0), [250, 249, 200, 120, 119, 40, 3], np.arange(0, 500, 2)
    descent, lifetimes = Descent(frozenset(left.tolist()), sizes, required), np.ones(250, int)
    for size in sizes[1:]:
        worth = rng.choice([-np.inf, 0, 1, 2, np.nan], len(left))
        descent.take(Step(0.5, worth))
        left = np.sort(left[np.lexsort((worth, np.isin(left, list(required))))[-size:]])
        lifetimes[left // 2] += 1
        assert descent.units.tolist() == left.tolist()
        assert descent.lifetimes.tolist() == lifetimes.tolist()
