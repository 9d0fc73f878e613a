"""A second table, or a single split, as the test set."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.model_selection import PredefinedSplit

import fewer
from fewer import InputError
from fewer.assess.testing.bootstrap import Bootstrap
from fewer.assess.testing.repeats import repeated_rows
from fewer.data.target import Target
from tests.assess.tables import planted, visits

QUICK = {"model": "linear", "search": "forward", "random_state": 0, "split": "shuffled", "folds": 2}
FIRST, SECOND = planted(noise=1), planted(200, noise=1, seed=1)


def rmse_of(model, table):
    return metrics.root_mean_squared_error(table["y"], model.predict(table))


def test_the_three_scores_are_of_the_second_table_less_its_repeats():
    report = fewer.select(FIRST, "y", test=pl.concat([SECOND, FIRST[:7]]).sample(fraction=1, shuffle=True), **QUICK)
    everything = report.to_pipeline()[-1].fit(FIRST.drop("y"), FIRST["y"])
    assert report.scores == pytest.approx(
        {
            "baseline": np.sqrt(((SECOND["y"] - FIRST["y"].mean()) ** 2).mean()),
            "all": metrics.root_mean_squared_error(SECOND["y"], everything.predict(SECOND.drop("y"))),
            "selected": rmse_of(report.model, SECOND),
        }
    )
    assert (report.findings.test.rows, report.findings.test.repeated, report.verdict) == (200, 7, "same")
    assert "7 rows" in report.warnings[0]
    assert report.features == fewer.select(FIRST, "y", **QUICK).features


@pytest.mark.parametrize("metric", ["neg_mean_gamma_deviance", metrics.make_scorer(metrics.r2_score)])
def test_a_metric_without_a_formula_has_an_interval_too(metric):
    first, second = (table.with_columns(y=pl.col("y") + 20) for table in (FIRST, SECOND))
    report = fewer.select(first, "y", test=second, scoring=metric, **QUICK)
    expected = abs(metrics.get_scorer(metric)(report.model, second, second["y"]))
    band = report.findings.selected_interval
    assert band.low < report.scores["selected"] == pytest.approx(expected)
    assert expected < band.high


def test_a_capped_metric_caps_the_test_and_the_refit_alike():
    first, second = (table.with_columns(table["y"].clone().scatter(0, 1e6)) for table in (FIRST, SECOND))
    report = fewer.select(first, "y", test=second, scoring="capped_rmse", **QUICK)
    capped = second.with_columns(pl.col("y").clip(*report.findings.deployment.target_limits))
    assert report.scores["selected"] == pytest.approx(rmse_of(report.model, capped))
    assert fewer.predict(report, second, train=first).equals(fewer.predict(report, second))


@pytest.mark.parametrize("how", ["splitter", "list", 2, 3])
def test_a_single_split_is_a_test_set_and_the_model_gets_all_rows(how):
    both, late = pl.concat([FIRST, SECOND]), np.arange(500) >= 300
    options = QUICK | {"folds": None, "split": "auto"}
    if isinstance(how, int):
        both, options["time"] = both.with_columns(month=np.where(late, 9, np.arange(500) % (how - 1))), "month"
    else:
        splitter = PredefinedSplit(late.astype(int) - 1)
        options["cv"] = splitter if how == "splitter" else list(splitter.split())
    report = fewer.select(both, "y", **options)
    assert (report.findings.test.rows, report.verdict) == (200, "same")
    assert report.scores["selected"] == pytest.approx(rmse_of(report.to_pipeline().fit(FIRST, FIRST["y"]), SECOND))
    assert report.model.predict(both) == pytest.approx(report.to_pipeline().fit(both, both["y"]).predict(both))
    assert (report.findings.last_value is None) == isinstance(how, str)
    assert "Test RMSE" in report.to_html()


def test_groups_are_resampled_whole():
    first, second = visits("shop", 20, 15), visits("shop", 12, 25, seed=1).with_columns(pl.col("shop") + 19)
    grouped = fewer.select(first, "y", test=second, group="shop", **QUICK | {"split": "auto"})
    loose = fewer.select(first, "y", test=second, drop="shop", **QUICK)
    widths = [each.findings.selected_interval.high - each.findings.selected_interval.low for each in (grouped, loose)]
    assert widths[0] > 2 * widths[1]
    assert grouped.findings.test.groups == 12
    assert any("25 rows in a group of 'shop'" in warning for warning in grouped.warnings)


@pytest.mark.parametrize(("rows", "groups"), [(400, None), (40_000, None), (400, 8)])
def test_the_interval_of_a_mean_is_students(rows, groups):
    from scipy import stats

    rng, of_row = np.random.default_rng(0), np.arange(rows) % (groups or rows)
    means = rng.normal(size=groups or rows)
    bootstrap = Bootstrap(Target.of(values := means[of_row], "regression"), of_row if groups else None, 0)
    found = bootstrap.interval(values.mean(), np.array([values[drawn].mean() for drawn in bootstrap]))
    low, high = stats.ttest_1samp(means, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx((low, high), abs=0.12 * (high - low))


def test_rows_that_meet_by_chance_stay_unless_an_id_shows_a_repeat():
    rng = np.random.default_rng(0)
    first, second = (pl.DataFrame(rng.integers(0, 2, (300, 5))) for _ in range(2))
    repeats, alike = repeated_rows(first, second, [])
    assert (repeats.sum(), alike) == (0, 300)
    first, second = first.with_row_index("id"), second.with_row_index("id", 1000)
    last = [*first.columns[1:], "id"]
    repeats, _ = repeated_rows(first[last], pl.concat([second, first[:4]])[last], ["id"])
    assert np.flatnonzero(repeats).tolist() == [300, 301, 302, 303]


def test_a_repeat_is_found_under_a_new_number_and_beside_the_first_tables_own_copies():
    first = pl.concat([FIRST, FIRST[:60]]).select("y", "a", "b").with_columns(id=np.arange(360))
    second = pl.concat([SECOND, FIRST[100:105]]).select("y", "a", "b").with_columns(id=np.arange(205))
    assert np.flatnonzero(repeated_rows(first, second, ["id"])[0]).tolist() == list(range(200, 205))


@pytest.mark.parametrize(
    ("test", "said"),
    [
        (SECOND.drop("noise0"), "lacks the candidate column 'noise0'"),
        (SECOND.drop("y"), "lacks the target 'y'"),
        (SECOND.with_columns(y=None), "No row has a value"),
        (FIRST, "Every one of its rows"),
        ("nowhere.csv", "no such file"),
    ],
)
def test_a_useless_test_table_is_refused(test, said):
    with pytest.raises(InputError, match=said):
        fewer.select(FIRST, "y", test=test, **QUICK)


def test_classes_that_one_table_lacks():
    first, second = planted(noise=0, classes=True), planted(noise=0, seed=1, classes=True)
    with pytest.raises(InputError, match="is of the class 'yes'"):
        fewer.select(first, "y", test=second.filter(y="no"), **QUICK)
    report = fewer.select(first, "y", test=second.with_columns(second["y"].clone().scatter([0, 1], "maybe")), **QUICK)
    assert report.findings.test.rows == 298
    assert "'maybe'" in report.warnings[0]
