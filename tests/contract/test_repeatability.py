"""A seed fixes the result: across workers, processes, copies and interruptions."""

import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from fewer import Selector
from fewer.models.fitter import Fitter
from fewer.search import HillClimbing
from fewer.selection.posing import pose
from tests.contract.conftest import MODELS
from tests.contract.searches import QUICK, chosen, same_run, table

REFIT = """
import pickle, sys
from sklearn.base import clone
X, y, selectors = pickle.load(sys.stdin.buffer)
pickle.dump([(each.transform(X), clone(each).fit(X, y)) for each in selectors], sys.stdout.buffer)
"""


def test_workers_change_nothing_and_global_generators_are_untouched(selector):
    before = pickle.dumps((random.getstate(), np.random.get_state()))
    alone = selector(cv=4, max_evaluations=12).fit(*table())
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before
    assert same_run(alone, clone(alone).set_params(n_jobs=2).fit(*table()))
    with pytest.raises(NotFittedError):
        check_is_fitted(alone.estimator)


def test_another_process_loads_a_pickle_and_repeats_the_fit():
    X, y = table()
    selectors = [
        Selector(model, search, cv=2, engine=engine, max_evaluations=12, random_state=0).fit(X, y)
        for search in QUICK.values()
        for model, engine in MODELS.values()
    ]
    sent, environment = pickle.dumps((X, y, selectors)), {**os.environ, "PYTHONHASHSEED": "7"}
    done = subprocess.run([sys.executable, "-c", REFIT], input=sent, env=environment, capture_output=True, check=True)
    for ours, (transformed, theirs) in zip(selectors, pickle.loads(done.stdout), strict=True):
        assert np.array_equal(ours.transform(X), transformed)
        assert same_run(ours, theirs)


def test_a_grid_search_reaches_the_parameters_of_the_model_and_the_search():
    model = make_pipeline(Selector(DecisionTreeRegressor(), HillClimbing(), cv=2, random_state=0), Ridge())
    grid = {"selector__estimator__max_depth": [1, 3], "selector__search__iterations": [40]}
    best = GridSearchCV(model, grid, cv=2).fit(*table()).best_estimator_[0]
    assert (best.estimator.max_depth, best.search.iterations) == (3, 40)


@pytest.mark.filterwarnings("ignore:The search ended")
def test_after_ctrl_c_the_best_so_far_is_there_and_resuming_ends_as_an_unbroken_run(selector, tmp_path):
    reports = []
    unbroken = selector(callbacks=[reports.append]).fit(*table())
    left = iter(range(len(reports) // 2))

    def interrupt(progress):
        if next(left, None) is None:
            raise KeyboardInterrupt

    broken = selector(checkpoint=tmp_path / "saved", callbacks=[interrupt])
    with pytest.raises(KeyboardInterrupt):
        broken.fit(*table())
    assert broken.cut_short_
    assert broken.support_.any()
    resumed = selector(checkpoint=tmp_path / "saved").fit(*table())
    if Fitter(pose(resumed.model_, *table()), resumed.engine_).backend.is_exact:
        assert same_run(unbroken, resumed)
    # An iterative solver comes to the first fit after the break by another route.
    assert chosen(unbroken) == chosen(resumed)
    np.testing.assert_array_equal(unbroken.history_["support"], resumed.history_["support"])
    np.testing.assert_allclose(unbroken.history_["mean_test_score"], resumed.history_["mean_test_score"], atol=1e-6)


def test_resuming_repeats_no_saved_fit(selector_of, tmp_path, monkeypatch):
    fits, fit = [], DecisionTreeRegressor.fit
    monkeypatch.setattr(DecisionTreeRegressor, "fit", lambda *given, **named: fits.append(1) or fit(*given, **named))
    selector = selector_of(DecisionTreeRegressor(max_depth=3), engine="sklearn", checkpoint=tmp_path / "saved")
    selector.fit(*table())
    first = len(fits)
    selector.fit(*table())
    assert len(fits) - first <= 1 < first
