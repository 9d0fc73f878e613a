"""Numbers that are not what they seem: codes for missing, IDs, and another scale in the next file."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewer.errors import InputError
from fewer.reading import ReadOptions, make_recipe, prepare, read, replay
from fewer.reading.kinds.gap_codes import gap_codes
from tests.reading.files import warnings_of

ROWS = 150
RANDOM = np.random.default_rng(2)
NOISE = RANDOM.normal(size=ROWS)


def prepared(y=NOISE, reading=None, **columns):
    return prepare(read(pl.DataFrame({"y": y, "other": NOISE[::-1], **columns}), reading), "y")


def recipe_of(dataset):
    return json.loads(json.dumps(make_recipe(dataset, ["x"])))


def with_spike(values, *codes, count=6):
    return np.concatenate([np.repeat(codes, count), values[count * len(codes) :]]).astype(values.dtype)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (RANDOM.integers(600, 2100, ROWS), [-200]),
        (RANDOM.normal(5, 12, ROWS), [-999.9]),
        (RANDOM.normal(5, 12, ROWS).astype(np.float32), [-99.99]),
        (RANDOM.integers(18, 80, ROWS), [-1]),
        (RANDOM.integers(1, 6, ROWS), [98, 99]),
        (RANDOM.integers(0, 2, ROWS), [-9, 999]),
        (RANDOM.lognormal(3, 1, ROWS), [9999]),
        (RANDOM.integers(0, 4000, ROWS).astype(np.uint16), [65535]),
    ],
)
def test_codes_for_missing(values, codes):
    dataset = prepared(x=with_spike(values, *codes))
    count = 6 * len(codes)
    assert dataset.X["x"].to_list() == [None] * count + values[count:].tolist()
    assert f"{codes[-1]} ({count} cells)" in warnings_of(dataset)
    assert replay(recipe_of(dataset), pl.DataFrame({"x": with_spike(values, *codes)[:1]})).frame["x"][0] is None


@pytest.mark.parametrize(
    "values",
    [
        with_spike(RANDOM.normal(500, 5, ROWS), 0, count=40),
        with_spike(RANDOM.normal(0, 0.05, ROWS), -1),
        with_spike(RANDOM.integers(0, 300, ROWS), 5000),
        RANDOM.integers(-1, 30, ROWS),
        RANDOM.integers(0, 100, ROWS).clip(0, 99),
        RANDOM.choice([9, 19, 29, 99], ROWS),
        RANDOM.choice([4.99, 9.99, 99.99], ROWS),
        RANDOM.choice([0, 999], ROWS),
        RANDOM.lognormal(7, 1.5, ROWS).round().clip(0, 9999),
    ],
)
def test_spikes_that_are_values(values):
    assert gap_codes(pl.Series(values)) == []


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from([-999, -200, -9, -1, 0, 99, 9999, None]) | st.integers(-50, 50), max_size=40))
def test_codes_lie_at_the_ends_and_leave_a_column_that_varies(values):
    codes = gap_codes(pl.Series(values, dtype=pl.Int64))
    rest = set(values) - {None, *codes}
    assert not codes or (0 not in codes and len(rest) > 1 and not any(min(rest) < code < max(rest) for code in codes))


def test_a_target_with_codes_loses_those_rows_unless_the_user_objects():
    y = with_spike(NOISE, 9999, count=1)
    assert prepared(y).y.to_list() == NOISE[1:].tolist()
    assert prepared(y, ReadOptions(numeric=["y"])).y.to_list() == y.tolist()
    assert prepared(with_spike(np.exp(NOISE), -100, count=90)).y.len() == ROWS


def test_a_code_that_only_the_next_file_has():
    recipe, later = recipe_of(prepared(x=NOISE * 3)), pl.DataFrame({"x": with_spike(NOISE, -999)})
    table = replay(recipe, later)
    assert table.frame["x"].null_count() == 6
    assert "-999" in warnings_of(table)
    assert replay(recipe, later, ReadOptions(numeric=["x"])).frame.equals(later)


COUNT = np.arange(ROWS)
SHUFFLED = RANDOM.permutation(ROWS)


@pytest.mark.parametrize(
    ("name", "values", "y", "stays"),
    [
        ("x", COUNT + 1850, COUNT / 40 + NOISE, True),
        ("x", SHUFFLED, np.abs(SHUFFLED - 75) / 20 + NOISE, True),
        ("x", SHUFFLED + 40, SHUFFLED > 60, True),
        ("x", 7 * 10**8 + SHUFFLED * 1013, SHUFFLED / 40 + NOISE, True),
        ("depth_m", COUNT, COUNT**0.5, True),
        ("Year", COUNT + 1850, NOISE, True),
        ("x", COUNT + 1850, NOISE, False),
        ("x", COUNT + 1, COUNT / 40 + NOISE, False),
        ("x", COUNT + 5001, np.sort(NOISE)[::-1], False),
        ("x", COUNT + 5001, np.repeat(list("bacbac"), 25), False),
        ("x", COUNT + 1.0, np.sort(NOISE), False),
        ("x", SHUFFLED + 1, SHUFFLED > 60, False),
        ("sample_id", SHUFFLED + 40, SHUFFLED / 40 + NOISE, False),
    ],
)
def test_a_quantity_or_an_id(name, values, y, stays):
    assert (name in prepared(y, **{name: values}).X.columns) == stays


def test_padded_amounts_are_numbers_if_they_predict():
    amounts = RANDOM.choice(900_000, ROWS, replace=False)
    padded = [f"{amount:07}" for amount in amounts]
    dataset = prepared(amounts / 2e5 + NOISE, x=padded)
    assert (dataset.X["x"].to_list(), dataset.frame["x"].to_list()) == (amounts.tolist(), padded)
    assert replay(recipe_of(dataset), pl.DataFrame({"x": padded})).frame.equals(dataset.X.select("x"))
    assert "x" in prepared(x=padded).aside


@pytest.mark.parametrize("form", ["V-{}", "she said so {} times over"])
def test_whether_a_code_is_filled(form):
    filled = RANDOM.random(ROWS) < 0.4
    codes = [form.format(row) if is_filled else None for row, is_filled in enumerate(filled)]
    assert "x" in prepared(x=codes).aside
    dataset = prepared(2 * filled + NOISE, x=codes)
    assert (dataset.X["x"].to_list(), dataset.frame["x"].to_list()) == (filled.tolist(), codes)
    recipe = recipe_of(dataset)
    assert replay(recipe, pl.DataFrame({"x": ["new", " ", None, "N/A"]})).frame["x"].to_list() == [True] + [False] * 3
    assert replay(recipe, pl.DataFrame({"x": [None]})).frame["x"].to_list() == [False]
    assert replay(recipe, dataset.X).frame["x"].to_list() == filled.tolist()


SIZES = RANDOM.integers(5, 90, ROWS)


def next_file(first, later, factor=1, **options):
    recipe = recipe_of(prepared(x=[first.format(size) for size in SIZES]))
    return replay(recipe, pl.DataFrame({"x": [later.format(size * factor) for size in SIZES]}), ReadOptions(**options))


@pytest.mark.parametrize(
    ("first", "later", "factor"),
    [
        ("{} %", "{}", 1),
        ("{}", "{}%", 1),
        ("{} km", "{} miles", 1),
        ("${}", "{} €", 1),
        ("{} kg", "{}", 1000),
        ("{}", "{}", 1000),
        ("{}", "{:.2f}", 0.01),
        ("{}:00", "{}", 60),
    ],
)
def test_another_unit_or_scale(first, later, factor):
    with pytest.raises(InputError, match=r"^'x' .* in the first file"):
        next_file(first, later, factor)
    assert next_file(first, later, factor, numeric=["x"]).frame.height == ROWS


@pytest.mark.parametrize(
    ("first", "later", "factor", "warns"),
    [
        ("{}%", "{:.2f}", 0.01, False),
        ("{} hrs", "{} Hour", 1, False),
        ("${}", "{} USD", 1, False),
        ("{}", "{}", 8, False),
        ("{} kg", "{}", 1, True),
        ("{}", "£{}", 1, True),
    ],
)
def test_the_same_scale_in_other_words(first, later, factor, warns):
    assert bool(warnings_of(next_file(first, later, factor))) == warns


def test_one_cell_in_another_unit():
    recipe = recipe_of(prepared(x=[f"{size} kg" for size in SIZES]))
    with pytest.raises(InputError, match="'x' is in kg and lb here"):
        replay(recipe, pl.DataFrame({"x": ["4 kg"] * 50 + ["9 lbs"]}))


def test_a_recipe_from_before_units_were_kept():
    entry = {"kind": "number", "spelling": None, "declared": False, "fractional": False, "object": None, "levels": None}
    recipe = {"options": {}, "columns": {"x": entry}, "dummies": {}, "outputs": ["x"]}
    values = with_spike(20_200_101 + COUNT % 28, -999)
    table = replay(recipe, pl.DataFrame({"x": [f"{value} lb" for value in values]}))
    assert (table.frame["x"].to_list(), warnings_of(table)) == (values.tolist(), "")
