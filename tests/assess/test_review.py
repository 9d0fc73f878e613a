"""The headline, and what a reviewer asks."""

import re

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import root_mean_squared_error

import fewer
from fewer import InputError
from fewer.assess.figures import Interval
from fewer.assess.review.effects import shape_of
from fewer.assess.review.last_value import last_values
from fewer.assess.scale import Scale
from fewer.data.target import Target
from fewer.metrics.table import METRICS
from tests.assess.tables import planted

QUICK = {"model": "linear", "search": "forward", "random_state": 0, "split": "shuffled"}


def test_effects_have_the_models_direction_and_not_the_raw_one():
    rng = np.random.default_rng(0)
    up, hill, own, noise = rng.normal(size=(4, 900))
    down, kind = up + 0.7 * own, rng.choice(["low", "mid", "top"], 900)
    y = 3 * up - 1.5 * down - hill**2 + 1.0 * (kind == "top") - (kind == "low") + 0.2 * noise
    table = pl.DataFrame({"up": up, "down": down, "hill": hill, "kind": kind, "y": y})
    assert np.corrcoef(down, y)[0, 1] > 0
    model = "forest(n_estimators=30, max_features=1.0)"
    found = [
        fewer.select(table, "y", model=model, size=4, folds=2, random_state=0, split="shuffled", engine=engine)
        for engine in ("native", "sklearn")
    ]
    for report in found:
        assert {effect.name: effect.shape for effect in report.findings.effects} == {
            "up": "rises",
            "down": "falls",
            "hill": "rises, then falls",
            "kind": "highest for 'top', lowest for 'low'",
        }
    native, real = ({each.name: each.predictions for each in report.findings.effects} for report in found)
    assert native["up"] == pytest.approx(real["up"], abs=0.3)


@pytest.mark.parametrize(
    ("line", "shape"),
    [([0, 1, 0.9, 3], "rises"), ([3, 0, 1, 2], "falls, then rises"), ([0, 2, 0, 2], "uneven"), ([2, 2, 1], "falls")],
)
def test_shapes(line, shape):
    assert shape_of(np.array(line, float)) == shape


def test_coefficients_are_in_the_columns_own_units():
    table = planted(noise=1).with_columns(b=pl.col("b") * 1000).drop("a_copy")
    report = fewer.select(table, "y", **QUICK | {"model": "linear(alpha=1e-9)"})
    expected = LinearRegression().fit(table["a", "b"], table["y"]).coef_
    found = report.findings.coefficients
    assert [each.value for each in found] == pytest.approx(expected)
    assert found[1].standardised == pytest.approx(expected[1] * table["b"].std(ddof=0))
    bins = report.findings.fit.bins
    assert sum(each.rows for each in bins) == 300
    assert all(each.low < each.predicted < each.high for each in bins)
    assert all(
        getattr(report, f"plot_{name}")(Figure().subplots()).has_data() for name in ("coefficients", "predictions")
    )


def test_everything_about_two_classes_is_towards_the_positive_one():
    table = (
        planted(noise=0, classes=True).drop("a_copy").with_columns(pl.col("y").replace({"yes": "bad", "no": "good"}))
    )
    report = fewer.select(table, "y", **QUICK | {"model": LogisticRegression()})
    found = report.findings
    assert found.positive_class == "bad"
    assert [(each.outcome, each.value > 0) for each in found.coefficients] == [("bad", True)] * 2
    assert [(each.outcome, each.shape) for each in found.effects] == [("bad", "rises")] * 2
    [fit] = found.fit.classes
    assert np.trapezoid(fit.true_positive_rates, fit.false_positive_rates) == pytest.approx(
        found.scores.selected, abs=0.01
    )
    assert fit.calibration[0].actual < 0.1 < 0.9 < fit.calibration[-1].actual
    assert all(
        getattr(report, f"plot_{name}")(Figure().subplots()).has_data() for name in ("roc", "calibration", "effect")
    )


def test_the_curve_is_held_out_where_the_searchs_own_flatters():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(60, 26))).rename({"column_0": "y"})
    found = fewer.select(table, "y", scoring="r2", **QUICK).findings
    assert max(point.score for point in found.search.front) > 0.1
    assert max(point.score.mean for point in found.curve) < 0
    assert (found.curve[-1].n_features, found.curve[-1].score.mean) == (25, pytest.approx(found.scores.all))


def test_a_point_of_the_curve_is_what_that_size_gives():
    table = planted()
    curve = {point.n_features: point for point in fewer.select(table, "y", **QUICK).findings.curve}
    assert curve[1].score.mean == pytest.approx(fewer.select(table, "y", size=1, **QUICK).scores["selected"])
    assert curve[1].gain.high < 0


