"""Frames, sparse matrices and pipelines."""

from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from polars.testing import assert_frame_equal
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from fewer import Selector
from fewer.search import Elimination
from tests.contract.searches import SIGNALS, chosen, table

X, y = table()
MIXED = pd.DataFrame(
    {
        "category": pd.Categorical(np.where(X[:, 0], "high", "low")),
        "half": X[:, 1].astype(np.float16),
        "string": pd.array(np.where(X[:, 2], "yes", "no"), "string"),
        "nullable": pd.array(X[:, 3].astype(int), "Int64"),
    },
    index=np.arange(len(y))[::-1] * 2,
)


class Watched(LGBMRegressor):
    seen: ClassVar = []

    def fit(self, X, y):
        self.seen.append(X.dtypes)
        return super().fit(X, y)


def test_a_pandas_frame_is_only_sliced(selector):
    fitted = selector(max_features=3).fit(MIXED, y)
    pd.testing.assert_frame_equal(fitted.transform(MIXED), MIXED.iloc[:, SIGNALS])


def test_a_polars_frame_is_only_sliced(selector):
    frame = pl.from_pandas(MIXED)
    assert_frame_equal(selector(max_features=3).fit(frame, y).transform(frame), frame[:, SIGNALS])


def test_gaps_are_used_and_survive(selector):
    frame = MIXED.assign(string=MIXED["string"].mask(X[:, 2] == 0), nullable=MIXED["nullable"].mask(X[:, 4] > 1.5))
    fitted = selector(max_features=3, engine="auto").fit(frame, y)
    pd.testing.assert_frame_equal(fitted.transform(frame), frame.iloc[:, SIGNALS])


def test_a_sparse_array_stays_sparse(selector):
    kept = selector(max_features=3, engine="auto").fit(sparse.csr_array(X), y).transform(sparse.csr_array(X))
    assert isinstance(kept, sparse.csr_array)
    assert np.array_equal(kept.toarray(), X[:, SIGNALS])


def test_a_model_that_takes_categories_gets_them(selector_of):
    Watched.seen.clear()
    frame = MIXED[["category", "nullable"]]
    selector_of(Watched(n_estimators=2, verbose=-1)).fit(frame, y)
    assert any("category" in dtypes for dtypes in Watched.seen)
    assert all(dtypes[name] == frame.dtypes[name] for dtypes in Watched.seen for name in frame if name in dtypes)


def test_lightgbm_splits_on_the_categories_of_a_polars_frame(selector_of):
    levels = np.arange(1200) % 40
    days = np.datetime64("2020-01-01") + np.arange(1200) % 3
    frame, odd = pl.DataFrame({"day": days, "level": [f"{level:02}" for level in levels]}), levels % 2
    stump = LGBMRegressor(n_estimators=1, num_leaves=2, learning_rate=1, min_data_per_group=1, verbose=-1, n_jobs=1)
    fitted = selector_of(stump, keep=["day"], min_features=2).fit(frame, odd)
    assert fitted.search_score_ > -0.1  # no single cut of dummies or of ordered codes parts odd from even
    assert fitted.to_pipeline().fit(frame, odd).score(frame, odd) > 0.99


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(monotonic_cst=[0, 0, 1]),
        LGBMRegressor(monotone_constraints=[0, 0, 1], verbose=-1, n_jobs=1),
    ],
    ids=["tree", "lightgbm"],
)
def test_a_setting_per_column_follows_its_column_through_the_encoding(model):
    days = np.datetime64("2020-01-01") + np.arange(len(y)) % 3
    frame = pl.DataFrame({"day": days, "text": np.where(X[:, 0], "high", "low"), "falling": -X[:, 2]})
    fitted = Selector(model, "exhaustive", cv=2, size=3).fit(frame, y)
    pipeline = fitted.to_pipeline().fit(frame, y)
    low, high = (pipeline.predict(frame.with_columns(falling=value)) for value in (-1.0, 0.0))
    assert (high >= low).all()
    assert low.std() > 1


@pytest.mark.parametrize("name", ["linear", "knn"])
def test_a_named_model_that_scales_takes_a_sparse_array(name):
    assert chosen(Selector(name, "forward", cv=2, size=3).fit(sparse.csr_array(X), y)) == SIGNALS


@pytest.mark.parametrize("by_name", [True, False])
def test_each_transformer_gets_those_of_its_columns_that_are_present(selector_of, by_name):
    seen = set()

    def note(part):
        seen.update(part.columns)
        return part.astype(float)

    text, numbers = (["category"], ["half", "nullable"]) if by_name else ([0], [1, 2])
    steps = ColumnTransformer([("text", OneHotEncoder(), text), ("numbers", FunctionTransformer(note), numbers)])
    fitted = selector_of(make_pipeline(steps, DecisionTreeRegressor(max_depth=2)), size=2).fit(
        MIXED.drop(columns="string"), y
    )
    assert seen <= {"half", "nullable"}
    assert "failed" not in fitted.history_["status"]
    assert chosen(fitted) == [0, 2]


def test_a_model_with_no_importances_serves_every_search(selector_of):
    assert chosen(selector_of(KNeighborsRegressor(), size=3).fit(X[:, :4], y)) == SIGNALS


@pytest.mark.parametrize(
    "step", [StandardScaler(), OneHotEncoder(handle_unknown="ignore")], ids=["same width", "wider"]
)
def test_a_pipeline_s_own_importances_are_mapped_back(step):
    model = make_pipeline(step, RandomForestRegressor(5))
    fitted = Selector(model, Elimination(importance="model"), cv=2, size=3, random_state=0).fit(X.round(), y)
    assert chosen(fitted) == SIGNALS
