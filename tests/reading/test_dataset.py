import numpy as np
import polars as pl
import pytest

from fewer.errors import InputError
from fewer.reading import ReadOptions, prepare, read
from tests.reading.files import counts_of, read_text, warnings_of

ROWS = 200
RANDOM = np.random.default_rng(0)
BASE = pl.DataFrame({"Churn": ["yes", "no"] * (ROWS // 2), "x": RANDOM.normal(size=ROWS)})


def prepared(columns, target="Churn", **options):
    return prepare(read(BASE.hstack(pl.DataFrame(columns)) if columns else BASE), target, **options)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("customer", [f"C-{row}" for row in range(ROWS)], "an ID"),
        ("instant", RANDOM.permutation(ROWS) + 1, "an ID"),
        ("CustomerId", RANDOM.choice(10**6, ROWS, replace=False), "an ID"),
        ("parcel", 526_000_000 + RANDOM.choice(10**7, ROWS, replace=False), "an ID"),
        ("review", [f"we came here {row} times" for row in range(ROWS)], "free text"),
        ("tags", [[1, 2]] * ROWS, "holds lists"),
        ("country", ["NL"] * ROWS, "constant"),
        ("blank", [float("nan")] * ROWS, "empty"),
    ],
)
def test_set_aside(name, values, reason):
    dataset = prepared({name: values})
    assert dataset.X.columns == ["x"]
    assert dataset.aside[name].startswith(reason)
    assert name in dataset.frame.columns
    assert counts_of(dataset)[f"set aside: {reason}"] == 1


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", RANDOM.choice(500_000, ROWS, replace=False)),
        ("paid", np.sort(RANDOM.choice(500_000, ROWS, replace=False))),
        ("acid", RANDOM.normal(size=ROWS)),
        ("day", np.datetime64("2024-01-01") + np.arange(ROWS)),
        ("created_at", 1_700_000_000 + RANDOM.choice(10**7, ROWS, replace=False)),
        ("store_id", RANDOM.integers(0, 10, ROWS)),
        ("ticked", ["x"] * 10 + [None] * (ROWS - 10)),
    ],
)
def test_unique_or_sparse_but_useful(name, values):
    assert prepared({name: values}).X.columns == ["x", name]


def test_the_user_outranks_the_screen():
    frame = BASE.with_row_index("rank")
    assert prepare(read(frame), "Churn", keep=["RANK"]).keep == ["rank"]
    assert "rank" in prepare(read(frame, ReadOptions(numeric=["rank"])), "Churn").X.columns


@pytest.mark.parametrize("option", ["keep", "group", "time"])
def test_lists_serve_no_role(option):
    with pytest.raises(InputError, match="'tags' holds lists"):
        prepared({"tags": [[1], [2]] * 100}, **{option: "tags"})


def test_globs():
    columns = {name: RANDOM.normal(size=ROWS) for name in ["q1", "q2", "mass [kg]"]}
    assert prepared(columns, only=["Q*", "* [kg]"], drop=["q2"]).X.columns == ["q1", "mass [kg]"]
    with pytest.raises(InputError, match=r"'mas' for --drop\. Did you mean 'mass \[kg\]'"):
        prepared(columns, drop=["mas"])


def test_the_target_in_another_case_or_misspelt(tmp_path):
    assert prepared({}, " churn").y.name == "Churn"
    with pytest.raises(InputError, match="Did you mean 'Churn'"):
        prepared({}, "chrun")
    with pytest.raises(InputError, match="--no-header"):
        prepare(read_text(tmp_path, "5.1,3.5,a\n4.9,3.0,b\n"), "class")


def test_unlabelled_rows_are_counted():
    dataset = prepared({"label": [None, "NA", "?", "YES"] + ["yes", "no"] * 98}, "label")
    assert (dataset.X.height, dataset.frame.height, set(dataset.y)) == (197, 197, {"yes", "no"})
    assert dataset.X["x"][0] == BASE["x"][3]
    assert counts_of(dataset)["unlabelled rows"] == 3


