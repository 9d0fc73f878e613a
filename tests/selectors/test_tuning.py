import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fewer import InputError, Selector
from fewer.selection.tuning import Attempt, Tuner, cheapest_no_worse

X, Y = make_classification(300, 4, n_redundant=0, flip_y=0.3, random_state=0)
WOBBLE = np.array([0.01, -0.01, 0.01, -0.01, 0])


def tuned(score, estimator=None):
    return Tuner(RandomForestRegressor() if estimator is None else estimator).tune(score, n_rows=1000, n_features=36)


def test_when_nothing_matters_the_cheapest_settings_win():
    found = tuned(lambda model: np.ones(5))
    assert found == {"min_samples_leaf": 50, "max_features": "sqrt", "max_depth": 2, "n_estimators": 25}


def test_a_clearly_better_model_is_worth_its_cost():
    def score(model):
        gains = [model.min_samples_leaf == 5, model.max_features == 0.6, model.max_depth is None]
        return np.full(5, sum(gains) + model.n_estimators / 1000)

    assert tuned(score) == {"min_samples_leaf": 5, "max_features": 0.6, "max_depth": None, "n_estimators": 200}


def test_a_loss_within_the_noise_is_accepted_but_never_one_below_the_untuned_model():
    def trials(*rows):
        return [Attempt({"name": name}, mean + wobble * WOBBLE, effort) for name, mean, wobble, effort in rows]

    given, best = ("given", 0.8, 0, 9), ("best", 0.9, 0, 9)
    assert cheapest_no_worse(trials(given, best, ("near", 0.899, 1, 5), ("far", 0.88, 1, 1))).settings["name"] == "near"
    assert cheapest_no_worse(trials(given, ("near", 0.799, 1, 5))).settings["name"] == "given"
    assert cheapest_no_worse(trials(("failed", np.nan, 0, 1), given)).settings["name"] == "given"


def test_no_model_is_scored_twice():
    seen = []
    tuned(lambda model: seen.append(repr(model)) or np.zeros(5), RandomForestClassifier(max_features=6))
    assert len(seen) == len(set(seen))
    assert all("max_features=" in model for model in seen)  # "sqrt", which the repr leaves out, is 6 again


@pytest.mark.parametrize("engine", ["auto", "sklearn"])
def test_an_overgrown_tree_is_pruned_and_the_selection_is_unchanged(engine):
    tree, options = DecisionTreeClassifier(random_state=0), {"scoring": "roc_auc", "cv": KFold(3), "engine": engine}
    plain, tuning = (
        Selector(tree, "forward", tune=tune, random_state=0, **options).fit(X, Y) for tune in (False, True)
    )
    np.testing.assert_array_equal(plain.support_, tuning.support_)
    assert tuning.best_params_.keys() == {"min_samples_leaf", "max_depth"}
    assert tuning.best_params_.items() <= tuning.to_pipeline()[-1].get_params().items()
    before, after = (cross_val_score(each.to_pipeline(), X, Y, scoring="roc_auc").mean() for each in (plain, tuning))
    assert after > before + 0.05
    assert tree.get_params() == DecisionTreeClassifier(random_state=0).get_params()


def test_a_forest_is_tuned_inside_a_pipeline():
    model = make_pipeline(StandardScaler(), RandomForestClassifier(4))
    selector = Selector(model, "exhaustive", max_features=1, cv=2, tune=True, random_state=0).fit(X, Y)
    names = {"min_samples_leaf", "max_features", "max_depth", "n_estimators"}
    assert selector.best_params_.keys() == {f"randomforestclassifier__{name}" for name in names}
    assert selector.to_pipeline().fit(X, Y).score(X, Y) > 0.6


def test_other_models_are_refused():
    with pytest.raises(InputError, match="can be tuned, not LogisticRegression"):
        Selector(LogisticRegression(), tune=True).fit(X, Y)
