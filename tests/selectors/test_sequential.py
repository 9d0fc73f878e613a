"""SequentialFeatureSelector, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import feature_selection
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewer import InputError, SequentialFeatureSelector

X, Y = make_regression(60, 7, n_informative=4, noise=30, random_state=0)
CLASSES = make_classification(60, 5, random_state=0)
TREE = DecisionTreeClassifier(max_depth=2, random_state=0)
DIRECTIONS = pytest.mark.parametrize("direction", ["forward", "backward"])


def assert_same(estimator, data, engines=("sklearn",), fit=None, cv=2, **options):
    expected = feature_selection.SequentialFeatureSelector(estimator, cv=cv, **options).fit(*data, **fit or {})
    for engine in engines:
        ours = SequentialFeatureSelector(estimator, cv=cv, engine=engine, **options).fit(*data, **fit or {})
        np.testing.assert_array_equal(ours.support_, expected.support_, strict=True)
        assert (ours.engine_, ours.n_features_to_select_) == (engine, expected.n_features_to_select_)


@DIRECTIONS
@pytest.mark.parametrize("size", ["auto", 1, 6, 0.5, 1.0])
def test_sizes(direction, size):
    assert_same(Ridge(), (X, Y), ("sklearn", "native"), direction=direction, n_features_to_select=size)


@pytest.mark.parametrize(
    ("direction", "tol"), [("forward", 0.02), ("forward", 9), ("backward", -0.05), ("backward", 0)]
)
def test_tolerances(direction, tol):
    assert_same(LinearRegression(), (X, Y), ("sklearn", "native"), direction=direction, tol=tol)


@DIRECTIONS
@pytest.mark.parametrize(
    ("estimator", "data", "options"),
    [
        (TREE, CLASSES, {}),
        (TREE, CLASSES, {"scoring": lambda *_: 1.0}),
        (TREE, (sparse.csr_array(CLASSES[0]), CLASSES[1]), {"n_jobs": 2}),
        (TREE, (pd.DataFrame(CLASSES[0]).mask(CLASSES[0] > 1), CLASSES[1].astype(str)), {}),
        (make_pipeline(StandardScaler(), LogisticRegression()), CLASSES, {"scoring": "roc_auc"}),
        (KMeans(2, random_state=0), CLASSES[:1], {}),
    ],
)
def test_models_scorers_and_ties(estimator, data, options, direction):
    assert_same(estimator, data, direction=direction, **options)


def test_groups_and_weights_are_routed():
    fit = {"groups": np.arange(60) % 5, "sample_weight": np.arange(60.0) ** 3}
    with sklearn.config_context(enable_metadata_routing=True):
        model, scorer = Ridge().set_fit_request(sample_weight=True), get_scorer("r2")
        scorer.set_score_request(sample_weight=True)
        assert_same(model, (X, Y), ("sklearn", "native"), fit, GroupKFold(2), scoring=scorer, n_features_to_select=5)


@DIRECTIONS
def test_the_order_and_scores_of_the_moves_are_kept(direction):
    selector = SequentialFeatureSelector(Ridge(), direction=direction).fit(X, Y)
    mask = np.full(7, direction == "backward")
    for feature, score in zip(selector.order_, selector.scores_, strict=True):
        mask[feature] ^= True
        assert score == pytest.approx(cross_val_score(Ridge(), X[:, mask], Y).mean())
    np.testing.assert_array_equal(mask, selector.support_)


def test_backward_with_a_tolerance_may_keep_everything():
    selector = SequentialFeatureSelector(LinearRegression(), direction="backward", tol=-0.001)
    assert selector.fit(X, X.sum(axis=1)).support_.all()


def test_folds_are_drawn_once():
    class Counted(KFold):
        calls = 0

        def split(self, *arguments):
            Counted.calls += 1
            return super().split(*arguments)

    SequentialFeatureSelector(Ridge(), cv=Counted(3, shuffle=True)).fit(X, Y)
    assert Counted.calls == 1


def test_a_failed_subset_never_wins():
    class Allergic(Ridge):
        def fit(self, X, y):
            if (X == 99).any():
                raise RuntimeError("no 99s")
            return super().fit(X, y)

    with pytest.warns(FitFailedWarning, match="no 99s"):
        assert not SequentialFeatureSelector(Allergic(), cv=2).fit(np.c_[np.full(60, 99), X], Y).support_[0]
    with pytest.raises(InputError, match="no 99s"):
        SequentialFeatureSelector(Allergic(), cv=2).fit(np.full((60, 4), 99), Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"n_features_to_select": 7}, "must be <"), ({"n_features_to_select": 0.1}, "none"), ({"tol": -1}, "positive")],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        SequentialFeatureSelector(Ridge(), **options).fit(X, Y)


@parametrize_with_checks([SequentialFeatureSelector(model, cv=2) for model in (Ridge(), TREE)])
def test_estimator_checks(estimator, check):
    check(estimator)
