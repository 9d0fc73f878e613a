from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine, make_classification
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import make_scorer, matthews_corrcoef
from sklearn.model_selection import KFold, RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fewer import RFE, InputError, Selector, score_subsets
from fewer.search import Elimination
from tests.engine.tables import awkward_table

FOLDS = KFold(3, shuffle=True, random_state=0)
RATES = [f"{rate}_{average}" for rate in ("f1", "precision", "recall") for average in ("macro", "weighted", "micro")]
METRICS = {
    0: ["r2", "mse", "rmse", "mae", "explained_variance"],
    2: ["accuracy", "balanced_accuracy", "f1", "precision", "roc_auc", "average_precision", "neg_brier_score", *RATES],
    3: ["accuracy", "balanced_accuracy", "log_loss", "roc_auc_ovr", "roc_auc_ovr_weighted", *RATES],
}


def smooth_table(n_classes, gaps=False):
    """No two cuts of a shallow tree tie on it, once the rows have weights."""
    rng = np.random.default_rng(n_classes)
    X = rng.normal(size=(450, 4))
    signal = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=450)
    if gaps:
        X[rng.random(X.shape) < np.array([0.2, 0.005, 0.1, 0])] = np.nan
    y = np.digitize(signal, [0.4, -0.6][: n_classes - 1][::-1]) if n_classes else 1000 + signal
    return X, y, rng.uniform(0.2, 3, 450)


def tree_for(n_classes, **options):
    return (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(random_state=0, **options)


def assert_engines_agree(model, X, y, **options):
    subsets = [[0], [1, 2], [0, 1, 2, 3]]
    native, plain = (score_subsets(model, X, y, subsets, cv=FOLDS, engine=e, **options) for e in ("native", "sklearn"))
    assert np.isfinite(plain).all()
    np.testing.assert_allclose(native, plain, rtol=1e-5, atol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize(("n_classes", "metric"), [(k, metric) for k, names in METRICS.items() for metric in names])
def test_every_metric_equals_scikit_learns(n_classes, metric):
    X, y, weights = smooth_table(n_classes)
    model = tree_for(n_classes, max_depth=2, min_samples_leaf=30)
    assert_engines_agree(model, X, y, scoring=metric, sample_weight=weights)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3, "min_samples_leaf": 20},
        {"min_samples_leaf": 0.1, "min_samples_split": 0.3},
        {"min_weight_fraction_leaf": 0.12},
        {"max_leaf_nodes": 5, "min_samples_leaf": 15},
        {"min_impurity_decrease": 0.02, "min_samples_leaf": 15},
        {"criterion": "entropy", "max_depth": 2, "min_samples_leaf": 20, "min_impurity_decrease": 0.02},
        {"class_weight": "balanced", "max_depth": 2, "min_samples_leaf": 20},
        {"class_weight": {1: 2.5}, "max_depth": 2, "min_samples_leaf": 20},
    ],
    ids=str,
)
def test_shallow_trees_with_gaps_equal_scikit_learns(n_classes, options):
    X, y, weights = smooth_table(n_classes, gaps=True)
    options = {name: value for name, value in options.items() if n_classes or name not in ("criterion", "class_weight")}
    metric = "neg_brier_score" if n_classes else "mse"
    assert_engines_agree(tree_for(n_classes, **options), X, y, scoring=metric, sample_weight=weights)


def test_scorers_of_the_users_own_get_predictions_or_the_real_model():
    X, y, _ = smooth_table(2)
    model, labels = tree_for(2, max_depth=2, min_samples_leaf=30), np.array(["no", "yes"])[y]
    assert_engines_agree(model, X, labels, scoring=make_scorer(matthews_corrcoef))
    assert_engines_agree(model, X, labels, scoring=lambda tree, X, y: tree.score(X, y) - X.shape[1] / 100)
    assert_engines_agree(model, X, labels, scoring=lambda tree, X, y: tree.get_n_leaves() + tree.score(X[:9], y[:9]))


def with_gaps(load):
    X, y = load(return_X_y=True)
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X), y


@pytest.mark.parametrize(
    ("model", "load", "metric"),
    [
        (DecisionTreeClassifier(), load_breast_cancer, "accuracy"),
        (RandomForestClassifier(12), load_breast_cancer, "neg_brier_score"),
        (RandomForestClassifier(12, class_weight="balanced", max_samples=0.5), load_breast_cancer, "neg_brier_score"),
        (RandomForestClassifier(12, class_weight="balanced_subsample", max_depth=3), load_wine, "neg_brier_score"),
        (RandomForestRegressor(12, max_features=0.3, min_samples_leaf=3), load_diabetes, "r2"),
        (ExtraTreesClassifier(12), load_wine, "neg_brier_score"),
        (ExtraTreesRegressor(12, min_samples_leaf=2), load_diabetes, "r2"),
    ],
    ids=lambda value: " ".join(str(getattr(value, "__name__", value)).split()),
)
def test_random_models_score_within_scikit_learns_spread_over_seeds(model, load, metric):
    X, y = with_gaps(load)

    def over_seeds(engine, count):
        models = [clone(model).set_params(random_state=seed) for seed in range(count)]
        return [
            score_subsets(m, X, y, [range(X.shape[1])], cv=FOLDS, scoring=metric, engine=engine).mean() for m in models
        ]

    plain = over_seeds("sklearn", 10)
    assert abs(np.mean(over_seeds("native", 20)) - np.mean(plain)) < 1.3 * np.std(plain, ddof=1)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([0, 2, 3]))
