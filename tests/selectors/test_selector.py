import pickle
import random
import subprocess
import sys
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_sample_weight_equivalence_on_dense_data, parametrize_with_checks

from fewer import InputError, Selector, score_subsets
from fewer.search import Filter, HillClimbing, Search

X, y = make_classification(120, 4, n_informative=2, n_redundant=0, shuffle=False, random_state=0)
FRAME = pd.DataFrame(X, columns=list("abcd"))
ROWS = np.column_stack([np.arange(120.0), np.arange(120.0)])


class Spy(GaussianNB):
    seen = None

    def fit(self, X, y, **params):
        Spy.seen.append((X, params))
        return super().fit(X, y)


class Fragile(GaussianNB):
    def fit(self, X, y):
        if "a" in X.columns:
            raise ValueError("cannot take a")
        return super().fit(X, y)


@pytest.fixture(autouse=True)
def _forget():
    Spy.seen = []


def exempt(selector):
    reason = "a bootstrap or a shuffle of weighted rows equals one of repeated rows only on average"
    checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(checks, reason) if selector.estimator is None else {}


@parametrize_with_checks(
    [Selector(DecisionTreeClassifier(), HillClimbing(5), cv=2, engine="sklearn"), Selector(max_evaluations=4)],
    expected_failed_checks=exempt,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", [DecisionTreeClassifier(), Ridge()], ids=str)
def test_whole_weights_equal_repeated_rows_under_the_automatic_search(model):
    check_sample_weight_equivalence_on_dense_data("Selector", Selector(model))


def test_score_subsets_is_cross_val_score():
    scores = score_subsets(GaussianNB(), FRAME, y, [["b", "a"], [3]], scoring="f1")
    assert scores.tolist() == [
        cross_val_score(GaussianNB(), X[:, columns], y, scoring="f1").tolist() for columns in ([0, 1], [3])
    ]


def test_the_attributes_agree_with_scoring_every_subset_by_hand():
    subsets = [list(each) for size in range(1, 5) for each in combinations(range(4), size)]
    means = score_subsets(GaussianNB(), X, y, subsets, cv=3).mean(axis=1)
    selector = Selector(GaussianNB(), "exhaustive", cv=3, size="best").fit(X, y)
    history = pd.DataFrame({field: list(values) for field, values in selector.history_.items()})
    assert [np.flatnonzero(row).tolist() for row in history.support] == subsets
    assert history.mean_test_score.tolist() == means.tolist()
    assert selector.get_support(indices=True).tolist() == subsets[means.argmax()]
    assert selector.search_score_ == means.max() == max(each.score for each in selector.front_.values())
    assert (selector.engine_, selector.cut_short_, set(history.stage)) == ("sklearn", False, {"exhaustive"})


@pytest.mark.parametrize("search", ["exhaustive", "elimination", Filter(top=4)])
@pytest.mark.parametrize("size", ["auto", "best"])
def test_a_column_that_breaks_the_model_is_left_out_with_one_warning(search, size):
    with pytest.warns(FitFailedWarning, match="cannot take a") as caught:
        selector = Selector(Fragile(), search, size=size, cv=3, random_state=0).fit(FRAME, y)
    assert len(caught) == 1 and not selector.support_[0]
    assert (selector.history_["status"] == "failed").tolist() == selector.history_["support"][:, 0].tolist()


def test_failures_raise_when_asked_or_when_nothing_is_left():
    with pytest.raises(ValueError, match=r"^cannot take a"):
        Selector(Fragile(), error_score="raise").fit(FRAME, y)
    with pytest.raises(InputError, match=r"first cause.*cannot take a"):
        Selector(Fragile(), keep=["a"]).fit(FRAME, y)


def test_a_scorer_for_two_classes_is_refused_before_any_fit():
    selector = Selector(Spy(), scoring="f1")
    with pytest.raises(ValueError, match="'f1'"):
        selector.fit(X, np.arange(120) % 5)
    assert not Spy.seen and not hasattr(selector, "support_")


def test_too_few_rows_of_a_class_is_said_plainly():
    with pytest.raises(InputError, match="class True has 1 row"):
        Selector(GaussianNB()).fit(X, np.arange(120) == 7)


def test_folds_are_made_once():
    Selector(Spy(), "exhaustive", cv=KFold(3, shuffle=True), size="best").fit(ROWS, y)
    assert len({seen[:, 0].tobytes() for seen, _ in Spy.seen}) == 3
    listed, generated = (
        Selector(GaussianNB(), cv=kind(KFold(3).split(X))).fit(X, np.arange(120) % 2) for kind in (list, iter)
    )
    assert listed.history_ == generated.history_


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_groups_stay_whole_and_never_reach_the_model(cv, routing):
    groups = np.arange(120) % 12
    with sklearn.config_context(enable_metadata_routing=routing):
        selector = Selector(Spy(), "exhaustive", cv=cv)
        make_pipeline(selector, GaussianNB()).fit(ROWS, y, **{"groups" if routing else "selector__groups": groups})
    for seen, params in Spy.seen:
        assert not params and set(np.bincount(groups[seen[:, 0].astype(int)])) <= {0, 10}


def test_each_fold_gets_its_own_rows_weights_and_scalars_pass():
    Selector(Spy(), "exhaustive").fit(
        ROWS, y, sample_weight=pd.Series(ROWS[:, 0], index=np.arange(120)[::-1]), rounds=7
    )
    assert all(
        params["sample_weight"].tolist() == seen[:, 0].tolist() and params["rounds"] == 7 for seen, params in Spy.seen
    )
    Spy.seen.clear()
    with pytest.raises(InputError, match="one value per row"):
        Selector(Spy()).fit(ROWS, y, sample_weight=np.ones(119))
    assert not Spy.seen


def test_transform_only_slices():
    frame = pd.DataFrame(
        {
            "h": X[:, 0].astype("float16"),
            "n": X[:, 2],
            "c": pd.Categorical(y),
            "s": ["u", None] * 60,
            "i": pd.array([1, None] * 60),
        },
        index=np.arange(120) * 3,
    )
    options = {"keep": ["h", "c", "s", "i"], "size": 4, "cv": 2}
    pd.testing.assert_frame_equal(Selector(GaussianNB(), **options).fit_transform(frame, y), frame.drop(columns="n"))
    polars = pl.from_pandas(frame)
    assert Selector(GaussianNB(), **options).fit_transform(polars, y).equals(polars.drop("n"))
    kept = Selector("tree", keep=[1, 3], size=2).fit_transform(sparse.csr_array(X), y)
    assert isinstance(kept, sparse.csr_array) and (kept.toarray() == X[:, [1, 3]]).all()


@pytest.mark.parametrize("search", ["exhaustive", "elimination"])
def test_groups_of_columns_and_kept_columns_hold_in_every_candidate(search):
    selector = Selector(GaussianNB(), search, feature_groups={"pair": ["a", "c"]}, keep="d", max_features=9).fit(
        FRAME, y
    )
    support = selector.history_["support"]
    assert (support[:, 0] == support[:, 2]).all() and support[:, 3].all() and selector.history_["n_features"].max() == 3


def test_every_column_that_matters_stays():
    assert Selector(LinearRegression(), "backward", max_loss=1e-3).fit(X, X.sum(axis=1)).support_.all()


def test_with_costs_the_cheapest_of_equals_is_chosen():
    twins = pd.DataFrame({"dear": X[:, 0], "cheap": X[:, 0], "noise": X[:, 3]})
    selector = Selector(LinearRegression(), "exhaustive", costs={"dear": 9, "cheap": 2}, max_loss=0.01).fit(
        twins, X[:, 0]
    )
    assert selector.get_feature_names_out().tolist() == ["cheap"]
    assert [each.cost for each in selector.pareto_front_[:2]] == [1, 2]


def test_a_filter_narrows_the_pool_and_as_the_last_stage_is_the_answer():
    pool = Selector(GaussianNB(), Filter("f-test", top=2)).fit(X, y)
    assert pool.support_.sum() == 2 and np.isfinite(pool.search_score_)
    chained = Selector(GaussianNB(), [Filter("f-test", top=2), HillClimbing(iterations=9)], random_state=0).fit(X, y)
    assert not chained.history_["support"][:, ~pool.support_].any()


def test_a_seed_fixes_the_result_with_any_workers_and_leaves_global_generators_alone():
    before = pickle.dumps((np.random.get_state(), random.getstate()))
    options = {"search": ["elimination", "forward"], "engine": "sklearn", "random_state": 1}
    one, two = (Selector(DecisionTreeClassifier(), n_jobs=n_jobs, **options).fit(X, y) for n_jobs in (1, 2))
    Selector(DecisionTreeClassifier(), cv=KFold(2, shuffle=True), engine="sklearn").fit(X, y)
    assert one.history_ == two.history_ and (one.support_ == two.support_).all()
    assert pickle.dumps((np.random.get_state(), random.getstate())) == before


def test_it_pickles_clones_and_can_be_grid_searched(tmp_path):
    model = GaussianNB()
    selector = Selector(model, HillClimbing(iterations=3), cv=2, random_state=0)
    grid = {"selector__estimator__var_smoothing": [1e-3], "selector__search__iterations": [2, 4]}
    GridSearchCV(make_pipeline(selector, GaussianNB()), grid, cv=2, error_score="raise").fit(X, y)
    (tmp_path / "saved").write_bytes(pickle.dumps(selector.fit(X, y)))
    script = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).support_)"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "saved"], text=True).strip() == str(
        selector.support_
    )
    assert not hasattr(model, "classes_")
    with pytest.raises(NotFittedError):
        clone(selector).transform(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": "best", "max_loss": 0.1}, "max_loss"),
        ({"size": 0}, "size"),
        ({"min_features": 3, "max_features": 2}, "min_features asks for 3"),
        ({"keep": ["a", "b"], "size": 1}, "keep asks for 2"),
        ({"keep": ["aa"]}, "did you mean 'a'"),
        ({"feature_groups": [["a", "b"], ["b"]]}, "two feature_groups"),
        ({"engine": "native"}, "cannot stand in"),
        ({"task": "regression"}, "GaussianNB does not"),
        ({"cv": iter([])}, "generator"),
        ({"costs": [1, 2]}, "2 values for 4"),
        ({"search": 3}, "search must be"),
    ],
)
def test_a_mistake_is_one_line(options, message):
    with pytest.raises(InputError, match=message) as caught:
        Selector(GaussianNB(), **options).fit(FRAME, y)
    assert "\n" not in str(caught.value)


