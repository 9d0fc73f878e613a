import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewer import select
from fewer.assess.splits.copies import copy_groups
from fewer.data.split import Split
from fewer.data.target import Target
from fewer.errors import InputError
from tests.assess.tables import planted, series, split_of, visits


@pytest.mark.parametrize(
    ("name", "groups", "size", "attributes"),
    [("subject", 30, 30, True), ("编号", 30, 30, True), ("patient_id", 60, 12, False)],
)
def test_many_small_groups_switch_the_split(name, groups, size, attributes):
    found = split_of(visits(name, groups, size, attributes=attributes))
    assert (found.split.kind, found.split.column, found.split.detected) == ("group", name, True)
    assert name not in found.dataset.X.columns
    assert found.split.trials[0].strict > found.split.trials[0].shuffled
    assert "--split shuffled" in found.warnings[0]


def test_a_dropped_column_still_marks_the_groups():
    assert split_of(visits("subject", 40, 10), drop=["subject"]).split.column == "subject"


def test_numbers_that_follow_the_class_do_not_hide_the_groups():
    frame = visits("subject", 60, 8).with_columns(y=pl.col("subject") >= 30)
    assert split_of(frame).split.column == "subject"


def test_a_few_large_groups_get_a_question():
    found = split_of(visits("shop", 6, 100))
    assert found.split.kind == "shuffled"
    assert "--group shop" in found.questions[0]


def test_an_overridden_switch_still_warns():
    found = split_of(visits("subject", 40, 10), may_switch=False)
    assert found.split.kind == "shuffled"
    assert found.layout.groups is None
    assert "flatter" in found.warnings[0]


@pytest.mark.parametrize("order", [lambda frame: frame, pl.DataFrame.reverse, lambda frame: frame.sort("x")])
def test_dates_switch_the_split(order):
    found = split_of(order(series()))
    assert (found.split.kind, found.split.column) == ("time", "day")


def test_one_late_shift_switches_the_split():
    frame = series(trend=0).with_columns(pl.col("y") + 10 * (pl.int_range(pl.len()) >= 360))
    assert split_of(frame).split.kind == "time"


def test_the_interval_in_time_is_that_of_one_more_block():
    found = select(series(150), "y", time="day", random_state=0).findings
    reach = 2.776 * np.std([fold.selected for fold in found.folds], ddof=1) * np.sqrt(1 + 1 / 5)
    assert found.selected_interval.high - found.scores.selected == pytest.approx(reach, rel=1e-3)


def test_an_effect_that_turns_round_switches_the_split():
    frame = series(trend=0).with_columns(y=pl.col("y") * (1 - pl.int_range(pl.len()) / 200))
    assert split_of(frame).split.kind == "time"


@pytest.mark.parametrize(("name", "kind", "questions"), [("sold", "time", 0), ("date_of_birth", "shuffled", 1)])
def test_uneven_dates_out_of_order(name, kind, questions):
    found = split_of(series(900).sample(300, shuffle=True, seed=0).rename({"day": name}).drop("wear"))
    assert (found.split.kind, len(found.questions)) == (kind, questions)


def test_dates_that_change_nothing_do_not_switch():
    found = split_of(series(trend=0))
    assert (found.split.kind, found.questions) == ("shuffled", [])


@pytest.mark.parametrize("classes", [2, 3])
def test_an_irrelevant_date_seldom_switches_a_small_table_of_classes(classes):
    tables = (series(100, seed, trend=0).with_columns(noise=planted(100, seed=seed + 99)["a"]) for seed in range(40))
    label = (pl.col("x") + pl.col("noise")).rank() * classes // 101
    kinds = [split_of(table.with_columns(y=label).drop("noise")).split.kind for table in tables]
    assert kinds.count("time") <= 1


def test_drifting_classes_switch_the_split_and_are_shown_in_the_usual_metric():
    found = split_of(series().with_columns(y=(pl.col("x").rank() * 3 // 401 + pl.int_range(pl.len()) // 60) % 3))
    assert found.split.kind == "time"
    assert "log loss" in found.warnings[0]


def test_drift_without_dates_gets_a_question():
    found = split_of(series().drop("day"))
    assert found.split.kind == "shuffled"
    assert "--time" in found.questions[0]


@pytest.mark.parametrize("classes", [False, True])
def test_a_table_sorted_by_its_target_is_shuffled(classes):
    found = split_of(planted(classes=classes).sort("y"))
    assert (found.split.kind, found.questions) == ("shuffled", [])


def test_a_strong_whole_number_is_no_group():
    age = np.random.default_rng(0).integers(18, 90, 600)
    found = split_of(planted(600).with_columns(age=age, y=np.sin(age / 8)))
    assert (found.split.kind, found.questions) == ("shuffled", [])


def test_copies_share_a_fold():
    frame = planted(200)
    found = split_of(pl.concat([frame, frame[:50]]))
    assert found.split.copies == 50
    for train, test in found.layout.folds(Target.of(found.dataset.y.to_numpy(), "regression"), 0):
        assert set(train % 200).isdisjoint(test % 200)


def test_few_distinct_rows_are_not_copies():
    X = np.random.default_rng(0).integers(0, 3, (2000, 5))
    assert copy_groups(pl.DataFrame(X), X[:, 0]) is None


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 30)), min_size=10, max_size=80), st.booleans())
def test_forward_folds_never_train_on_the_present_or_on_a_tested_group(rows, grouped):
    times, groups = np.array(rows).T
    try:
        folds = Split(groups if grouped else None, times).folds(Target.of(np.arange(len(rows)), "regression"), 0)
    except InputError:
        assert grouped or np.median(times) <= times.min() or times.min() == times.max()
        return
    for train, test in folds:
        assert times[train].max() < times[test].min()
        assert not grouped or set(groups[train]).isdisjoint(groups[test])
