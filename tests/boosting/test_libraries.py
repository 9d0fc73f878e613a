"""The stand-in against each real library, on tables without ties."""

from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from xgboost import XGBClassifier, XGBRegressor

from fewer import InputError
from fewer.data.split import Fold
from fewer.data.target import Target
from fewer.models.backend import Donors
from fewer.models.fitter import Fitter
from fewer.selection.posing import pose

pytestmark = pytest.mark.filterwarnings("ignore:.*(eval_set|categorical_feature).*")

MODELS = {
    "lightgbm": (LGBMRegressor, LGBMClassifier, {"num_leaves": 8, "verbose": -1, "n_jobs": 1}),
    "xgboost": (XGBRegressor, XGBClassifier, {"max_depth": 3, "enable_categorical": True, "n_jobs": 1}),
    "histogram": (HistGradientBoostingRegressor, HistGradientBoostingClassifier, {"max_leaf_nodes": 8}),
    "classic": (GradientBoostingRegressor, GradientBoostingClassifier, {"min_samples_leaf": 15}),
}


def model_of(library, n_classes=0, rounds=1, **parameters):
    regressor, classifier, usual = MODELS[library]
    usual = usual | {"max_iter" if library == "histogram" else "n_estimators": rounds, "random_state": 0}
    return (classifier if n_classes else regressor)(**usual | parameters)