def test_a_target_that_may_be_codes_gets_a_warning():
    assert "--task classification" in warnings_of(prepared({"y": RANDOM.choice([7, 15, 42, 130, 655, 900], ROWS)}, "y"))
    assert not warnings_of(prepared({"y": RANDOM.binomial(12, 0.5, ROWS)}, "y"))


def test_none_can_be_a_class():
    assert set(prepared({"disorder": ["None", "Apnea"] * 100}, "disorder").y) == {"None", "Apnea"}


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a"] * ROWS, {}, "only one class"),
        ([2.5] * ROWS, {}, "is constant"),
        ([f"C-{row}" for row in range(ROWS)], {}, "an ID"),
        (range(ROWS), {}, "an ID.*--task regression"),
        ([1, 0, 1] + [None] * (ROWS - 3), {}, "Too few rows: 3"),
        (["a", "b"] * 100, {"task": "regression"}, "needs numbers"),
        (RANDOM.normal(size=ROWS), {"task": "classification"}, "200 classes"),
        (["2024-01-01", "2024-01-02"] * 100, {}, "holds dates"),
        ([0, 1] * 100, {"drop": ["x", "Churn"]}, "No usable column.*--drop"),
        ([0, 1] * 100, {"keep": ["y"]}, "--keep"),
        ([0, 1] * 100, {"group": "y"}, "--group"),
        ([0, 1] * 100, {"time": "Churn"}, "dates or numbers"),
        ([0, 1] * 100, {"min_present": 50}, "from 0 to 1"),
    ],
)
def test_refusals(values, options, message):
    with pytest.raises(InputError, match=message):
        prepared({"y": values}, "y", **options)


def test_values_beyond_float32_are_named():
    dataset = prepared({"ratio": [np.inf, -1e39, *np.arange(ROWS - 2) / 2]})
    assert dataset.X["ratio"][:3].to_list() == [None, None, 0]
    assert "'ratio': 2 values infinite or beyond float32" in warnings_of(dataset)


def test_groups_and_times():
    dataset = prepared(
        {"who": ["b", "a", None, "b"] * 50, "day": ["20/01/2024", "03/02/2023"] * 100}, group="who", time="day"
    )
    assert dataset.X.columns == ["x"]
    assert (dataset.groups[:4].tolist(), dataset.times[:3].tolist()) == ([2, 1, 0, 2], [2, 1, 2])
    with pytest.raises(InputError, match="--date-order"):
        prepared({"day": ["02/01/2024", "01/02/2024"] * 100}, time="day")


def test_levels_are_capped_and_cover_every_row():
    dataset = prepared({"town": [None, *(f"t{row % 150}" for row in range(ROWS - 1))]}, levels=True)
    dummies = dataset.X.drop("x")
    assert dummies.width == 102
    assert (dummies.sum_horizontal() == 1).all()


def test_notices_are_few_and_only_about_wanted_columns():
    columns = {f"q{number}": ["?", *map(str, RANDOM.integers(0, 9, ROWS - 1))] for number in range(50)}
    assert [notice.count for notice in prepared(columns).notices] == [1, 1, 1, 47]
    assert not prepared(columns, drop=["q*"]).notices


@pytest.mark.parametrize(
    ("values", "option"), [(range(1, ROWS + 1), "numeric"), ([f"C-{row}" for row in range(ROWS)], "categorical")]
)
def test_the_notice_of_an_id_names_the_option_that_makes_it_a_candidate(values, option):
    assert prepared({"T_K": values}).notices[-1].message.endswith(f"name it in --{option}.")
    dataset = prepare(read(BASE.with_columns(T_K=pl.Series(values)), ReadOptions.of({option: ["T_K"]})), "Churn")
    assert dataset.X.columns == ["x", "T_K"]
    assert not dataset.keep