@pytest.mark.parametrize(
    ("metric", "scores", "shown"),
    [("roc_auc", (0.9, 0.7, 1.1), (0.9, 0.7, 1)), ("rmse", (-1, -3, 1), (1, 0, 3)), ("r2", (0, -2, 2), (0, -2, 1))],
)
def test_a_band_stays_in_the_metrics_range(metric, scores, shown):
    assert Scale.of(METRICS[metric]).around(Interval(*scores)) == Interval(*shown)


def test_the_folds_sizes_stand_beside_the_score():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(90, 24))
    table = pl.DataFrame(X).with_columns(y=X @ 0.8 ** np.arange(24) + rng.normal(size=90))
    report = fewer.select(table, "y", **QUICK)
    sizes = [len(fold.features) for fold in report.findings.folds]
    listed = re.search(r"folds kept (.*?) of 24", report.findings.summary)[1]
    assert list(map(int, re.findall(r"\d+", listed))) == sizes
    assert f"the folds kept {listed}" in report.to_html()
    assert report.findings.gain.low < -0.1 < 0 < report.findings.gain.high
    assert max(sizes) >= 2 * min(sizes)
    assert any("sizes differ much" in warning for warning in report.warnings)
    assert report.verdict == "unclear"
    assert "Too noisy to tell" in repr(report)


def test_forced_columns_and_prices(tmp_path):
    table = planted(noise=1).with_row_index("id")
    (tmp_path / "costs.csv").write_text("a;100,5\nA copy;2\nb;3\nid;7\n")
    report = fewer.select(table, "y", keep=["b"], costs=tmp_path / "costs.csv", max_loss=0.05, racing=False, **QUICK)
    found = report.findings
    assert set(report.features) == {"a_copy", "b"}
    assert (found.prices.all, found.prices.selected) == (106.5, 5)
    assert [column.name for column in found.columns if column.forced] == ["b"]
    assert found.kept_alone.score == pytest.approx(fewer.select(table, "y", only="b", **QUICK).scores["all"])
    assert 0 < found.kept_alone.gain.low < found.kept_alone.score - found.scores.selected < found.kept_alone.gain.high
    assert any("'noise0' cost 1" in notice for notice in found.notices)
    assert "b (forced)" in repr(report)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("name,price\nbb,1\n", "no column 'bb'"),
        ("name,price\na,1\na,2\n", "one price"),
        ("a,b,c\n1,2,3\n", "needs two"),
    ],
)
def test_a_wrong_price_list_is_refused(text, said, tmp_path):
    (tmp_path / "costs.csv").write_text(text)
    with pytest.raises(InputError, match=said):
        fewer.select(planted(), "y", costs=tmp_path / "costs.csv", **QUICK)


@pytest.mark.parametrize(("weights", "said"), [([1, None], "missing"), ([1, -1], "negative"), (["p", "q"], "numbers")])
def test_wrong_weights_are_refused(weights, said):
    with pytest.raises(InputError, match=said):
        fewer.select(planted().with_columns(w=pl.Series(weights * 150)), "y", weight="w", **QUICK)


def test_a_random_walk_loses_to_its_last_value():
    rng = np.random.default_rng(0)
    y = rng.normal(size=200).cumsum()
    table = pl.DataFrame({"step": np.arange(200), "x": y + 9 * rng.normal(size=200), "z": rng.normal(size=200), "y": y})
    report = fewer.select(table, "y", time="step", **QUICK | {"split": "auto"})
    blocks = [root_mean_squared_error(y[at : at + 20], y[at - 1 : at + 19]) for at in range(100, 200, 20)]
    assert report.findings.last_value.score == pytest.approx(np.mean(blocks), rel=0.02)
    assert any("last known value" in warning for warning in report.warnings)


def test_the_last_value_is_a_groups_own_if_it_has_one():
    target, times = Target.of(np.array([1.0, 5, 20, 60, 7]), "regression"), np.array([0, 0, 1, 1, 1])
    assert last_values(target, times, np.array([0, 1, 0, 1, 2]), np.arange(2, 5)).of("values").tolist() == [[1, 5, 3]]


@pytest.mark.parametrize(("name", "asked"), [("b", False), ("amountRecovered", True), ("prior_outcome", False)])
def test_only_a_hint_raises_the_question_of_timing(name, asked):
    questions = fewer.select(planted().rename({"b": name}), "y", **QUICK).findings.questions
    assert [name in question and "`drop`" in question for question in questions] == [True] * asked
