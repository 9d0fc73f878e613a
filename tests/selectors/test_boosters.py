"""A user's booster gets what it would get alone, whatever its columns are called and whichever of them are left."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import fewer
from fewer import InputError, Selector, score_subsets
from fewer.models.plain.thread_limits import with_threads

rng = np.random.default_rng(2)
X = pd.DataFrame(
    {"a": rng.normal(size=240), "b": rng.normal(size=240), "c": rng.normal(size=240), "d": rng.integers(6, size=240)}
)
y = X.b * X.c + np.sin(3 * X.b) + X.d % 2 + rng.normal(size=240) / 9


def lightgbm(**settings):
    return LGBMRegressor(n_estimators=8, min_child_samples=5, min_data_per_group=5, verbose=-1, n_jobs=1, **settings)


def xgboost(**settings):
    return XGBRegressor(n_estimators=8, n_jobs=1, random_state=0, **settings)


def histograms(**settings):
    return HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=5, **settings)


def scores(model, table, subset):
    return score_subsets(model, table, y, [subset], cv=2, scoring="r2", engine="sklearn", random_state=0)[0]


@pytest.mark.filterwarnings("ignore:categorical_feature", "ignore:.*in param dict is overridden")
@pytest.mark.parametrize(
    ("make", "name", "for_all", "for_the_rest"),
    [
        (lightgbm, "monotone_constraints", [1, -1, 0, 0], [-1, 0, 0]),
        (lightgbm, "mc", "1,-1,0,0", [-1, 0, 0]),
        (lightgbm, "feature_contri", [1, 0.1, 1, 1], [0.1, 1, 1]),
        (lightgbm, "max_bin_by_feature", [99, 3, 99, 99], [3, 99, 99]),
        (lightgbm, "interaction_constraints", [[0, 1], [2, 3]], [[0], [1, 2]]),
        (lightgbm, "interaction_constraints", "[0,1],[2,3]", [[0], [1, 2]]),
        (lightgbm, "categorical_column", [3], [2]),
        (lightgbm, "cat_feature", "name:d", [2]),
        (xgboost, "monotone_constraints", "(1,-1,0,0)", (-1, 0, 0)),
        (xgboost, "monotone_constraints", {"a": 1, "b": -1}, (-1, 0, 0)),
        (xgboost, "interaction_constraints", [["a", "b"], ["c", "d"]], "[[0], [1, 2]]"),
        (xgboost, "interaction_constraints", "[[0]]", "[[0], [1], [2]]"),
        (histograms, "monotonic_cst", {"a": 1, "b": -1}, [-1, 0, 0]),
        (histograms, "interaction_cst", [{0, 1}, {2, 3}], [[0], [1, 2]]),
        (histograms, "categorical_features", ["d"], [2]),
        (histograms, "categorical_features", [False, False, False, True], [2]),
    ],
)
def test_a_setting_follows_its_columns(make, name, for_all, for_the_rest):
    alone = cross_val_score(make(**{name: for_the_rest}), X[["b", "c", "d"]], y, cv=2)
    assert scores(make(**{name: for_all}), X, ["b", "c", "d"]) == pytest.approx(alone)


@pytest.mark.parametrize("wrap", [lambda model: make_pipeline(StandardScaler(), model), TransformedTargetRegressor])
def test_it_follows_them_inside_another_estimator(wrap):
    alone = cross_val_score(wrap(histograms(monotonic_cst=[-1, 0])), X[["b", "c"]], y, cv=2)
    assert scores(wrap(histograms(monotonic_cst=[1, -1, 0, 0])), X, ["b", "c"]) == pytest.approx(alone)


@pytest.mark.parametrize(
    "model",
    [
        lightgbm(interaction_constraints=[[1, 9]]),
        lightgbm(monotone_constraints=[1, 0]),
        lightgbm(forcedsplits_filename="splits.json"),
        xgboost(monotone_constraints={"e": 1}),
        make_pipeline(PCA(), lightgbm(interaction_constraints=[[0, 3]])),
    ],
)
def test_one_that_cannot_follow_is_refused_before_any_fit(model, monkeypatch):
    for kind in (LGBMRegressor, XGBRegressor):
        monkeypatch.setattr(kind, "fit", lambda *_, **__: pytest.fail("The model was fitted."))
    for selector in (Selector(model), fewer.RFE(model)):
        with pytest.raises(InputError, match="cannot follow its columns"):
            selector.fit(X, y)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("make", [lightgbm, xgboost, lambda: make_pipeline(lightgbm())])
@pytest.mark.parametrize("names", [["m[1]", 'say "b"', "c<1, or {2}", "d:e"], ["a b", "a_b", "c", "d"]])
def test_a_columns_name_changes_nothing(library, make, names):
    odd = library(dict(zip(names, X.to_numpy().T, strict=True)))
    assert scores(make(), odd, names) == pytest.approx(cross_val_score(make(), X, y, cv=2))
    pipeline = Selector(make(), "filter(top=4)", cv=2).fit(odd, y).to_pipeline()
    assert pipeline.fit(odd, y).predict(odd) == pytest.approx(make().fit(X, y).predict(X))


@pytest.mark.parametrize("make", [lightgbm, xgboost])
def test_a_drop_in_takes_such_names_too(make):
    odd = X.rename(columns={"b": "b[0], raw"})
    fitted = fewer.RFE(make(), n_features_to_select=3).fit(odd, y)
    assert fitted.predict(odd) == pytest.approx(fewer.RFE(make(), n_features_to_select=3).fit(X, y).predict(X))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("model", ["lightgbm", "xgboost", "boosting"])
def test_no_level_of_a_large_category_is_lost(library, model):
    shop = np.arange(12_000) % 400
    table, sales = library({"shop": shop.astype(str)}), np.cos(shop)
    assert score_subsets(model, table, sales, [["shop"]], cv=2, scoring="r2", engine="sklearn").min() > 0.9


def test_the_boosters_version_is_recorded():
    report = fewer.select(X.assign(y=y), "y", model=lightgbm(), search="filter", folds=2)
    assert "lightgbm" in report.findings.provenance.versions


class LikeCatBoost(RegressorMixin, BaseEstimator):
    """It copies its list, and shows only the parameters that were given."""

    __module__ = "catboost.core"

    def __init__(self, **given):
        self.given = {name: list(value) if name == "cat_features" else value for name, value in given.items()}

    def get_params(self, deep=True):
        return dict(self.given)

    def set_params(self, **changes):
        self.given |= changes
        return self

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X.iloc[:, self.given["cat_features"]].sum(axis=1)


def test_a_model_that_cannot_be_cloned_keeps_its_list_and_has_its_threads_capped():
    model = LikeCatBoost(cat_features=["d"])
    assert score_subsets(model, X, X.d * 1.0, [["b", "d"], ["b"]], scoring="r2").max(axis=1).round().tolist() == [1, -2]
    assert with_threads(model, 1).given["thread_count"] == 1
