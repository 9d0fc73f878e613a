"""RFE and RFECV, against scikit-learn's."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import feature_selection as theirs
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer, make_scorer, matthews_corrcoef
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewer
from fewer import RFE, RFECV, InputError

X, LABELS = make_classification(90, 9, n_informative=4, random_state=0)
THREE = make_classification(90, 9, n_informative=4, n_classes=3, random_state=0)
NUMBERS = make_regression(90, 9, n_informative=4, noise=20, random_state=0)
FRAME = pd.DataFrame(X, columns=list("abcdefghi"))
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
SCALED = make_pipeline(StandardScaler(), LogisticRegression())


def assert_same(name, estimator, data, fit=None, engine="sklearn", **options):
    ours = getattr(fewer, name)(estimator, engine=engine, **options).fit(*data, **fit or {})
    expected = getattr(theirs, name)(estimator, **options).fit(*data, **fit or {})
    assert {key for key in vars(ours) if key.endswith("_")} == {"engine_", *(k for k in vars(expected) if k[-1] == "_")}
    assert (ours.engine_, ours.n_features_) == (engine, expected.n_features_)
    np.testing.assert_array_equal(ours.support_, expected.support_, strict=True)
    np.testing.assert_array_equal(ours.ranking_, expected.ranking_, strict=True)
    np.testing.assert_allclose(ours.predict(data[0]), expected.predict(data[0]))
    results = getattr(expected, "cv_results_", {})
    assert list(getattr(ours, "cv_results_", {})) == list(results)
    for key, values in results.items():
        np.testing.assert_allclose(ours.cv_results_[key], values, rtol=1e-7 if engine == "native" else 0, strict=True)


@pytest.mark.parametrize("step", [1, 2, 4, 20, 0.01, 0.35])
@pytest.mark.parametrize("size", [None, 1, 4, 9, 0.4, 1.0])
def test_rfe_over_steps_and_sizes(step, size):
    assert_same("RFE", TREE, (X, LABELS), step=step, n_features_to_select=size)


@pytest.mark.parametrize("engine", ["sklearn", "native"])
@pytest.mark.parametrize("step", [1, 2, 20, 0.35])
@pytest.mark.parametrize("smallest", [1, 4, 9])
def test_rfecv_over_steps_and_sizes(step, smallest, engine):
    assert_same("RFECV", Ridge(), NUMBERS, engine=engine, step=step, min_features_to_select=smallest, cv=3)


@pytest.mark.parametrize("scoring", [None, "f1", "roc_auc", "neg_log_loss", make_scorer(matthews_corrcoef)], ids=str)
def test_scorers(scoring):
    assert_same("RFECV", TREE, (X, LABELS), scoring=scoring, cv=3)


@pytest.mark.parametrize(
    ("estimator", "data", "options"),
    [
        (RandomForestClassifier(4, random_state=0), (X, LABELS), {"step": 3}),
        (LogisticRegression(), THREE, {"scoring": "average_precision"}),
        (SVC(kernel="linear"), (sparse.csr_array(X), LABELS), {}),
        (LinearRegression(), (X, np.c_[NUMBERS[1], LABELS]), {}),
        (LinearRegression(), (np.c_[X, X[:, :3]], LABELS * 1.5), {}),
        (TREE, (FRAME, pd.Series(LABELS, index=np.arange(90)[::-1])), {}),
        (TREE, (np.where(X > 1.5, np.nan, X), LABELS), {}),
        (TREE, (X.tolist(), LABELS.tolist()), {"n_jobs": 2}),
        (SCALED, (X, LABELS), {"importance_getter": "named_steps.logisticregression.coef_"}),
        (SCALED, (X, LABELS), {"importance_getter": lambda model: -model[0].mean_}),
    ],
)
def test_models_and_tables(estimator, data, options):
    assert_same("RFECV", estimator, data, cv=ShuffleSplit(2, test_size=0.4, random_state=0), **options)


def test_an_unseeded_model_draws_the_same_global_random_numbers():
    np.random.seed(0)
    ours = RFECV(DecisionTreeClassifier(max_features=2), engine="sklearn").fit(X, LABELS)
    np.random.seed(0)
    expected = theirs.RFECV(DecisionTreeClassifier(max_features=2)).fit(X, LABELS)
    np.testing.assert_equal((ours.cv_results_, ours.ranking_), (expected.cv_results_, expected.ranking_))


@pytest.mark.parametrize("engine", ["sklearn", "native"])
def test_groups_and_weights_with_routing_off_and_on(engine):
    groups, weights = {"groups": np.arange(90) % 7}, {"sample_weight": np.arange(90.0)}
    assert_same("RFE", Ridge(), NUMBERS, weights, engine)
    assert_same("RFECV", Ridge(), NUMBERS, groups, engine, cv=GroupKFold(3))
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        RFECV(Ridge()).fit(*NUMBERS, **weights)
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True)
        assert_same("RFE", model, NUMBERS, weights, engine)
        for is_weighted in (True, False):
            scorer = get_scorer("r2").set_score_request(sample_weight=is_weighted)
            assert_same("RFECV", model, NUMBERS, groups | weights, engine, cv=GroupKFold(3), scoring=scorer)


@pytest.mark.parametrize("estimator", [LinearRegression(), Ridge()])
def test_native_linear_models_on_more_columns_than_rows(estimator):
    assert_same("RFECV", estimator, make_regression(30, 40, noise=5, random_state=0), engine="native", cv=3)


@pytest.mark.parametrize("engine", ["sklearn", "native"])
def test_a_target_given_as_one_column(engine):
    assert_same("RFECV", LinearRegression(), (NUMBERS[0], NUMBERS[1][:, None]), engine=engine, cv=2)


def test_a_native_tree_with_no_ties_gives_scikit_learns_result():
    tree = DecisionTreeRegressor(min_samples_leaf=12, random_state=0)
    assert_same("RFECV", tree, make_regression(300, 4, noise=20, random_state=0), engine="native", cv=3)


def test_a_native_forest_finds_the_planted_columns_whatever_the_threads():
    X = np.random.default_rng(0).normal(size=(400, 12))
    y, forest = X[:, [2, 5, 9]].sum(axis=1) > 0, RandomForestClassifier(30, random_state=0)
    one, two = (RFECV(forest, cv=3, n_jobs=n_jobs, engine="native").fit(X, y) for n_jobs in (1, 2))
    np.testing.assert_equal(one.cv_results_, two.cv_results_)
    assert one.support_[[2, 5, 9]].all()
    assert RFE(forest, n_features_to_select=3).fit(X, y).get_support(indices=True).tolist() == [2, 5, 9]
    np.testing.assert_array_equal(one.ranking_, RFE(forest, n_features_to_select=one.n_features_).fit(X, y).ranking_)
    np.testing.assert_array_equal(
        one.predict_proba(X), clone(forest).fit(one.transform(X), y).predict_proba(one.transform(X))
    )


def test_the_global_seed_fixes_an_unseeded_native_forest():
    def scores(seed):
        np.random.seed(seed)
        return (
            RFECV(RandomForestClassifier(5), cv=2, engine="native")
            .fit(X, LABELS)
            .cv_results_["mean_test_score"]
            .tolist()
        )

    assert scores(0) == scores(0) != scores(1)


def test_a_pipeline_needs_no_importance_getter():
    expected = theirs.RFE(SCALED, importance_getter=lambda model: model[-1].coef_).fit(X, LABELS)
    np.testing.assert_array_equal(RFE(SCALED).fit(X, LABELS).ranking_, expected.ranking_)


def test_a_nan_score_never_wins():
    def scorer(model, X, y):
        return np.nan if X.shape[1] == 2 else X.shape[1]

    assert RFECV(TREE, scoring=scorer, cv=2).fit(X, LABELS).n_features_ == 9
    with pytest.raises(InputError, match="NaN at every size"):
        RFECV(TREE, scoring=lambda *_: np.nan, cv=2).fit(X, LABELS)


def test_a_size_above_the_width_warns_and_keeps_everything():
    for selector in (RFE(TREE, n_features_to_select=10), RFECV(TREE, min_features_to_select=10)):
        with pytest.warns(UserWarning, match="> n_features=9"):
            assert selector.fit(X, LABELS).support_.all()


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (RFE(TREE, n_features_to_select=0.05), "leaves none"),
        (RFE(KNeighborsClassifier()), "importance_getter"),
        (RFE(Ridge(), importance_getter="coef_", engine="native"), "importance_getter"),
        (RFE(KMeans(), engine="native"), "cannot stand in"),
        (RFE(TREE, engine="fast"), "engine must be"),
        (RFECV(TREE, step=0), "'step' parameter"),
        (RFECV(TREE, cv=iter([])), "no folds"),
    ],
)
def test_mistakes_are_named(selector, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(X, LABELS)


def test_verbose_reports_each_elimination(capsys):
    RFECV(TREE, cv=2, verbose=1).fit(X, LABELS)
    assert len(capsys.readouterr().out.splitlines()) == 3


def test_it_can_be_tuned_pickled_and_asked_for_frames():
    search = GridSearchCV(RFE(LogisticRegression()), {"estimator__fit_intercept": [True, False]}, cv=2).fit(
        FRAME, LABELS
    )
    best = pickle.loads(pickle.dumps(search.best_estimator_)).set_output(transform="pandas")
    pd.testing.assert_frame_equal(best.transform(FRAME), FRAME.loc[:, best.support_])


@pytest.mark.parametrize("name", ["RFE", "RFECV", "SequentialFeatureSelector"])
def test_the_signature_and_tags_are_scikit_learns(name):
    ours, expected = getattr(fewer, name), getattr(theirs, name)
    spelt = [
        [(p.name, p.kind, p.default) for p in inspect.signature(each).parameters.values()] for each in (ours, expected)
    ]
    assert spelt[0] == [*spelt[1], ("engine", inspect.Parameter.KEYWORD_ONLY, "auto")]
    assert get_tags(ours(SVC())) == get_tags(expected(SVC()))


@parametrize_with_checks(
    [
        RFE(LogisticRegression()),
        RFE(RandomForestRegressor(3, random_state=0)),
        RFECV(Ridge(), cv=2),
        RFECV(RandomForestClassifier(3, random_state=0), cv=2, step=0.5),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
