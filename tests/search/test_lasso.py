"""The lasso search, and the ranking behind it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fewer import Selector
from fewer.errors import InputError
from fewer.ranking.lasso import lasso
from fewer.search import Lasso
from fewer.selection.posing import pose

ROWS = np.arange(300)


def table(n_columns=8):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(len(ROWS), n_columns))
    return X, X[:, [5, 2, 6]] @ [4, -2, 1] + rng.normal(size=len(X)) / 3


def order(X, y, rows=ROWS, pool=None, **options):
    problem = pose("linear", X, y, **options)
    pool = sorted(pool or range(len(problem.units)))
    return [pool[at] for at in np.argsort(-lasso(problem, rows, frozenset(pool)))]


@pytest.mark.parametrize("target", ["numbers", "two classes", "four classes", "two targets"])
@pytest.mark.parametrize("n_columns", [8, 600])
def test_strong_columns_enter_first_whatever_their_units(target, n_columns):
    X, y = table(n_columns)
    y = {
        "two classes": y > 0,
        "four classes": np.digitize(y, [-3, 0, 3]).astype(str),
        "two targets": np.column_stack([X[:, 5] + X[:, 2] / 2, 1e4 * y]),
    }.get(target, y)
    X = X * np.geomspace(1e4, 1e-4, n_columns) + 7
    assert order(X, y)[:3] == [5, 2, 6]


def test_sparse_columns_enter_as_dense_ones_do():
    X, y = table()
    X[np.abs(X) < 0.8] = 0
    assert order(sparse.csr_array(X), y) == order(X, y)


def test_a_near_copy_waits_and_a_constant_is_last():
    X, y = table()
    X[:, 0], X[:, 1] = 3.0, X[:, 5] + X[:, 1] / 3
    found = order(X, y)
    assert found[:3] == [5, 2, 6] and found[-1] == 0
    assert order(X, y, pool={0, 1, 2, 3})[:2] == [1, 2]


def test_text_and_gaps_enter_as_whole_columns():
    X, y = table()
    frame = pd.DataFrame(X).add_prefix("x")
    frame["x5"] = np.array(["low", "mid", "high"])[np.digitize(X[:, 5], [-0.5, 0.5])]
    frame["x2"] = frame["x0"].where(X[:, 2] > 0)
    assert order(frame, y)[:3] == [5, 2, 6]


def test_it_learns_only_from_rows_that_it_is_given_and_that_have_weight():
    X, y = table()
    expected = order(X, y, ROWS[:150])
    X[150:, 0] = y[150:] = 1e3 * y[150:]
    assert order(X, y, ROWS[:150]) == order(X, y, sample_weight=1.0 * (ROWS < 150)) == expected


def test_the_search_finds_the_signals():
    X, y = table(60)
    assert Selector("linear", "lasso", random_state=0).fit(X, y).get_support(indices=True).tolist() == [2, 5, 6]


def test_noise_scores_as_noise_because_each_fold_makes_its_own_order():
    rng = np.random.default_rng(0)
    selector = Selector("linear", Lasso(0.5), scoring="roc_auc", max_features=12, random_state=0)
    selector.fit(rng.normal(size=(80, 1500)), np.arange(80) % 2)
    assert selector.history_["mean_test_score"].max() < 0.7


def test_a_bad_step_is_refused():
    with pytest.raises(InputError, match="step"):
        Selector("linear", Lasso(1.5)).fit(*table())
