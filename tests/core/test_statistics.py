from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.feature_selection import f_classif, r_regression
from sklearn.metrics import mutual_info_score

from fewer.errors import InputError
from fewer.ranking import RANKINGS
from fewer.selection.posing import pose

STATISTICS = [name for name in RANKINGS if name != "forest"]
SUPERVISED = [name for name in STATISTICS if name != "variance"]


def measure(name, X, y, pool=None, **options):
    model = DummyRegressor() if y.dtype.kind == "f" else DummyClassifier()
    problem = pose(model, X, y, cv=2, **options)
    return RANKINGS[name](problem, np.arange(len(y)), frozenset(pool or range(len(problem.units))))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_numbers_agree_with_scikit_learn(rng):
    X = rng.normal(size=(300, 12)) + 1e6
    y = X[:, :6] @ np.linspace(0, 0.5, 6) + rng.normal(size=300)
    classes = np.digitize(y, np.quantile(y, [0.2, 0.6]))
    assert measure("variance", X, y) == pytest.approx(X.var(axis=0))
    assert measure("correlation", X, y) == pytest.approx(abs(r_regression(X - 1e6, y)))
    assert measure("f-test", X, classes) == pytest.approx(
        stats.norm.isf(f_classif(X - 1e6, classes)[1]), abs=0.1, rel=0.1
    )
    assert list(np.argsort(measure("f-test", X, classes))) == list(np.argsort(f_classif(X - 1e6, classes)[0]))


def test_text_agrees_with_the_textbook_measures(rng):
    codes = rng.integers(4, size=400)
    y = codes * 0.15 + rng.normal(size=400)
    classes = np.digitize(y, [0, 1])
    X = pl.DataFrame({"text": codes.astype(str)})
    table = stats.contingency.crosstab(codes, classes).count
    assert measure("correlation", X, classes) == pytest.approx([stats.contingency.association(table)])
    anova = stats.f_oneway(*(y[codes == code] for code in range(4)))
    assert measure("f-test", X, y) == pytest.approx([stats.norm.isf(anova.pvalue)], abs=0.1)
    assert measure("mutual-information", X, classes) == pytest.approx([mutual_info_score(codes, classes) - 3 / 400])


@pytest.mark.parametrize("name", ["variance", "correlation", "f-test", "mrmr"])
@pytest.mark.parametrize("classes", [False, True])
def test_sparse_equals_dense(rng, name, classes):
    X = rng.normal(size=(200, 9)) * (rng.random((200, 9)) < 0.3)
    X[:, 7], X[:, 8] = 0, 0.1
    y = X[:, 2] + X[:, 4] + rng.normal(size=200)
    y = np.digitize(y, [-1, 1]) if classes else y
    assert measure(name, sparse.csr_array(X), y) == pytest.approx(measure(name, X, y))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_information_sees_a_curve_and_a_rare_value(rng, form):
    X = np.column_stack([rng.normal(size=(3000, 2)), rng.random((3000, 2)) < [0.02, 0.98], np.zeros(3000)])
    y = X[:, 0] ** 2 + 9 * X[:, 2] + 9 * X[:, 3]
    found = measure("mutual-information", form(X), y)
    assert found[[0, 2, 3]].min() > 0.02 > abs(found[[1, 4]]).max()


@pytest.mark.parametrize("name", SUPERVISED)
@pytest.mark.parametrize("classes", [False, True])
def test_every_kind_of_signal_outranks_every_kind_of_noise(rng, name, classes):
    signals = rng.normal(size=(3, 600))
    y = signals.sum(axis=0)
    X = pl.DataFrame(
        {
            "gaps": np.where(rng.random(600) < 0.3, np.nan, signals[0]),
            "text": [None if value > 1 else "up" if value > 0 else "down" for value in signals[1]],
            "date": [date(2020, 1, 1) + timedelta(int(value * 300)) for value in signals[2]],
            "many levels": rng.integers(200, size=600).astype(str),
            "noise": rng.normal(size=600),
            "constant": np.full(600, 0.1),
            "one level": ["a"] * 600,
            "empty": np.full(600, np.nan),
        }
    )
    found = measure(name, X, np.where(y > 0, "yes", "no") if classes else y)
    assert np.isfinite(found).all()
    assert found[:3].min() > found[3:].max()


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("classes", [False, True])
def test_rows_with_no_weight_do_not_count(rng, name, classes):
    X = pl.DataFrame({"a": rng.normal(size=400), "b": rng.integers(3, size=400).astype(str), "c": rng.normal(size=400)})
    y = np.concatenate([X["a"][:300] + (X["b"][:300] == "1"), X["c"][300:] * 9])
    y = (y > 0).astype(int) if classes else y
    weighted = measure(name, X, y, sample_weight=np.repeat([2.5, 0], [300, 100]))
    assert weighted == pytest.approx(measure(name, X[:300], y[:300]), abs=0.08 if "information" in name else 1e-9)


def test_mrmr_passes_over_a_copy(rng):
    X = rng.normal(size=(500, 8))
    X[:, 1] = X[:, 0] + rng.normal(size=500) / 50
    y = 2 * X[:, 0] + X[:, 5] + rng.normal(size=500)
    assert set(np.argsort(-measure("f-test", X, y))[:2]) == {0, 1}
    assert np.argsort(-measure("mrmr", X, y))[1] == 5


def test_a_group_is_as_good_as_its_best_column_and_only_the_pool_is_measured(rng):
    X = rng.normal(size=(100, 5))
    y = X[:, 3] + rng.normal(size=100)
    alone = measure("correlation", X, y)
    assert measure("correlation", X, y, {1, 3}, feature_groups=[[1, 3]]) == pytest.approx(alone[[3, 4]])


def test_several_targets_are_refused(rng):
    with pytest.raises(InputError, match="single target"):
        measure("f-test", rng.normal(size=(20, 3)), rng.normal(size=(20, 2)))
