import json

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info

import fewer
from fewer import InputError
from fewer.assess import study
from tests.assess.tables import planted, series, visits

QUICK = {"model": "linear", "search": "forward", "random_state": 0}


@pytest.fixture(scope="module")
def report():
    return fewer.select(planted().with_row_index("id"), "y", **QUICK)


def test_it_finds_the_signal_and_explains_each_column(report):
    columns = {column.name: column for column in report.findings.columns}
    kept, copy = ("a", "a_copy") if columns["a"].kept else ("a_copy", "a")
    assert set(report.features) == {kept, "b"}
    assert report.verdict == "same"
    assert report.scores["selected"] == pytest.approx(0.5, abs=0.06)
    assert report.scores["baseline"] == pytest.approx(1.5, abs=0.15)
    assert [substitute.name for substitute in columns[kept].substitutes] == [copy]
    assert kept in columns[copy].reason
    assert (columns["b"].fold_share, columns["id"].candidate) == (1, False)
    assert columns["b"].loss_without > 0.4
    assert not report.findings.questions


def test_the_json_has_the_promised_keys(report):
    content = json.loads(report.to_json())
    assert {"format", "task", "engine", "rows", "features", "verdict", "warnings"} <= content.keys()
    assert (content["metric"], list(content["scores"])) == ("rmse", ["baseline", "all", "selected"])
    assert (content["split"]["kind"], content["split"]["column"]) == ("shuffled", None)
    assert {"name", "kind", "kept", "reason"} <= content["columns"][0].keys()


def test_times_have_a_spread_and_plots_draw(report):
    for model in report.findings.models[1:]:
        assert 0 < model.fit_seconds.low <= model.fit_seconds.median <= model.fit_seconds.high
    for name in ("sizes", "progress", "importances", "stability", "association", "times"):
        assert getattr(report, f"plot_{name}")().has_data()
    assert "iframe" in report._repr_html_()


def test_the_pipeline_takes_what_apply_gives(report):
    new = planted(seed=1)
    model = report.to_pipeline().fit(fewer.apply(report, planted()), planted()["y"])
    assert root_mean_squared_error(new["y"], model.predict(fewer.apply(report, new))) < 0.6


def test_held_out_scores_are_those_of_a_plain_loop():
    frame, cv = planted(120), KFold(3, shuffle=True, random_state=1)
    X, y = frame.drop("y").to_numpy(), frame["y"].to_numpy()
    report = fewer.select(frame, "y", estimator=Ridge(), search="forward", cv=cv, size=2, random_state=0)
    for fold, (train, test) in zip(report.findings.folds, cv.split(X), strict=True):
        chosen = fewer.Selector(Ridge(), "forward", cv=cv, size=2).fit(X[train], y[train]).support_
        for score, columns in [(fold.selected, chosen), (fold.all, slice(None))]:
            model = Ridge().fit(X[train][:, columns], y[train])
            assert score == pytest.approx(root_mean_squared_error(y[test], model.predict(X[test][:, columns])))
        assert fold.baseline == pytest.approx(root_mean_squared_error(y[test], np.full(len(test), y[train].mean())))


def test_noise_has_no_signal_though_the_search_thinks_so():
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(rng.normal(size=(80, 50))).with_columns(y=rng.normal(size=80))
    report = fewer.select(frame, "y", max_features=8, **QUICK)
    assert report.verdict == "no signal"
    assert report.findings.search.score < report.scores["baseline"] < report.scores["selected"]


def test_classes_name_their_positive_one():
    found = fewer.select(
        planted(classes=True), "y", model="tree", search="filter(f-test, top=3)", random_state=0
    ).findings
    assert (found.metric, found.positive_class, found.scores.baseline) == ("roc_auc", "yes", 0.5)


def test_a_leak_leads_the_warnings():
    report = fewer.select(planted().with_columns(rest=pl.col("y") - pl.col("b")), "y", **QUICK)
    assert report.findings.leaks == [["b", "rest"]]
    assert "drop=['b', 'rest']" in report.warnings[0]


@pytest.mark.parametrize("role", ["group", "time"])
def test_no_fit_at_any_depth_crosses_the_split(role):
    crossed = []

    class Spy(Ridge):
        def fit(self, X, y):
            self.seen_ = np.asarray(X)[:, 0]
            return super().fit(X, y)

        def predict(self, X):
            new = np.asarray(X)[:, :2].max(axis=1)  # permutation lends one mark a training value, never both
            if len(self.seen_) < len(frame):  # the timing and the effects fit all rows, and score nothing
                crossed.append(np.isin(new, self.seen_).any() if role == "group" else new.min() <= self.seen_.max())
            return super().predict(X)

    frame = visits("key", 20, 6).select(*(pl.col("key").add(0.5).alias(mark) for mark in "ab"), "key", "x", "y")
    report = fewer.select(frame, "y", estimator=Spy(), search="forward", keep=["a", "b"], size=2, **{role: "key"})
    assert (report.findings.split.kind, report.findings.split.column) == (role, "key")
    assert len(crossed) > 30
    assert not any(crossed)