def test_the_walk_equals_fresh_trees(seed, n_classes):
    rng = np.random.default_rng(seed)
    X, y = awkward_table(rng, rng.integers(30, 150), 7, n_classes)
    metric = rng.choice(["accuracy", "balanced_accuracy", "f1_macro", "log_loss"] if n_classes else METRICS[0][:4])
    model = tree_for(n_classes, min_samples_leaf=rng.choice([1, 4]), max_depth=[None, 4][rng.integers(2)])
    weights = rng.uniform(0.1, 2, len(y)) if rng.random() < 0.5 else None
    shared = {"cv": FOLDS, "scoring": str(metric), "feature_groups": [[1, 5]] if rng.random() < 0.5 else None}
    keep = [3] if rng.random() < 0.5 else []
    selector = Selector(model, "exhaustive", size="best", keep=keep, engine="native", **shared)
    history = selector.fit(X, y, sample_weight=weights).history_
    fresh = score_subsets(
        model, X, y, [np.flatnonzero(row) for row in history["support"]], sample_weight=weights, **shared
    )
    assert len(fresh) >= 32
    np.testing.assert_allclose(history["mean_test_score"], fresh.mean(axis=1), rtol=1e-10, atol=1e-10)


def test_the_published_small_problem():
    X, y = make_classification(1000, 5, n_informative=2, n_redundant=3, random_state=1)
    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=1)
    selector = Selector(tree_for(2), "exhaustive", cv=cv, scoring="accuracy", size="best").fit(X, y)
    assert selector.engine_ == "native"
    assert len(selector.history_["n_features"]) == sum(len(list(combinations(range(5), k))) for k in range(1, 6))
    assert selector.search_score_ == pytest.approx(0.83, abs=0.006)


def test_impurity_importance_ranks_as_scikit_learns_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 5))
    y = X @ [1, 8, 0, 4, 2]
    ranking = RFE(RandomForestRegressor(20, random_state=0), n_features_to_select=1, engine="native").fit(X, y).ranking_
    assert ranking.tolist() == [4, 1, 5, 2, 3]


def test_a_weak_dummy_outlasts_many_valued_noise():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(1500, 8)), rng.integers(0, 2, 1500)])
    y = rng.random(1500) < 0.4 + 0.2 * X[:, -1]
    assert Selector(search="elimination", size=1, random_state=0).fit(X, y).support_[-1]


def test_elimination_around_a_balanced_forest_finds_the_columns_of_a_rare_class():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 50)), np.arange(3000) % 50 == 0
    X[y, :5] += 1.2
    model = RandomForestClassifier(class_weight="balanced", random_state=0)
    selector = Selector(model, Elimination(step=0.25), size=5, engine="native", random_state=0).fit(X, y)
    assert np.flatnonzero(selector.support_).tolist() == [0, 1, 2, 3, 4]


class Subclass(DecisionTreeClassifier):
    pass


@pytest.mark.parametrize("model", [Subclass(), tree_for(2, ccp_alpha=0.01), tree_for(2, monotonic_cst=[1, 0, 0, 0])])
def test_what_the_engine_cannot_honour_is_left_to_scikit_learn(model):
    X, y, _ = smooth_table(2)
    with pytest.raises(InputError, match="cannot stand in"):
        score_subsets(model, X, y, [range(4)], engine="native")


def test_weights_that_fixed_point_would_flatten_are_left_to_scikit_learn():
    X, y, weights = smooth_table(0)
    with pytest.raises(InputError, match="too unequal"):
        score_subsets(tree_for(0), X, y, [range(4)], engine="native", sample_weight=weights**20)


@pytest.mark.parametrize("engine", ["native", "sklearn"])
def test_a_column_that_is_constant_within_later_blocks_keeps_its_importance(engine):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(400, 2)), np.arange(400) >= 100])
    y = 5 * X[:, 2] + X[:, 0] + rng.normal(0, 0.1, 400)
    later = [(np.arange(start), np.arange(start, start + 50)) for start in (200, 250, 300, 350)]
    selector = Selector(RandomForestRegressor(5, random_state=0), "elimination", cv=later, size=2, engine=engine)
    assert selector.fit(X, y).support_.tolist() == [True, False, True]


@pytest.mark.parametrize("scale", [3e-7, 1e-6, 1e-5])
@pytest.mark.parametrize("n_classes", [0, 3])
def test_close_values_are_cut_only_where_scikit_learn_cuts_them(scale, n_classes):
    X, y, weights = smooth_table(n_classes)
    X[:, 0] *= scale
    model, subsets = tree_for(n_classes, max_depth=3, min_samples_leaf=15), [[0], [0, 1], [0, 1, 2, 3]]
    options = {"cv": FOLDS, "scoring": "log_loss" if n_classes else "r2", "sample_weight": weights}
    native, plain = (score_subsets(model, X, y, subsets, engine=engine, **options) for engine in ("native", "sklearn"))
    np.testing.assert_allclose(native, plain, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1e150])
def test_a_target_of_extreme_scale_is_left_to_scikit_learn(scale):
    X, y, _ = smooth_table(0)
    with pytest.raises(InputError, match="too tiny or too huge"):
        score_subsets(tree_for(0), X, y * scale, [[0]], engine="native")


def test_extra_trees_resolve_close_values_as_finely_as_scikit_learn():
    X, y, _ = smooth_table(0)
    X, y = X[:, :1] * 4e-8, X[:, 0]
    model = ExtraTreesRegressor(60, random_state=0)
    native, plain = (
        score_subsets(model, X, y, [[0]], cv=FOLDS, scoring="r2", engine=each) for each in ("native", "sklearn")
    )
    assert native.mean() == pytest.approx(plain.mean(), abs=0.01)
