"""Scores that would flatter if a held-out row shaped the model, or if two kinds of score competed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fewer
from fewer import InputError, Selector, score_subsets
from fewer.assess import study


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def towns(rng, n_rows=400, n_levels=80):
    town = rng.integers(n_levels, size=n_rows)
    return pd.DataFrame({"town": town.astype(str), "other": rng.normal(size=n_rows)}), np.cos(town) + rng.normal(
        size=n_rows
    ) / 5


@pytest.mark.parametrize("n_levels", [20, 80])
def test_both_engines_score_a_category_as_the_pipeline_that_is_handed_over(rng, n_levels):
    X, y = towns(rng, n_levels=n_levels)
    pipeline = Selector(Ridge(), "exhaustive", size=2).fit(X, y).to_pipeline()
    expected = cross_val_score(pipeline, X, y, scoring="r2")
    assert expected.mean() > 0.75
    for engine in ("native", "sklearn"):
        assert score_subsets(Ridge(), X, y, [[0, 1]], scoring="r2", engine=engine)[0] == pytest.approx(expected)


def test_a_tree_gets_every_level_of_a_large_category(rng):
    assert score_subsets("forest", *towns(rng, 1500, 200), [["town"]], scoring="r2", engine="native").mean() > 0.8


@pytest.mark.parametrize("scoring", ["f1", "precision", "recall", "f1_macro"])
def test_noise_has_no_signal_under_a_metric_of_counts(rng, scoring):
    table = pd.DataFrame(rng.normal(size=(240, 4)), columns=list("abcd")).assign(y=rng.permutation(240) % 9 < 4)
    assert (
        fewer.select(table, "y", model=GaussianNB(), search="filter", scoring=scoring, random_state=1).verdict
        == "no signal"
    )


@pytest.mark.parametrize(
    ("model", "search"), [(SVC(), "auto"), (GaussianNB(), "filter(top=20), elimination(step=0.3)")]
)
def test_a_curve_on_wide_noise_shows_no_skill(rng, model, search):
    X, y = rng.normal(size=(90, 400)), np.arange(90) % 2
    assert max(each.score for each in Selector(model, search, random_state=0).fit(X, y).front_.values()) < 0.7


@pytest.mark.parametrize("chain", ["elimination, forward(lookahead=1)", "forward(lookahead=1), elimination"])
def test_a_point_on_a_curve_never_competes_with_a_subsets_score(rng, chain):
    X = rng.normal(size=(60, 25))
    y, cv = X[:, 3] + rng.normal(size=60), KFold(4)
    fitted = Selector(Ridge(), chain, cv=cv, random_state=0).fit(X, y)
    history, scored = fitted.history_, fitted.history_["status"] == "ok"
    assert "curve" in history["status"]
    own = score_subsets(Ridge(), X, y, history["support"][scored], cv=cv).mean(axis=1)
    assert history["mean_test_score"][scored] == pytest.approx(own)
    assert fitted.search_score_ == pytest.approx(score_subsets(Ridge(), X, y, [fitted.support_], cv=cv).mean())


def test_the_best_of_an_exhaustive_search_is_scored_again_on_fresh_folds(rng):
    X = rng.normal(size=(80, 6))
    assert Selector(Ridge(), "exhaustive", random_state=0).fit(X, X[:, 0] + rng.normal(size=80)).choice_.on_fresh_folds


def test_a_forest_gets_one_plan_on_either_engine(rng):
    X, y = rng.normal(size=(60, 5)), np.arange(60) % 2
    forest, options = RandomForestClassifier(3), {"max_evaluations": 2, "cv": 2}
    assert len({Selector(forest, engine=engine, **options).fit(X, y).search_ for engine in ("native", "sklearn")}) == 1


def test_a_scorer_may_look_rows_up_by_their_index(rng):
    X = pd.DataFrame(rng.normal(size=(90, 3)), index=[f"order {row}" for row in range(90)])
    value = pd.Series(rng.uniform(1, 9, 90), X.index)
    scorer = make_scorer(lambda y, told: (value[y.index] * (y == told)).sum())
    tree = DecisionTreeClassifier(random_state=0)
    for selector in (
        Selector(tree, "forward", scoring=scorer),
        fewer.RFECV(tree, scoring=scorer, engine="sklearn"),
        fewer.SequentialFeatureSelector(tree, scoring=scorer),
    ):
        assert selector.fit(X, X[2] > 0).support_.tolist() == [False, False, True]


def test_a_drop_in_reads_pandas_own_missing_value(rng):
    X = pd.DataFrame({"a": pd.array([None, 1, 2] * 30, "Int64"), "b": pd.array(rng.normal(size=90), "Float64")})
    assert fewer.RFECV(DecisionTreeClassifier(), engine="native").fit(X, (X.b > 0).astype(int)).support_[1]


@pytest.mark.parametrize("weighted", [False, True])
def test_one_wild_target_leaves_the_other_rows_sharp(rng, weighted):
    X = rng.uniform(size=(300, 1))
    y, weights = np.r_[3e13, X[1:, 0]], rng.uniform(1, 3, 300) if weighted else None
    scores = score_subsets(
        DecisionTreeRegressor(), X, y, [[0]], scoring="neg_median_absolute_error", sample_weight=weights
    )
    assert scores.min() > -0.02


def test_class_weights_meet_the_guard_on_row_weights(rng):
    with pytest.raises(InputError, match="too unequal"):
        score_subsets(
            DecisionTreeClassifier(class_weight={1: 1e9}),
            rng.normal(size=(40, 1)),
            np.arange(40) % 2,
            [[0]],
            engine="native",
        )


def test_a_parameter_that_the_engine_does_not_know_is_never_taken_at_its_default(rng, monkeypatch):
    known = Ridge.get_params
    monkeypatch.setattr(Ridge, "get_params", lambda self, deep=True: known(self) | {"novelty": None})
    monkeypatch.setattr("fewer.data.seeding.clone", lambda model: model)
    with pytest.raises(InputError, match="novelty"):
        score_subsets(Ridge(), *towns(rng), [[1]], engine="native")


def test_a_number_that_is_a_name_and_another_position_is_refused(rng):
    X = pd.DataFrame(rng.normal(size=(40, 3)), columns=[2, 0, 7])
    with pytest.raises(InputError, match="name of one column and the position of another"):
        Selector(Ridge(), keep=[0]).fit(X, X[2])
    fitted = Selector(Ridge(), keep=[7], size=2).fit(X, X[2])
    assert fitted.support_.tolist() == [True, False, True] and fitted.to_pipeline().fit(X, X[2]).score(X, X[2]) > 0.99


def test_every_outer_fold_is_asked_the_question_of_the_whole_table(rng, monkeypatch):
    """Early on the rare class is the common one, and the outer folds use a sample."""
    monkeypatch.setattr(study, "JUDGED_ROWS", 60)
    monkeypatch.setattr(study, "JUDGED_PER_CLASS", 1)
    asked, run = [], study.run_selection
    monkeypatch.setattr(study, "run_selection", lambda problem, *rest: asked.append(problem) or run(problem, *rest))
    y = np.where(rng.random(1100) < np.where(np.arange(1100) < 550, 0.75, 0.15), "yes", "no")
    table = pd.DataFrame({"when": np.arange(1100), "x": rng.normal(size=1100), "y": y})
    report = fewer.select(table, "y", time="when", scoring="recall", model="forest", random_state=0)
    assert report.findings.positive_class == "yes"
    assert any(problem.target.counts["yes"] > problem.target.counts["no"] for problem in asked)
    assert {problem.target.classes[problem.target.positive] for problem in asked} == {"yes"}
    assert {repr(problem.estimator) for problem in asked} == {repr(report.to_pipeline()[-1])}


def test_a_comparison_does_not_report_its_luckiest_search(rng):
    table = pd.DataFrame(rng.normal(size=(80, 13))).add_prefix("x")
    searches = [f"random({count})" for count in range(1, 9)]
    runs = (fewer.compare(table, "x0", searches, model=Ridge(), scoring="r2", random_state=seed) for seed in range(4))
    luck = [max(each.score for each in run.searches.values()) - run.scores["selected"] for run in runs]
    assert min(luck) >= 0 and max(luck) > 0.01


@pytest.mark.parametrize("model", ["linear", "knn"])
def test_a_named_model_takes_a_gap_that_only_later_rows_have(rng, model):
    X = rng.normal(size=(60, 2))
    pipeline = Selector(model, size=2).fit(X, X.sum(axis=1)).to_pipeline().fit(X, X.sum(axis=1))
    assert pipeline.predict([[np.nan, 1]]) == pytest.approx(pipeline.predict([[np.median(X[:, 0]), 1]]))
