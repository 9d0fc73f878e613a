"""Moments, however they are stored."""

import json
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewer.errors import InputError
from fewer.reading import make_recipe, prepare, read, replay
from tests.reading.files import read_column, read_text, warnings_of

ROWS = 120
RANDOM = np.random.default_rng(1)
HOURS = pd.Timestamp("2019-11-20 06:00") + pd.to_timedelta(RANDOM.permutation(ROWS) * 7, "h")
Y = RANDOM.normal(size=ROWS).round(3)


def ticks(moments, unit):
    return ((moments - pd.Timestamp(0)) // pd.Timedelta(1, unit)).to_numpy()


def recipe_of(source, features, **options):
    dataset = prepare(read(source), "y", **options)
    return json.loads(json.dumps(make_recipe(dataset, features))), dataset


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_ticks_since_1970(tmp_path, unit):
    expected = HOURS.to_pydatetime().tolist()
    assert read_column(tmp_path, [*ticks(HOURS, unit), "NA"])[0] == [*expected, None]
    assert read(pl.DataFrame({"x": ticks(HOURS, unit)})).frame["x"].to_list() == expected


@pytest.mark.parametrize("form", ["%Y%m", "%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_the_digits_of_a_date(tmp_path, form):
    cells = pd.date_range("1998-12-30 22:14:05", periods=ROWS, freq="3001min").repeat(2).strftime(form)
    cells = cells if form != "%Y%m" else pd.date_range("1998-11", periods=30, freq="MS").strftime(form)
    values, table = read_column(tmp_path, cells)
    assert [value.strftime(form) for value in values] == list(cells)
    assert not warnings_of(table)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.dates(date(1900, 1, 1), date(2099, 12, 31)) | st.none(), min_size=1).filter(any))
def test_any_days_under_a_telling_name(days):
    numbers = pl.Series("due_date", [day and float(day.strftime("%Y%m%d")) for day in days])
    assert read(numbers.to_frame()).frame["due_date"].to_list() == days


def test_days_as_a_spreadsheet_counts_them():
    frame = read(pl.DataFrame({"Start date": [45322.25, None], "day": [45322, 36526], "pay": [45322, 36526]})).frame
    assert frame.rows() == [(datetime(2024, 1, 31, 6), date(2024, 1, 31), 45322), (None, date(2000, 1, 1), 36526)]


def test_no_date_as_a_number_and_the_way_back(tmp_path):
    cells = [*HOURS.strftime("%Y%m%d"), 0, 99999999, 20190231]
    values, table = read_column(tmp_path, cells)
    assert values[-4:] == [HOURS[-1].date(), None, None, None]
    assert "3 numbers among dates" in warnings_of(table)
    assert read_column(tmp_path, cells, numeric=["x"])[0] == list(map(int, cells))


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", 1_650_000_000 + RANDOM.uniform(0, 10**7, ROWS), "number"),
        ("updatedAt", 1_650_000_000 + RANDOM.uniform(0, 10**7, ROWS), "date"),
        ("t", 1_650_000_000 + np.cumsum(RANDOM.integers(1, 900, ROWS)), "date"),
        ("t", 1_650_000_000_000 + RANDOM.integers(0, 10**10, ROWS), "date"),
        ("t", 1_650_000_000 + np.arange(ROWS), "number"),
        ("mobile", RANDOM.integers(1_510_000_000, 1_799_999_999, ROWS), "number"),
        ("post_id", RANDOM.integers(13 * 10**17, 17 * 10**17, ROWS), "number"),
        ("population", np.sort(RANDOM.integers(1_050_000_000, 1_400_000_000, ROWS)), "number"),
        ("rupiah", RANDOM.integers(1_050, 1_900, ROWS) * 10**6, "number"),
        ("wait_time", RANDOM.integers(4 * 10**8, 2 * 10**9, ROWS), "number"),
        ("x", RANDOM.integers(19_500_000, 20_500_000, ROWS), "number"),
        ("invoice_no", 20_240_101 + np.arange(25), "number"),
    ],
)
def test_what_tells_moments_from_other_large_numbers(name, values, kind):
    assert read(pl.DataFrame({name: values})).columns[name].kind == kind


