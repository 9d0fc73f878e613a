"""Every backend, on classes and on numbers: whole selections, and nothing learnt from held-out rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.model_selection import KFold, TimeSeriesSplit

from fewer import Selector
from fewer.evaluation.evaluator import Evaluator
from fewer.models.fitter import Fitter
from fewer.ranking import RANKINGS
from fewer.selection.posing import pose
from tests.contract.conftest import CLASSIFIERS, MODELS
from tests.contract.searches import QUICK, SIGNALS, chosen, table

BACKENDS = {f"{name}, numbers": row for name, row in MODELS.items()}
BACKENDS |= {f"{name}, classes": row for name, row in CLASSIFIERS.items()}
every_backend = pytest.mark.parametrize(("model", "engine"), BACKENDS.values(), ids=BACKENDS)
ROWS = 200
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@every_backend
@pytest.mark.parametrize("search", QUICK)
def test_racing_and_the_size_rule_keep_just_the_signals(model, engine, search):
    X, y = table()
    y = np.where(X[:, SIGNALS].sum(axis=1) >= 2, "most", "few") if is_classifier(model) else y
    fitted = Selector(model, QUICK[search], engine=engine, racing=True, max_loss=0.03, random_state=0).fit(X, y)
    assert chosen(fitted) == SIGNALS and fitted.engine_ == engine
    assert fitted.choice_.loss <= 0.03


def mixed(model, n_classes, spoilt=()):
    """Numbers, gaps, few levels, many levels and dates. The `spoilt` rows get values that no other row has."""
    rng, is_spoilt = np.random.default_rng(0), np.isin(np.arange(ROWS), spoilt)
    size, weight, shop = rng.normal(size=ROWS), rng.normal(size=ROWS), rng.integers(45, size=ROWS)
    y = size + np.sin(shop) + rng.normal(size=ROWS) / 3
    y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes)) if is_classifier(model) else y
    X = pd.DataFrame(
        {
            "size": np.where(is_spoilt, np.where(shop % 2, np.nan, 1e4), size),
            "weight": np.where(is_spoilt, -50, np.where(weight > 1, np.nan, weight)),
            "colour": np.where(is_spoilt, np.arange(ROWS).astype(str), rng.choice(["red", "green", "blue"], ROWS)),
            "shop": np.where(is_spoilt, 3, shop).astype(str),
            "day": pd.to_datetime(np.where(is_spoilt, 9999, rng.integers(30, size=ROWS)), unit="D"),
        }
    )
    return X, np.where(is_spoilt, (y + 1) % n_classes if is_classifier(model) else 1e3 - 99 * y, y)


def clean_and_spoilt(model, cv, n_classes=2):
    """Two problems that differ in the second fold's held-out rows, but for a few by which alone it is scored."""
    test = list(cv.split(np.arange(ROWS)))[1][1]
    counts, scoring = ~np.isin(np.arange(ROWS), test[12:]), "accuracy" if n_classes > 2 else None
    posed = (pose(model, *mixed(model, n_classes, rows), cv=cv, scoring=scoring) for rows in ((), test[12:]))
    return [replace(problem, test_weights=counts.astype(float)) for problem in posed]


@every_backend
@pytest.mark.parametrize(
    "cv", [KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(3)], ids=["shuffled", "in time"]
)
def test_spoiling_a_folds_test_rows_changes_nothing_that_it_learns(model, engine, cv):
    def learnt(problem):
        fitter = Fitter(problem, engine, raise_errors=True)
        found = [fitter.score([frozenset({unit}) for unit in range(5)] + [frozenset(range(5))], [1]).values]
        for kind in ("model", "permutation"):
            found += fitter.step(np.arange(5), 1, kind)[:2]
        evaluator = Evaluator(Fitter(problem, engine))
        evaluator.eliminate(frozenset(range(5)), [4, 3, 2, 1], "distinct")
        return [*found, evaluator.ranks[2]]

    n_classes = 3 if is_classifier(model) and isinstance(cv, TimeSeriesSplit) else 2
    clean, spoilt = map(learnt, clean_and_spoilt(model, cv, n_classes))
    assert all(np.isfinite(each).all() for each in clean)
    for one, other in zip(clean, spoilt, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", RANKINGS)
@pytest.mark.parametrize("model", [MODELS["native tree"][0], CLASSIFIERS["native tree"][0]], ids=["numbers", "classes"])
def test_a_ranking_sees_only_its_rows(name, model):
    problems = clean_and_spoilt(model, KFold(3, shuffle=True, random_state=0))
    clean, spoilt = (Evaluator(Fitter(problem)).rank(name, frozenset(range(5))) for problem in problems)
    np.testing.assert_allclose(clean[2], spoilt[2], rtol=1e-9)
    assert name == "mrmr" or not np.allclose(clean[0], spoilt[0])
