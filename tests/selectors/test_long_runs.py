import threading
import time

import numpy as np
import psutil
import pytest
from sklearn.callback import FitCallback, ProgressBar
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from fewer import InputError, Selector
from fewer.engine.threads import Threads
from fewer.models.fitter import Fitter

X, y = make_classification(100, 6, random_state=0)


def interrupt_at(count):
    def callback(progress):
        if progress.evaluations >= count:
            raise KeyboardInterrupt

    return callback


def test_a_callback_watches_and_stops():
    seen = []
    selector = Selector(GaussianNB(), "exhaustive", callbacks=[seen.append, lambda now: now.evaluations == 9]).fit(X, y)
    assert [each.evaluations for each in seen] == list(range(1, 10))
    assert (seen[-1].stage, seen[-1].fraction) == ("exhaustive", 9 / 63)
    assert seen[-1].best_score == selector.history_["mean_test_score"].max()
    assert (selector.stopped_by_, selector.cut_short_) == ("callback", True)


@pytest.mark.parametrize("search", ["exhaustive", "elimination", "forward"])
def test_ctrl_c_keeps_the_best_so_far_and_goes_on_up(search):
    selector = Selector(GaussianNB(), search, size="best", callbacks=[interrupt_at(3)])
    with pytest.raises(KeyboardInterrupt):
        selector.fit(X, y)
    assert selector.cut_short_ and selector.search_score_ == np.nanmax(selector.history_["mean_test_score"])


def test_ctrl_c_stops_an_enclosing_grid_search():
    pipeline = make_pipeline(Selector(GaussianNB(), callbacks=[interrupt_at(1)]), GaussianNB())
    with pytest.raises(KeyboardInterrupt):
        GridSearchCV(pipeline, {"selector__size": [1, 2]}).fit(X, y)


def test_max_time_ends_a_search_that_could_never_finish():
    wide = np.random.default_rng(0).normal(size=(100, 60))
    selector = Selector(GaussianNB(), "exhaustive", max_time=1, cv=2).fit(wide, y)
    assert (selector.stopped_by_, selector.cut_short_) == ("max_time", True) and selector.support_.any()


def test_an_answer_with_no_score_keeps_the_limits_and_says_that_it_is_a_guess():
    selector = Selector(
        GaussianNB(), "elimination", max_features=2, keep=[5], max_time=0.01, callbacks=[lambda _: time.sleep(0.02)]
    )
    with pytest.warns(UserWarning, match="a guess"):
        selector.fit(X, y)
    assert selector.support_.sum() == 2 and selector.support_[5] and np.isnan(selector.search_score_)


def test_an_elimination_on_a_small_budget_still_reaches_small_sizes():
    selector = Selector(GaussianNB(), "elimination", max_evaluations=3).fit(X, y)
    assert len(sizes := selector.history_["n_features"]) == 3 and (sizes[0], sizes[-1]) == (6, 1)


def test_scikit_learns_callbacks_see_the_stages_and_can_stop_them():
    ended = []

    class Stopper(FitCallback):
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...

        def on_fit_task_end(self, estimator, context):
            ended.append(context.task_name)
            return len(ended) == 2

    for selector in (
        Selector(GaussianNB(), "exhaustive").set_callbacks(Stopper()),
        Selector(GaussianNB(), "exhaustive", callbacks=[Stopper()]),
    ):
        ended.clear()
        assert selector.fit(X, y).history_.count == 2
        assert ended == ["batch", "batch", "exhaustive", "fit"]


def test_there_is_silence_unless_progress_is_asked_for(capfd):
    Selector(GaussianNB(), "forward", size=1).fit(X, y)
    assert capfd.readouterr() == ("", "")
    Selector(GaussianNB(), "forward", size=1, verbose=True).fit(X, y)
    assert "forward" in capfd.readouterr().err
    Selector(GaussianNB(), "forward", size=1).set_callbacks(ProgressBar()).fit(X, y)
    assert "Selector" in capfd.readouterr().out


def test_a_job_that_cannot_fit_says_so_first(monkeypatch):
    little = psutil.virtual_memory()._replace(available=1000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: little)
    with pytest.raises(InputError, match="GB of memory"):
        Selector(GaussianNB()).fit(X, y)


@pytest.mark.parametrize("model", [DecisionTreeRegressor(), Ridge()], ids=type)
def test_an_elimination_with_no_room_to_keep_its_models_gives_the_same_curve(model, monkeypatch):
    selector = Selector(model, "elimination", engine="native", random_state=0)
    whole = selector.fit(X, X[:, 0] + y).history_
    monkeypatch.setattr("fewer.models.fitter.KEPT_BYTES", 0)
    monkeypatch.setattr("fewer.evaluation.curves.BRIEF_SECONDS", 0)
    for few_sizes in (25, 1):  # side by side, and a fold at a time
        monkeypatch.setattr("fewer.evaluation.curves.FEW_SIZES", few_sizes)
        other = selector.fit(X, X[:, 0] + y).history_
        assert (other["support"] == whole["support"]).all()
        assert other["mean_test_score"] == pytest.approx(whole["mean_test_score"])


def test_the_memory_check_heeds_a_containers_limit(monkeypatch, tmp_path):
    (tmp_path / "memory.max").write_text("5000\n")
    (tmp_path / "memory.stat").write_text("anon 4000\nfile 900\n")
    monkeypatch.setattr("fewer.running.memory.CGROUP", tmp_path)
    with pytest.raises(InputError, match=r"1e-06 GB is free"):
        Selector(GaussianNB()).fit(X, y)
    (tmp_path / "memory.max").write_text("max\n")
    assert Selector(GaussianNB(), "filter").fit(X, y).support_.any()


def test_a_resumed_elimination_reuses_its_work_when_max_time_is_dropped(tmp_path, monkeypatch):
    selector = Selector(DecisionTreeRegressor(), "elimination", checkpoint=tmp_path / "work.sqlite", random_state=0)
    monkeypatch.setattr(Fitter, "cost", lambda self, size: 1e6)  # it seems far too long for the limit
    first = selector.set_params(max_time=1000).fit(X, X[:, 0] + y).history_
    monkeypatch.setattr(Fitter, "step", lambda *_: pytest.fail("A step was done again."))
    assert selector.set_params(max_time=None).fit(X, X[:, 0] + y).history_ == first


def test_a_failure_in_one_thread_is_not_hidden_by_the_stop_of_the_others():
    threads, both_began = Threads(2), threading.Barrier(2)

    def job(fails):
        both_began.wait(60)
        if fails:
            raise MemoryError
        while True:
            threads.map(abs, [0])

    with pytest.raises(MemoryError):
        threads.map(job, [False, True])
