import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import f1_score, get_scorer, get_scorer_names, make_scorer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.tree import DecisionTreeRegressor

from fewer import InputError, score_subsets
from fewer.assess.baseline import baseline_scores
from fewer.display.wording import metric_label
from fewer.metrics.formulas import Truth
from fewer.metrics.table import METRICS, Metric
from fewer.models.predictions import RealModel
from fewer.selection.posing import pose

WITH_A_PEER = sorted({row.name for row in METRICS.values() if row.formula} & set(get_scorer_names()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("name", WITH_A_PEER)
@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.integers(0, 999), st.booleans(), st.booleans())
def test_each_formula_is_scikit_learns(name, seed, weighted, many):
    metric, rng = METRICS[name], np.random.default_rng(seed)
    n_classes = 0 if metric.response == "values" else 4 if many and not metric.for_many else 2
    X = rng.integers(4, size=(60, 2)).astype(float)  # few values, so that predictions tie
    y = rng.permutation(60) % n_classes if n_classes else X[:, 0] + rng.normal(size=60)
    model = (LogisticRegression() if n_classes else LinearRegression()).fit(X, y)
    weights = rng.integers(5, size=60) / 3 if weighted and metric.takes_weights else None
    told = RealModel(model, lambda: np.vstack([X, X[::-1]]), np.arange(n_classes), 2).of(metric.response)
    options = {} if weights is None else {"sample_weight": weights}
    expected = [get_scorer(name)(model, each, y, **options) for each in (X, X[::-1])]
    assert metric.sign * metric.formula(Truth(y, weights, n_classes), told) == pytest.approx(expected, abs=1e-9)


def test_a_new_metric_is_one_row_for_every_backend_the_baseline_and_the_wording(monkeypatch):
    def cubed(truth, values):
        return truth.mean(np.abs(values - truth.values) ** 3)

    monkeypatch.setitem(METRICS, "cubed", Metric("cubed", "mean cubed error", -1, "values", cubed))
    X = np.random.default_rng(0).normal(size=(60, 2))
    y, scorer = X[:, 0] ** 3, make_scorer(lambda y, told: -np.mean(np.abs(y - told) ** 3))
    for model in (Ridge(), DecisionTreeRegressor(max_depth=2)):
        expected = score_subsets(model, X, y, [[0]], scoring=scorer, engine="sklearn")
        for engine in ("native", "sklearn"):
            assert score_subsets(model, X, y, [[0]], scoring="cubed", engine=engine) == pytest.approx(expected)
    assert baseline_scores(pose(Ridge(), X, y, scoring="cubed")).max() < 0
    assert metric_label("cubed") == "mean cubed error"


@pytest.mark.parametrize("engine", ["native", "sklearn"])
def test_log_loss_survives_a_class_that_a_fold_lacks(engine):
    X = np.random.default_rng(0).normal(size=(60, 2))
    y = np.r_[0, 1 + np.arange(59) % 2]
    assert np.isfinite(score_subsets("tree", X, y, [[0]], scoring="log_loss", cv=KFold(3), engine=engine)).all()


def test_with_text_labels_the_rarer_class_is_the_positive_one():
    X, y = make_classification(weights=[0.8], flip_y=0.2, random_state=0)
    y, folds = np.array(["stay", "leave"])[y], list(KFold(2).split(X))
    told = cross_val_predict(LogisticRegression(), X, y, cv=folds)
    expected = [f1_score(y[test], told[test], pos_label="leave") for _, test in folds]
    assert score_subsets(LogisticRegression(), X, y, [range(20)], scoring="f1", cv=folds)[0] == pytest.approx(expected)


def test_an_unknown_metric_suggests_the_nearest():
    with pytest.raises(InputError, match="did you mean 'roc_auc'"):
        pose(LogisticRegression(), np.eye(20), np.arange(20) % 2, scoring="rocauc")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(
    ("scoring", "n_classes"),
    [*((name, 2) for name in ("f1", "precision", "recall", "jaccard")), ("f1_macro", 3), ("precision_weighted", 3)],
)
def test_no_guess_without_columns_beats_the_baseline(scoring, n_classes):
    y = np.random.default_rng(0).permutation(np.arange(3000) % 7 % n_classes)
    X = np.zeros((3000, 1))
    baseline = baseline_scores(pose(LogisticRegression(), X, y, scoring=scoring)).mean()
    for strategy in ("prior", "stratified", "uniform"):
        guess = score_subsets(DummyClassifier(strategy=strategy), X, y, [[0]], scoring=scoring, random_state=0)
        assert guess.mean() < baseline + 0.02


def test_weights_reach_a_scorer_made_by_scikit_learn():
    X, weights = np.random.default_rng(0).normal(size=(20, 1)), np.arange(1.0, 21)
    scorer = make_scorer(lambda y, told, sample_weight: sample_weight.sum())
    assert score_subsets(Ridge(), X, X[:, 0], [[0]], scoring=scorer, cv=2, sample_weight=weights).tolist() == [
        [55, 155]
    ]