def test_tuned_parameters_reach_the_pipeline():
    selector = Selector(DecisionTreeClassifier(), size=1, tune=True, random_state=0).fit(X, y)
    assert selector.best_params_ != {"min_samples_leaf": 1, "max_depth": None}
    assert selector.best_params_.items() <= selector.to_pipeline()[-1].get_params().items()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_inverse_transform_takes_text_and_gaps(frame):
    table = frame({"size": [None, *X[1:, 0]], "noise": X[:, 3], "kind": [None, *np.where(y[1:], "up", "down")]})
    selector = Selector(Ridge(), "forward", keep=["size", "kind"], size=2).fit(table, y)
    restored = selector.inverse_transform(selector.transform(table))
    assert pd.isna(restored[0]).tolist() == [True, False, True]
    assert restored[1].tolist() == [X[1, 0], 0, "up" if y[1] else "down"]
    with pytest.raises(InputError, match="3 columns, but 2 were chosen"):
        selector.inverse_transform(table)


class Listing(Search):
    def __init__(self, subsets):
        self.subsets = subsets

    def run(self, evaluator, given, rng):
        evaluator.score(iter(self.subsets))


def test_a_search_of_ones_own_may_propose_lists_and_cannot_lose_a_kept_column():
    selector = Selector(GaussianNB(), Listing([[0, 1], [2, 3]]), keep=[3]).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [2, 3]
