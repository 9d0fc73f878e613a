import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewer.errors import InputError, Stopped
from fewer.evaluation import evaluator as evaluator_module
from fewer.evaluation import every_subset as walk
from fewer.evaluation import history
from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.limits import Limits
from fewer.running.budget import Budget
from tests.core.made_up import Additive


def whole_gains(n_units, seed=0, n_folds=3):
    return np.random.default_rng(seed).integers(-2, 3, (n_folds, n_units)).astype(float)


def searched(fitter, limits=None, budget=None):
    evaluator = Evaluator(fitter, limits, budget)
    evaluator.score_every(frozenset(range(evaluator.n_units)))
    return evaluator


def rows(evaluator):
    fields = ("n_features", "mean_test_score", "std_test_score", "status")
    return sorted(
        zip(map(bytes, evaluator.history["support"]), *(evaluator.history[each] for each in fields), strict=True)
    )


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 99), st.sets(st.integers(0, 7), max_size=2), st.integers(2, 4), st.integers(4, 8), st.booleans())
def test_blocks_give_what_a_listing_gives(seed, required, min_size, max_size, priced):
    costs = np.random.default_rng(seed).integers(0, 4, 8).astype(float) if priced else None
    limits, gains = Limits(min_size, max_size, frozenset(required), costs), whole_gains(8, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(walk, "MAX_BLOCK_CELLS", 8 * 2**4)
        patch.setattr(walk, "FIRST_BLOCK_BITS", 2)
        walked, listed = searched(Additive(gains), limits), searched(Additive(gains, walks=False), limits)
    assert walked.fitter.blocks > 1
    assert rows(walked) == rows(listed)
    assert [each.subset for each in walked.front] == [each.subset for each in listed.front]
    assert [each.subset for each in walked.history.best_by_cost] == [
        each.subset for each in listed.history.best_by_cost
    ]


def test_a_million_candidates_stay_compact():
    tracemalloc.start()
    evaluator = searched(Additive(whole_gains(20, n_folds=5)))
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(evaluator.history["status"]) == 2**20 - 1
    assert held < 20e6 and peak < 150e6


def test_past_the_row_limit_the_history_is_the_best_of_each_size(monkeypatch):
    for module in (history, evaluator_module):
        monkeypatch.setattr(module, "MAX_ROWS", 100)
    for walks in (True, False):
        evaluator = searched(Additive(whole_gains(8), walks))
        assert evaluator.history.count == 255
        assert evaluator.history["support"].sum(axis=1).tolist() == list(range(1, 9))


def test_a_hopeless_request_is_refused_with_its_count():
    with pytest.raises(InputError, match=r"1,152,921,504,606,846,975 subsets.*genetic"):
        searched(Additive(whole_gains(60)))
    with pytest.raises(InputError, match=r"about 10\^1505"):
        searched(Additive(whole_gains(5000)))


def test_a_budget_makes_any_width_acceptable():
    with pytest.raises(Stopped, match="max_evaluations"):
        searched(Additive(whole_gains(60)), budget=Budget(max_evaluations=100))


def test_a_size_cap_on_a_wide_table_goes_subset_by_subset():
    evaluator = searched(Additive(whole_gains(100)), Limits(1, 2))
    assert (evaluator.history.count, evaluator.fitter.blocks) == (5050, 0)
