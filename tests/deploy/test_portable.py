"""The deployed pipeline against its slow twin, the selector's own."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from fewer import InputError
from fewer.deploy import scoring
from fewer.deploy.blueprint import blueprint_of, built
from fewer.deploy.portable import Deployable
from fewer.deploy.saving import as_bytes, from_bytes
from fewer.selection.pipeline import pipeline_for
from fewer.selection.posing import pose

MODELS = [
    "forest(n_estimators=4)",
    "tree",
    "linear",
    "boosting(max_iter=4)",
    "lightgbm(n_estimators=4)",
    "xgboost(n_estimators=4)",
    "knn",
]


def mixed(seed, rows=240):
    """Every kind of column, with gaps. The seed also decides which rare levels there are."""
    rng = np.random.default_rng(seed)
    X = pl.DataFrame(
        {
            "size [m]": rng.normal(size=rows),
            "gappy": rng.normal(size=rows),
            "colour": rng.choice(["red", "None", "nan", f"only in {seed}"], rows),
            "town": [f"town {number}" for number in rng.integers(seed, 40 + seed, rows)],
            "flag": rng.random(rows) > 0.5,
            "count": rng.integers(0, 5, rows),
            "day": [date(2020, 1, 1) + timedelta(int(days)) for days in rng.integers(0, 900, rows)],
        }
    )
    X = X.with_columns(
        X[name].clone().scatter(rng.choice(rows, 25), None) for name in ("gappy", "colour", "flag", "day")
    )
    marks = 2 * pl.col("colour").is_null() + pl.col("town").str.ends_with("1")
    signal = X.select(pl.col("size [m]") + marks + pl.col("day").dt.month().fill_null(9) / 6).to_series()
    return X, signal.to_numpy() + 0.3 * rng.normal(size=rows)


def training_for(model, X, y, weights=None):
    problem = pose(model, X, y, sample_weight=weights)
    pipeline = pipeline_for(problem, frozenset(range(X.width)), is_ours=isinstance(model, str))
    return Deployable(pipeline, X, problem.target, weights)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_predicts_as_the_rebuilt_pipeline_does(name, classes):
    (X, y), (later, _) = mixed(0), mixed(3)
    y = np.array(list("cab"))[np.digitize(y, [1.2, 2.2][: classes - 1])] if classes else y
    training = training_for(name, X, y)
    twin = built(json.loads(json.dumps(blueprint_of(training.pipeline), allow_nan=False))).fit(X, y)
    model = from_bytes(as_bytes(training.model, "stamp"), "it", "stamp", {})
    method = "predict_proba" if classes else "predict"
    for frame in (later, later.to_pandas()):
        np.testing.assert_allclose(getattr(model, method)(frame), getattr(twin, method)(later), atol=1e-6)
    told = scoring.scored(model, later)["prediction"].to_list()
    assert told == (twin.predict(later).tolist() if classes else pytest.approx(twin.predict(later), abs=1e-6))


def test_weights_reach_the_model():
    X, y = mixed(0)
    weights = np.where(y > 2, 9.0, 1.0)
    training = training_for("linear", X, y, weights)
    twin = training.pipeline.fit(X, y, model__ridge__sample_weight=weights)
    np.testing.assert_allclose(training.model.predict(X), twin.predict(X))


def test_a_gap_that_only_later_rows_have_is_filled():
    X, y = mixed(0)
    X = X.select("size [m]", "count")
    assert np.isfinite(training_for(Ridge(), X, y).model.predict(X.clear(2))).all()


@pytest.mark.parametrize("name", ["boosting(max_iter=9)", "xgboost(n_estimators=9)"])
def test_a_model_fitted_on_a_category_type_takes_the_text_of_a_later_file(name):
    X = pl.DataFrame({"colour": ["red", "green", "blue"] * 40})
    y = np.tile([1.5, 9.5, 4.5], 40)
    told = training_for(name, X.cast(pl.Categorical), y).model.predict(X[1:3])
    assert told[0] > told[1] + 2


def test_a_pipeline_that_names_columns_gets_its_frame():
    X, y = mixed(0)
    X = X.select("colour", "count").drop_nulls()
    own = make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough"), Ridge())
    training = training_for(own, X, y[: len(X)])
    model = from_bytes(as_bytes(training.model, ""), "it", "", {})
    np.testing.assert_allclose(scoring.scored(model, X)["prediction"], own.fit(X, y[: len(X)]).predict(X))
    assert blueprint_of(training.pipeline) is None


def test_rows_are_scored_alike_in_any_batches(monkeypatch):
    X, y = mixed(0)
    model = training_for("tree", X, y > 1.5).model
    whole = scoring.scored(model, X)
    monkeypatch.setattr(scoring, "ROWS_AT_ONCE", 100)
    assert scoring.scored(model, X).equals(whole)
    assert whole.columns == ["prediction", "probability_False", "probability_True"]


def test_only_listed_classes_are_rebuilt_or_loaded():
    with pytest.raises(InputError, match="cannot be rebuilt"):
        built({"class": "Fraction", "parameters": {}})
    model = make_pipeline(Ridge())
    model.extra = timedelta(1).__class__
    with pytest.raises(InputError, match=r"does not load \('datetime.timedelta'\)"):
        from_bytes(as_bytes(model, ""), "it", "", {})
