"""A user's booster gets what it would get alone, whatever its columns are called and whichever of them are left."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, StackingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from xgboost import XGBRegressor

import fewer
from fewer import InputError, Selector, score_subsets
from fewer.data.columns import Columns, Holds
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
        xgboost(monotone_constraints="(0,0,0,0,1)"),
        StackingRegressor([("one", lightgbm())], lightgbm(mc=[1, 0, 0, 0, 0]), passthrough=True),
        GridSearchCV(lightgbm(), {"interaction_constraints": [None, [[0], [2]]]}),
        RandomizedSearchCV(make_pipeline(xgboost()), [{"xgbregressor__monotone_constraints": ["(-1,)"]}]),
        GridSearchCV(Pipeline([("model", xgboost())]), {"model": [lightgbm(mc=[1, 0, 0, 0])]}),
        GridSearchCV(Pipeline([("model", xgboost())]), {"model": [lightgbm()], "model__mc": [[1, 0, 0, 0]]}),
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
        return X.iloc[:, list(self.given["cat_features"])].sum(axis=1)


def test_a_model_that_cannot_be_cloned_keeps_its_list_and_has_its_threads_capped():
    model = LikeCatBoost(cat_features=["d"])
    assert score_subsets(model, X, X.d * 1.0, [["b", "d"], ["b"]], scoring="r2").max(axis=1).round().tolist() == [1, -2]
    assert with_threads(model, 1).given["thread_count"] == 1


class AsStrictAsCatBoost(LikeCatBoost):
    """It predicts the mean at each level of its one category."""

    __module__ = "catboost.core"

    def fit(self, X, y):
        self.means_ = pd.Series(np.asarray(y)).groupby(self._levels(X)).mean()
        self.feature_importances_ = np.isin(range(X.shape[1]), self.given.get("cat_features", ())) * 1.0
        return self

    def predict(self, X):
        return self.means_.reindex(self._levels(X), fill_value=0).to_numpy()

    def _levels(self, X):
        table, listed = Columns(X), list(self.given.get("cat_features", ()))
        if table.holds.max() >= Holds.DATES:
            pytest.fail("A date would have crashed the process.")
        assert (np.delete(table.holds, listed) == Holds.NUMBERS).all()
        cells = np.asarray(table.take(None, np.array(listed))).ravel() if listed else np.zeros(len(X), int)
        assert all(isinstance(cell, str | int | np.integer) for cell in cells)
        return cells.astype(str)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
@pytest.mark.parametrize("levels", [["u", None, "w"], [1, None, 3]])
def test_catboost_keeps_its_categories_beside_gaps_dates_and_other_text(library, wrap, levels):
    days, sales = np.arange(60).astype("datetime64[D]").astype("datetime64[us]"), np.arange(60.0) % 3
    table = library({"day": days, "town": ["p", "q"] * 30, "shop": levels * 20})
    model = wrap(AsStrictAsCatBoost(cat_features=["shop"]))
    assert score_subsets(model, table, sales, [[0, 1, 2], [2]], cv=2, scoring="r2") == pytest.approx(1)
    pipeline = Selector(model, "filter(top=3)", cv=2).fit(table, sales).to_pipeline().fit(table, sales)
    assert pipeline.predict(library({"day": days[:2], "town": ["p", "r"], "shop": levels[::2]})).tolist() == [0, 2]


@pytest.mark.parametrize("drop_in", [fewer.RFE, fewer.SequentialFeatureSelector])
def test_catboost_is_never_given_a_date(drop_in):
    table = pl.DataFrame({"day": np.arange(240).astype("datetime64[D]"), "b": X.b.to_numpy()})
    assert np.isfinite(scores(AsStrictAsCatBoost(), table, ["day", "b"])).all()
    with pytest.raises(InputError, match="takes no dates"):
        drop_in(AsStrictAsCatBoost()).fit(table, y)


@pytest.mark.filterwarnings("ignore:categorical_feature", "ignore:.*in param dict is overridden")
@pytest.mark.parametrize(
    ("make", "name", "by_name", "by_position"),
    [
        (xgboost, "monotone_constraints", {"b": -1}, (0, -1, 0, 0)),
        (xgboost, "interaction_constraints", [["a", "b"], ["c", "d"]], "[[0, 1], [2, 3]]"),
        (lightgbm, "cat_feature", "name:d", [3]),
        (histograms, "monotonic_cst", {"b": -1}, [0, -1, 0, 0]),
    ],
)
def test_a_drop_in_follows_settings_by_name(make, name, by_name, by_position):
    models = [make(**{name: value}) for value in (by_name, by_position)]
    named, placed = (fewer.SequentialFeatureSelector(model, cv=2).fit(X, y) for model in models)
    assert named.scores_ == pytest.approx(placed.scores_)
    if make is not histograms:
        named, placed = (fewer.RFECV(model, cv=2).fit(X, y) for model in models)
        assert named.predict(X) == pytest.approx(placed.predict(X))


def test_a_drop_in_keeps_the_frame_for_a_model_that_needs_it():
    model = AsStrictAsCatBoost(cat_features=["d"])
    assert fewer.RFE(model, n_features_to_select=2).fit(X, X.d * 2.0).predict(X) == pytest.approx(X.d * 2.0)
    reordered = make_pipeline(FunctionTransformer(lambda X: X.iloc[:, ::-1]), histograms(monotonic_cst={"b": -1}))
    assert fewer.SequentialFeatureSelector(reordered, cv=2, n_features_to_select=1).fit(X, X.b).scores_[0] < 0.1


def test_the_drop_ins_take_the_same_metrics():
    ours, theirs = (
        fewer.SequentialFeatureSelector(lightgbm(), scoring=name, cv=2).fit(X, y)
        for name in ("mae", "neg_mean_absolute_error")
    )
    assert ours.scores_ == pytest.approx(theirs.scores_)
    with pytest.raises(InputError, match="no metric 'maee'"):
        fewer.SequentialFeatureSelector(lightgbm(), scoring="maee").fit(X, y)


def test_a_short_list_of_constraints_leaves_the_last_columns_free():
    alone = cross_val_score(xgboost(monotone_constraints="(-1,0)"), X[["b", "d"]], y, cv=2)
    assert scores(xgboost(monotone_constraints="(0,-1)"), X, ["b", "d"]) == pytest.approx(alone)


def test_the_settings_of_a_stacks_last_model_are_about_predictions():
    stack = StackingRegressor([("one", Ridge()), ("other", lightgbm())], lightgbm(mc=[1, -1]), cv=2)
    assert scores(stack, X, ["b", "c", "d"]) == pytest.approx(cross_val_score(stack, X[["b", "c", "d"]], y, cv=2))


def test_a_grid_that_lists_no_columns_is_taken():
    steps = Pipeline([("fs", StandardScaler()), ("model", histograms(monotonic_cst=[1, -1, 0, 0]))])
    grid = {"fs": ["passthrough", StandardScaler()], "model__interaction_cst": [None, "pairwise"]}
    found = scores(GridSearchCV(steps, grid, cv=2), X, ["b", "c"])
    alone = GridSearchCV(steps.set_params(model__monotonic_cst=[-1, 0]), grid, cv=2)
    assert found == pytest.approx(cross_val_score(alone, X[["b", "c"]], y, cv=2))
