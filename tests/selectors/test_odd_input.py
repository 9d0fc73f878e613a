import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor

from fewer import InputError, Selector
from fewer.search import Handoff, Search


def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 6))
    return X, X[:, 0] + X[:, 1] + rng.normal(size=150) / 3


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_measurements_beyond_float32_are_refused_and_one_marker_is_a_gap(kind):
    X, y = table()
    selector = Selector("tree", "forward", size=2, random_state=0)
    with pytest.raises(InputError, match="has values beyond"):
        selector.fit(kind(X * 1e39), y)
    X[::30, 0] = 1e308
    assert selector.fit(kind(X), y).get_support(indices=True).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(4))
def test_constant_columns_leave_before_noise(seed):
    X, y = table()
    X[:, 5] = 7
    front = Selector(RandomForestRegressor(10, max_features=1), random_state=seed).fit(X, y).front_
    assert front[5].columns.tolist() == [0, 1, 2, 3, 4]


class Calls(Search):
    def __init__(self, body):
        self.body = body

    def run(self, evaluator, given, rng):
        return self.body(evaluator)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda _: frozenset({0}), "returned a frozenset"),
        (lambda _: Handoff([1, 6]), "named the unit 6"),
        (lambda evaluator: evaluator.score(frozenset({0, 1})), "pass a list of sets"),
        (lambda evaluator: evaluator.score([{-1}]), "named the unit -1"),
        (lambda _: Handoff({1}, prior=[1, 2]), "6 units"),
        (lambda _: None, "scored nothing"),
    ],
)
def test_mistakes_in_a_search_are_named(body, message):
    with pytest.raises(InputError, match=message):
        Selector("tree", Calls(body)).fit(*table())