def table(n_classes, n_rows=1500, distinct=40, gaps=False, categories=False, seed=0):
    """Numbers that every library gives a bin each, unless `distinct` is large."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame((rng.integers(distinct, size=(n_rows, 4)) - distinct // 3) / distinct * 4, columns=list("abcd"))
    signal = X["a"] + np.sin(2 * X["b"]) + X["c"] * (X["d"] > 1) + rng.normal(size=n_rows)
    for name, levels in {"few": 3, "many": 14}.items() if categories else ():
        codes = rng.integers(levels, size=n_rows)
        X[name], signal = (
            pd.Categorical(np.char.add("level ", codes.astype(str))),
            signal + rng.normal(size=levels)[codes],
        )
    for name in X.columns[1::2] if gaps else ():
        is_gap = rng.random(n_rows) < 0.15
        X[name], signal = X[name].mask(is_gap), signal + is_gap
    if gaps:
        X.loc[n_rows - 20 :, "a"] = np.nan  # in held-out rows alone
    return X, np.array(pd.qcut(signal, np.linspace(0, 1, n_classes + 1) ** 1.3, labels=False) if n_classes else signal)


def followed(model, X, y, measure=None, **options):
    """The model on the last fifth of the rows, and its predictions: natively, and then by the library."""
    fold = Fold(*np.split(np.arange(len(y)), [len(y) * 4 // 5]))
    getter = options.pop("importance_getter", None)
    problem = replace(pose(model, X, y, **options), importance_getter=getter)
    for engine in ("native", "sklearn"):
        own = Fitter(problem, engine).backend.prepare(fold).follow(False)
        yield (
            own,
            own.fit(np.arange(len(problem.units)), measure).of("probabilities" if is_classifier(model) else "values"),
        )


def assert_same(model, X, y, **options):
    (_, ours), (_, theirs) = followed(model, X, y, **options)
    assert np.ptp(theirs, axis=1).max() > 1e-3
    # Exact trees cut midway between two values, and the stand-in midway between their bins.
    assert np.mean(abs(ours - theirs) > 2e-5) <= (0.005 if isinstance(model, MODELS["classic"][:2]) else 0)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("extras", ["", "gaps", "categories", "gaps categories"])
@pytest.mark.parametrize("library", MODELS)
def test_the_first_tree_is_the_librarys_own(library, extras, n_classes, is_weighted):
    X, y = table(n_classes, **dict.fromkeys(extras.split(), True))
    weights = np.random.default_rng(1).uniform(0.3, 2, len(y)) if is_weighted else None
    assert_same(model_of(library, n_classes), X, y, sample_weight=weights)


@pytest.mark.parametrize("bins", [12, 255])
@pytest.mark.parametrize(("library", "name"), [("lightgbm", "max_bin"), ("histogram", "max_bins")])
def test_the_bins_are_the_librarys_own(library, name, bins):
    X, y = table(0, distinct=5000, gaps=True)
    X["c"], X["d"] = X["c"].clip(0, 2), -X["d"].abs()
    assert_same(model_of(library, rounds=5, **{name: bins}), X, y)


@pytest.mark.parametrize(
    ("library", "n_classes", "parameters"),
    [
        ("lightgbm", 0, {"reg_alpha": 20, "reg_lambda": 30, "learning_rate": 0.3, "max_depth": 2}),
        ("lightgbm", 0, {"lambda_l1": 9, "reg_alpha": 1, "eta": 0.4, "num_boost_round": 3, "min_data": 150}),
        ("lightgbm", 0, {"min_split_gain": 90, "min_child_weight": 70, "max_leaves": 3, "subsample": 0.5}),
        ("lightgbm", 0, {"monotone_constraints": [1, -1, 0, 1, 0, 0], "metric": "mae"}),
        ("lightgbm", 0, {"cat_l2": 1, "cat_smooth": 60, "min_data_per_group": 20, "max_cat_threshold": 3}),
        ("lightgbm", 0, {"max_cat_to_onehot": 20, "min_data_in_bin": 50}),
        ("lightgbm", 2, {"scale_pos_weight": 3.3}),
        ("lightgbm", 2, {"is_unbalance": True, "objective": "binary"}),
        ("lightgbm", 3, {"class_weight": {0: 2.2, 1: 1, 2: 0.7}}),
        ("xgboost", 0, {"reg_alpha": 20, "reg_lambda": 30, "eta": 0.1, "gamma": 25, "min_child_weight": 60}),
        ("xgboost", 0, {"max_depth": 0, "max_leaves": 6, "grow_policy": "lossguide", "base_score": 2.0}),
        ("xgboost", 0, {"max_leaves": 6, "max_cat_to_onehot": 20}),
        ("xgboost", 0, {"monotone_constraints": {"a": 1, "b": -1}, "max_cat_threshold": 3}),
        ("xgboost", 2, {"scale_pos_weight": 3.3, "eval_metric": "auc"}),
        ("xgboost", 2, {"base_score": 0.3}),
        ("histogram", 0, {"l2_regularization": 30, "min_samples_leaf": 90, "max_depth": 3, "max_leaf_nodes": None}),
        ("histogram", 0, {"monotonic_cst": {"a": 1, "b": -1}}),
        ("histogram", 2, {"class_weight": "balanced", "min_samples_leaf": 100}),
        ("classic", 0, {"max_leaf_nodes": 5, "max_depth": None, "min_samples_split": 0.3}),
        ("classic", 0, {"min_impurity_decrease": 0.05, "min_weight_fraction_leaf": 0.1, "learning_rate": 0.5}),
    ],
    ids=str,
)
def test_parameters_mean_what_they_mean_to_the_library(library, n_classes, parameters):
    X, y = table(n_classes, categories=True, seed=2)
    y = np.where(X["c"] > 1.5, 0, y) if n_classes else y  # so that the classes are unequal
    assert_same(model_of(library, n_classes, rounds=4, **parameters), X, y)


def test_rows_are_counted_exactly_past_the_bits_that_hold_the_count():
    X, y = table(2, n_rows=12_000, distinct=200)
    y[X["d"] == X["d"].max()] = 1  # a tempting leaf, with too few rows
    assert_same(model_of("histogram", 2, rounds=2, min_samples_leaf=70, early_stopping=False), X, y)


@pytest.mark.parametrize(
    ("library", "parameters"),
    [
        ("lightgbm", {"categorical_column": [2]}),
        ("lightgbm", {"categorical_feature": [2]}),
        ("xgboost", {"feature_types": list("qqcq")}),
        ("histogram", {"categorical_features": [2]}),
    ],
)
@pytest.mark.parametrize("kind", [np.array, pd.DataFrame])
def test_numbers_may_be_named_as_categories(library, parameters, kind):
    X, y = table(0)
    X["c"] = np.digitize(y, [-1, 0, 1, 2, 3]) * 5 % 7
    assert_same(model_of(library, rounds=3, **parameters), kind(X), y)


@pytest.mark.parametrize("kind", ["text", "ordered", "polars", "dates"])
@pytest.mark.parametrize("library", MODELS)
def test_columns_reach_it_as_they_reach_the_library(library, kind):
    X, y = table(0, gaps=True, categories=True)
    if kind == "ordered":
        X["many"] = X["many"].cat.reorder_categories(X["many"].cat.categories[::-1], ordered=True)
    elif kind == "dates":
        X["c"] = (X["c"] * 100 + 18_000).to_numpy(int).astype("datetime64[D]")
    X = X.astype({"many": object}) if kind == "text" else pl.from_pandas(X) if kind == "polars" else X
    assert_same(model_of(library, rounds=2), X, y)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("library", [*MODELS, "callback", "auc", "given rows"])
def test_it_stops_early_in_the_librarys_round(library, n_classes):
    (X, y), given = table(n_classes, 800, gaps=True), table(n_classes, 300, gaps=True, seed=5)
    parameters, fit_params = {
        "lightgbm": ({"early_stopping_round": 3}, {"eval_set": [given]}),
        "callback": ({}, {"eval_set": [given], "callbacks": [lightgbm.early_stopping(2, verbose=False)]}),
        "auc": ({"early_stopping_round": 3, "metric": "auc" if n_classes == 2 else None}, {"eval_set": [given]}),
        "xgboost": (
            {"early_stopping_rounds": 3, "min_child_weight": 8},
            {"eval_set": [(X, y), given], "verbose": False},
        ),
        "histogram": ({"early_stopping": True, "n_iter_no_change": 3, "tol": 1e-3}, {}),
        "given rows": ({"early_stopping": True, "n_iter_no_change": 3}, {"X_val": given[0], "y_val": given[1]}),
        "classic": ({"n_iter_no_change": 3, "tol": 1e-2, "max_depth": 1}, {}),
    }[library]
    name = {"callback": "lightgbm", "auc": "lightgbm", "given rows": "histogram"}.get(library, library)
    model = model_of(name, n_classes, rounds=200, learning_rate=0.5, **parameters)
    (own, ours), (_, theirs) = followed(model, X, y, fit_params=fit_params)
    assert own.booster.grown < 100
    assert np.median(abs(ours - theirs)) < 1e-4


@pytest.mark.parametrize(
    ("library", "kind"),
    [
        ("lightgbm", "split"),
        ("lightgbm", "gain"),
        ("classic", None),
        *(("xgboost", kind) for kind in (None, "weight", "total_gain")),
    ],
)
def test_importances_are_the_librarys_own(library, kind):
    model = model_of(library, rounds=6, **{"importance_type": kind} if kind else {})
    for getter in (None, lambda fitted: fitted.feature_importances_):
        (ours, _), (theirs, _) = followed(model, *table(0, categories=True), "model", importance_getter=getter)
        assert ours.importances() == pytest.approx(theirs.importances(), rel=1e-3)


@pytest.mark.parametrize("library", MODELS)
def test_gains_are_the_librarys_own(library):
    (ours, _), (theirs, _) = followed(model_of(library, rounds=6), *table(0, categories=True), "gain")
    assert ours.importances() == pytest.approx(theirs.importances(), rel=1e-3)


@pytest.mark.parametrize("from_training", [False, True])
@pytest.mark.parametrize("library", MODELS)
def test_shuffled_predictions_are_the_librarys_own(library, from_training):
    donors = Donors(from_training, np.random.default_rng(0).permutation(300))
    ours, theirs = (
        {
            at: each
            for places, found in own.shuffled(donors)
            for at, each in zip(places, found.of("values"), strict=True)
        }
        for own, _ in followed(model_of(library, rounds=4), *table(0, categories=True), feature_groups=[["a", "d"]])
    )
    assert len(ours) > 2
    for position, predictions in ours.items():
        assert np.mean(abs(predictions - theirs[position]) < 1e-4) > 0.98


def test_values_that_the_library_cannot_tell_apart_or_hold_are_of_no_use_here_either():
    X, y = table(0)
    assert_same(model_of("classic"), X.assign(a=X["a"] * 1e-7), y)
    with pytest.raises(ValueError, match="cannot hold"):
        next(followed(model_of("xgboost"), X.assign(a=X["a"] * 1e60), y))


def test_a_class_that_the_training_rows_lack_gets_no_chance():
    X, y = table(4)
    y[:1200][y[:1200] == 1] = 0
    assert_same(model_of("lightgbm", 4), X, y)


class Subclass(LGBMRegressor):
    pass


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (LGBMRegressor(boosting_type="dart"), "boosting_type='dart'"),
        (LGBMRegressor(objective="huber"), "objective='huber'"),
        (LGBMRegressor(application="poisson"), "application='poisson'"),
        (LGBMRegressor(extra_tree=True), "extra_tree=True"),
        (LGBMRegressor(a_new_option=3), "a_new_option=3"),
        (LGBMRegressor(num_leaves=1), "num_leaves=1"),
        (LGBMRegressor(n_estimators="9"), "n_estimators='9'"),
        (LGBMRegressor(early_stopping_rounds=5), "stops early"),
        (LGBMRegressor(interaction_constraints=[[0, 1]]), "interaction_constraints"),
        (LGBMRegressor(categorical_column=[0]), "not whole numbers"),
        (LGBMClassifier(is_unbalance=True, scale_pos_weight=2), "both"),
        (LGBMClassifier(class_weight={0: 1e-9, 1: 1}), "too unequal"),
        (Subclass(), "boosters' own"),
        (XGBRegressor(tree_method="exact"), "tree_method='exact'"),
        (XGBRegressor(missing=0.0), "missing=0.0"),
        (XGBRegressor(max_delta_step=1), "max_delta_step=1"),
        (XGBRegressor(importance_type="cover"), "importance_type='cover'"),
        (XGBRegressor(eta=0.1, learning_rate=0.2), "both learning_rate and eta"),
        (HistGradientBoostingRegressor(loss="poisson"), "loss='poisson'"),
        (HistGradientBoostingRegressor(early_stopping=True, scoring=None), "stops early"),
        (HistGradientBoostingRegressor(max_bins=999), "max_bins"),
        (GradientBoostingRegressor(init="zero"), "init='zero'"),
        (GradientBoostingRegressor(ccp_alpha=0.1), "ccp_alpha=0.1"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_anything_else_goes_to_the_library_and_says_why(model, reason):
    problem = pose(model, *table(2 * is_classifier(model), 100))
    assert Fitter(problem).engine == "sklearn"
    with pytest.raises(InputError, match=reason):
        Fitter(problem, "native")


def test_tables_that_a_library_reads_its_own_way_go_to_it():
    (X, y), model = table(0, 100), model_of("lightgbm")
    cases = {
        "sparse": pose(model, sparse.csr_array(X), y),
        "infinite": pose(model, X.replace(X["a"][0], np.inf), y),
        "too far": replace(pose(model, X, y), target=Target.of(np.r_[1e11, y[1:]], "regression")),
        "init_score": pose(model, X, y, fit_params={"init_score": y}),
    }
    for reason, problem in cases.items():
        with pytest.raises(InputError, match=reason):
            Fitter(problem, "native")


@pytest.mark.parametrize(
    ("library", "parameters"),
    [
        ("lightgbm", {"subsample": 0.3, "subsample_freq": 2, "colsample_bytree": 0.4}),
        ("lightgbm", {"feature_fraction_bynode": 0.2}),
        ("xgboost", {"subsample": 0.3, "colsample_bytree": 0.8, "colsample_bylevel": 0.7, "colsample_bynode": 0.6}),
        ("histogram", {"max_features": 0.2}),
        ("classic", {"subsample": 0.3, "max_features": 1}),
    ],
    ids=str,
)
def test_sampling_costs_what_it_costs_the_library(library, parameters):
    (X, y), model = table(0), model_of(library, rounds=6, **parameters)

    def errors(model):
        return [np.mean((predictions - y[1200:]) ** 2) for _, predictions in followed(model, X, y)]

    ours, theirs = np.transpose([errors(clone(model).set_params(random_state=seed)) for seed in range(12)])
    margin = 3 * np.sqrt((ours.var() + theirs.var()) / 12)
    assert abs(ours.mean() - theirs.mean()) < margin < ours.mean() - errors(model_of(library, rounds=6))[0]
