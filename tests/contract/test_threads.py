"""Workers and a model's own threads do not multiply."""

import joblib
import pytest
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_info

from fewer.models.named import named_model
from tests.contract.searches import table


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="two workers need two cores")
def test_two_workers_share_the_cores_with_a_model_s_own_threads(selector_of):
    def minus_threads(model, X, y):
        pools = [pool["num_threads"] for pool in threadpool_info()]
        return -max(joblib.effective_n_jobs(model.n_jobs), *pools)

    forest = RandomForestRegressor(2, max_depth=2, n_jobs=-1)
    fitted = selector_of(forest, engine="sklearn", scoring=minus_threads, n_jobs=2, max_evaluations=6).fit(*table())
    assert -2 * fitted.history_["mean_test_score"].min() <= joblib.cpu_count()
    assert forest.n_jobs == -1


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_a_named_booster_has_threads_only_on_a_large_table(name):
    assert [named_model(name, "regression", rows, 20).n_jobs for rows in (200, 200_000)] == [1, None]
