"""Boosters through the public names."""

from unittest.mock import patch

import numpy as np
import pytest
from sklearn import feature_selection

import fewer
from fewer.data.split import Fold
from fewer.models.boosting import backend
from fewer.models.boosting.learner import BoostingLearner
from fewer.models.fitter import Fitter
from fewer.selection import planner
from fewer.selection.posing import pose
from tests.boosting.test_libraries import MODELS, model_of, table


def with_noise(n_classes, n_rows=500, **options):
    X, y = table(n_classes, n_rows, **options)
    noise = np.random.default_rng(9).integers(30, size=(6, n_rows))
    return X.assign(**{f"noise {at}": values for at, values in enumerate(noise)}), y


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "classic"])
def test_rfecv_ranks_as_it_does_with_the_library(library):
    (X, y), model = (
        with_noise(0),
        model_of(library, rounds=8, **{"min_child_weight": 15} if library == "xgboost" else {}),
    )
    ours, theirs = (kind(model, cv=2).fit(X, y) for kind in (fewer.RFECV, feature_selection.RFECV))
    assert ours.engine_ == "native" and type(ours.estimator_) is type(model)
    assert ours.ranking_.tolist() == theirs.ranking_.tolist()
    assert ours.cv_results_["mean_test_score"] == pytest.approx(theirs.cv_results_["mean_test_score"], abs=2e-3)


def test_rfe_refuses_histogram_boosting_as_scikit_learn_does():
    with pytest.raises(fewer.InputError, match="feature_importances_"):
        fewer.RFE(model_of("histogram")).fit(*table(0, 100))


def test_going_backwards_keeps_trees_and_scores_as_the_library_does():
    (X, y), model = with_noise(0), model_of("lightgbm", rounds=5)
    ours, theirs = (
        fewer.SequentialFeatureSelector(model, n_features_to_select=8, direction="backward", cv=2, engine=engine).fit(
            X, y
        )
        for engine in ("native", "sklearn")
    )
    assert ours.scores_ == pytest.approx(theirs.scores_, abs=1e-5)


@pytest.mark.parametrize("library", MODELS)
def test_the_default_search_draws_a_whole_curve_without_the_library(library):
    (X, y), model = with_noise(2, gaps=True), model_of(library, 2, rounds=15)
    fitted = fewer.Selector(model, random_state=0).fit(X, np.array(["no", "yes"])[y])
    assert fitted.engine_ == "native" and "forest" not in fitted.search_
    assert len(fitted.front_) >= 8
    assert {"a", "b"} <= set(fitted.get_feature_names_out()) and fitted.support_[4:].sum() <= 3


def test_on_a_large_table_a_forest_only_screens(monkeypatch):
    monkeypatch.setattr(planner, "BOOSTER_SECONDS", 0)
    monkeypatch.setattr(planner, "SAMPLE_ROWS", (200,))
    fitted = fewer.Selector(model_of("lightgbm", rounds=15), random_state=0).fit(*with_noise(0))
    assert fitted.search_.endswith("then by the model on all rows")
    assert set(fitted.front_) >= {1, 2, 3, 4, 5}


@pytest.mark.parametrize(
    ("library", "importance"),
    [("lightgbm", "model"), ("xgboost", "gain"), ("histogram", "model"), ("classic", "permutation")],
)
def test_boruta_goes_by_the_boosters_own_importances(library, importance):
    X, y = with_noise(0, categories=True)
    search = fewer.search.Boruta(12, importance=importance)
    fitted = fewer.Selector(model_of(library, rounds=12), search, engine="native", cv=2, random_state=0).fit(X, y)
    assert not any("forest" in note for note in fitted.notes_)
    assert "a" in (kept := fitted.get_feature_names_out()) and sum("noise" in name for name in kept) <= 1


def test_select_reports_the_librarys_own_held_out_scores():
    (X, y), model = with_noise(0), model_of("lightgbm", rounds=10)
    honest, predictions = fewer.select(X.assign(y=y), "y", model=model, random_state=0), BoostingLearner.predictions
    with patch.object(BoostingLearner, "predictions", lambda self, scores: predictions(self, scores + 100)):
        misled = fewer.select(X.assign(y=y), "y", model=model, random_state=0)
    assert honest.findings.engine == "native"
    assert misled.scores["all"] == honest.scores["all"]


def test_folds_that_cannot_keep_their_bins_give_the_same_answers(monkeypatch):
    problem = pose(model_of("xgboost", rounds=6), *with_noise(0, gaps=True, categories=True), cv=2)

    def answers():
        fitter, everything = Fitter(problem, "native"), frozenset(range(12))
        steps = [fitter.step(np.arange(size), 0, kind) for kind in ("model", "permutation") for size in (12, 9, 3)]
        scores = fitter.score([everything - {unit} for unit in everything], [0, 1], everything).values
        return np.concatenate([scores.ravel(), *(np.r_[step.score, step.importances] for step in steps)])

    kept = answers()
    monkeypatch.setattr(backend, "_KEPT_BINS_BYTES", 0)
    monkeypatch.setattr(backend, "_KEPT_BYTES_PER_CELL", 0)
    assert np.array_equal(answers(), kept)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_model_that_diverges_never_looks_good():
    X, y = table(0, 200)
    scores = fewer.score_subsets(model_of("lightgbm", rounds=200, learning_rate=50), X.assign(d=0), y, [["a"], ["d"]])
    assert not (scores[0] > -1e20).any() and (scores[1] > -3).all()


def test_a_fold_with_one_class_is_the_librarys_business():
    (X, y), model = table(2, 200), model_of("lightgbm", 2, rounds=3)
    folds = [(np.flatnonzero(y == 1)[:60], np.arange(100, 200)), (np.arange(100), np.arange(100, 200))]
    fitter = Fitter(pose(model, X, y, scoring="accuracy"), "native").on_folds([Fold(*fold) for fold in folds])
    assert fitter.score([frozenset(range(4))], [0]).values[0, 0] == y[100:].mean()
