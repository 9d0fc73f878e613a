"""Targets that a few rows could decide, moments in any zone, and tables with nothing in them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

import fewer
from fewer import InputError, Selector, score_subsets
from fewer.data.columns import Columns, Holds
from fewer.selection.posing import pose

RANDOM = np.random.default_rng(3)
X = RANDOM.normal(size=(300, 7))
SIGNAL = 2 * X[:, 2] - X[:, 5] + RANDOM.normal(0, 0.5, 300)
WILD = np.r_[-48_213.5, SIGNAL[1:]]


@pytest.mark.parametrize("model", ["linear", "forest"])
@pytest.mark.parametrize("y", [WILD, np.exp(1.2 * SIGNAL)], ids=["wild value", "long tail"])
def test_far_values_decide_nothing(model, y):
    selector = Selector(model, size=2, random_state=0).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [2, 5]
    assert selector.scoring_ == "neg_capped_rmse"
    assert "scoring='rmse'" in selector.notes_[0]


def test_the_report_says_so_once():
    report = fewer.select(pl.DataFrame(X).with_columns(y=WILD), "y", model="linear", random_state=0)
    findings = report.findings
    assert (findings.metric, report.features) == ("capped_rmse", ["column_2", "column_5"])
    assert report.scores["selected"] < report.scores["baseline"] / 2
    assert [sum("-48213.5" in each for each in said) for said in (findings.warnings, findings.notices)] == [1, 0]


def test_a_cap_does_not_hide_an_exact_product():
    table = pl.DataFrame(np.exp(1.5 * X)).with_columns(y=pl.col("column_0") * pl.col("column_1"))
    findings = fewer.select(table, "y", model="linear", random_state=0).findings
    assert findings.metric == "capped_rmse"
    assert ["column_0", "column_1"] in map(sorted, findings.leaks)


def test_a_named_metric_and_bare_scores_take_the_target_as_it_is():
    expected = cross_val_score(Ridge(), X, WILD, scoring="neg_root_mean_squared_error")
    for scoring in ("rmse", None):
        assert score_subsets(Ridge(), X, WILD, [range(7)], scoring=scoring)[0] == pytest.approx(expected)
    problem = pose("linear", X, WILD, scoring="rmse")
    assert (problem.target.values == WILD).all()
    assert "capped_rmse" in problem.notes[0]


@pytest.mark.parametrize(
    ("y", "metric"),
    [
        (SIGNAL, "rmse"),
        (RANDOM.exponential(size=300), "rmse"),
        (np.where(X[:, 0] > 1.7, 40.5, 0), "rmse"),
        (np.where(X[:, 0] > 1.4, RANDOM.uniform(1, 9, 300), 0), "rmse"),
        (np.r_[1e7, np.where(X[1:, 0] > 1.4, RANDOM.uniform(1, 9, 299), 0)], "capped_rmse"),
        (np.arange(300) % 3, "log_loss"),
        (np.arange(300) % 9, "brier_score"),
    ],
)
def test_the_default_metric(y, metric):
    problem = pose("linear", X, y)
    assert (problem.metric.shown, bool(problem.notes)) == (metric, metric in ("capped_rmse", "brier_score"))
    assert np.ptp(problem.target.numbers) > 0


@pytest.mark.parametrize(
    "table",
    [
        np.ones((20, 3)),
        np.full((20, 3), np.nan),
        sparse.csr_array((20, 3)),
        pd.DataFrame({"town": ["Ely"] * 20, "day": pd.Timestamp("2020-01-01"), "blank": None}),
    ],
)
def test_a_table_with_nothing_in_it(table):
    with pytest.raises(InputError, match="constant or empty"):
        Selector().fit(table, np.arange(20) % 2)


@pytest.mark.parametrize("last", [[1.0, None], ["a", "b"], ["a", None], pd.to_datetime(["2020-01-01", None]).tolist()])
def test_one_column_that_varies_is_something(last):
    table = pd.DataFrame({"flat": 1, "last": last * 10})
    assert len(pose("linear", table, np.arange(20) % 2, search="auto").units) == 2


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+05:45"])
def test_a_moment_is_the_same_in_every_frame(zone):
    utc = pd.Series(pd.to_datetime(["2023-03-26 23:30", None, "2023-10-29 01:15"]))
    zoned = utc.dt.tz_localize("UTC").dt.tz_convert(zone).to_frame("at")
    frames = [
        zoned,
        utc.to_frame().astype(object).to_numpy(),
        pa.table(zoned),
        pa.table(zoned).to_pandas(types_mapper=pd.ArrowDtype),
        pd.DataFrame({"at": [zoned["at"][0], None, zoned["at"][2].tz_convert("-08:00")]}),
        pl.DataFrame({"at": utc}).with_columns(pl.all().dt.convert_time_zone("America/Lima")),
    ]
    for table in map(Columns, frames):
        assert table.holds[0] == Holds.TIMESTAMPS
        assert table.moments(0).to_list() == [utc[0], None, utc[2]]