@pytest.mark.parametrize("zone", ["UTC", "Australia/Adelaide", "-03:30", "+02:00"])
def test_one_moment_from_every_format(tmp_path, zone):
    frame = pd.DataFrame({"at": HOURS.tz_localize("UTC").tz_convert(zone), "y": Y})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    for source in [tmp_path / "t.csv", tmp_path / "t.parquet", frame, pa.table(frame)]:
        cells = read(source).frame["at"]
        assert (cells.dtype, cells.to_list()) == (pl.Datetime("us"), HOURS.to_pydatetime().tolist())


def test_a_batch_at_midnight_keeps_the_type_of_the_first_file():
    recipe, _ = recipe_of(pd.DataFrame({"at": HOURS, "y": Y}), ["at"])
    assert replay(recipe, pl.DataFrame({"at": ["2020-01-05"]})).frame["at"].to_list() == [datetime(2020, 1, 5)]


def test_the_next_file_must_count_the_same_ticks():
    recipe, dataset = recipe_of(pl.DataFrame({"at": ticks(HOURS, "s"), "y": Y}), ["at"])
    for same in [ticks(HOURS, "s")[:1], ticks(HOURS, "s")[:1].astype(str), HOURS[:1], [str(HOURS[0])]]:
        assert replay(recipe, pd.DataFrame({"at": same})).frame.equals(dataset.X[:1])
    with pytest.raises(InputError, match=r"'at' is in milliseconds since 1970 here, but was in seconds"):
        replay(recipe, pl.DataFrame({"at": ticks(HOURS, "ms")}))
    with pytest.raises(InputError, match=r"'at' held dates .* holds 17 here"):
        replay(recipe, pl.DataFrame({"at": [17, 18]}))


def two_columns(folder, form="%H:%M", name="Time"):
    rows = "".join(f"{moment:%d/%m/%Y};{moment.strftime(form)};{y}\n" for moment, y in zip(HOURS, Y, strict=True))
    return read_text(folder, f"Date;{name};y\n{rows}")


@pytest.mark.parametrize("form", ["%H:%M", "%I:%M:%S %p", "%H.%M.%S"])
def test_a_date_beside_a_time(tmp_path, form):
    table = two_columns(tmp_path, form)
    dataset = prepare(table, "y")
    assert dataset.X["Date"].to_list() == dataset.frame["Date"].to_list() == HOURS.to_pydatetime().tolist()
    for role in ["Date", "Time"]:
        assert prepare(table, "y", time=role).times.tolist() == (HOURS.argsort().argsort() + 1).tolist()
    for features in [["Date"], ["Date", "Time"]]:
        recipe, expected = make_recipe(dataset, features), dataset.X.select(features)
        assert replay(recipe, tmp_path / "table.csv").frame.equals(expected)
        assert replay(recipe, expected).frame.equals(expected)


def test_the_next_file_needs_the_time_too(tmp_path):
    recipe = make_recipe(prepare(two_columns(tmp_path), "y"), ["Date"])
    typed = pl.DataFrame({"Date": [date(2020, 3, 1)], "time": [time(7, 30)]})
    assert replay(recipe, typed).frame["Date"][0] == datetime(2020, 3, 1, 7, 30)
    with pytest.raises(InputError, match="lacks 'Time'"):
        replay(recipe, typed.drop("time"))


def test_a_date_never_takes_on_the_target_a_dropped_column_or_a_duration(tmp_path):
    assert prepare(two_columns(tmp_path), "Time", task="regression").X["Date"].dtype == pl.Date
    assert prepare(two_columns(tmp_path), "y", drop=["Time"]).X["Date"].dtype == pl.Date
    assert prepare(two_columns(tmp_path, name="Duration"), "y").X["Date"].dtype == pl.Date