def test_a_splitter_makes_the_outer_folds_too():
    found = fewer.select(series(), "y", cv=TimeSeriesSplit(3), **QUICK).findings
    assert (found.split.kind, [fold.train_rows for fold in found.folds]) == ("given", [100, 200, 300])


def test_a_tall_table_is_judged_on_a_sample_and_says_so(monkeypatch):
    monkeypatch.setattr(study, "JUDGED_ROWS", 100)
    found = fewer.select(planted(), "y", **QUICK).findings
    assert (found.rows, sum(fold.test_rows for fold in found.folds)) == (300, 100)
    assert "100 of the 300 rows" in found.split.description


def test_tuning_adds_a_row():
    found = fewer.select(
        planted(noise=0), "y", estimator=DecisionTreeRegressor(), tune=True, folds=3, random_state=0
    ).findings
    selected, tuned = found.models[2:]
    assert (tuned.name, tuned.n_features) == ("tuned", selected.n_features)
    assert tuned.score < selected.score
    assert tuned.parameters
    assert tuned.fit_seconds


def test_levels_and_groups_of_columns():
    frame = planted(noise=2).with_columns(b=pl.when(pl.col("b") > 0).then(pl.lit("high")).otherwise(pl.lit("low")))
    report = fewer.select(frame.to_pandas(), "y", levels=True, feature_groups={"pair": ["a", "a_copy"]}, **QUICK)
    assert set(report.features) in ({"pair", "b_high"}, {"pair", "b_low"})
    assert fewer.apply(report, frame).shape == (300, 3)


def test_compare_gives_each_search_the_same_folds_and_budget(tmp_path):
    options = {"model": "linear", "max_evaluations": 20, "random_state": 0}
    comparison = fewer.compare(planted(), "y", ["forward", "random"], out=tmp_path, **options)
    alone = fewer.select(planted(), "y", search="forward", **options)
    assert comparison.searches["forward"].score == alone.scores["selected"]
    assert all(each.search.evaluations <= 20 for each in comparison.searches.values())
    assert comparison.plot_convergence().has_data()
    assert "random" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_feature": 3}, "did you mean 'max_features'"),
        ({"reading": {"seperator": ";"}}, "did you mean 'separator'"),
        ({"out": "result.json"}, "names a folder"),
        ({"folds": 1}, "at least 2"),
        ({"max_time": -1}, "positive"),
        ({"cv": [([0], [1]), ([1], [0])]}, "several fixed splits"),
        ({"cv": KFold(), "group": "a"}, "would ignore"),
        ({"split": "shuffled", "time": "a"}, "contradicts"),
        ({"model": "tree", "estimator": Ridge()}, "only one"),
    ],
)
def test_mistakes(options, message):
    with pytest.raises(InputError, match=message):
        fewer.select(planted(), "y", **options)


def test_too_few_rows_of_a_class_are_named():
    with pytest.raises(InputError, match="only 2 row"):
        fewer.select(planted().with_columns(y=pl.int_range(300) < 2), "y")


def test_more_folds_than_the_rows_can_fill_are_refused():
    with pytest.raises(InputError, match="folds=40 at most"):
        fewer.select(planted().head(120), "y", folds=500, **QUICK)


def test_folds_that_could_not_be_made_are_owned_up_to():
    table = planted().with_columns(site=pl.int_range(pl.len()) % 4, day=pl.int_range(pl.len()))
    by_site = fewer.select(table, "y", group="site", folds=10, **QUICK)
    assert any("4 of the 10 folds" in notice for notice in by_site.findings.notices)
    by_day = fewer.select(table, "y", time="day", repeats=3, **QUICK)
    assert any("`repeats` has no effect" in notice for notice in by_day.findings.notices)


def test_a_leak_is_not_asked_about_again():
    findings = fewer.select(planted().with_columns(echo=pl.col("y") * 2), "y", **QUICK).findings
    assert (findings.leaks, findings.questions) == ([["echo"]], [])


def test_a_comparison_asks_about_the_split_too():
    comparison = fewer.compare(visits("shop", 6, 100), "y", ["forward"], model="linear", random_state=0)
    assert any("group='shop'" in warning for warning in comparison.warnings)


def test_blas_keeps_to_one_thread_beside_the_engine_and_is_then_restored():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    before, during = counts(), set()
    fewer.select(
        planted(60, noise=0), "y", model="tree", search="forward", callbacks=[lambda _: during.update(counts())]
    )
    assert (during, counts()) == ({1}, before)
