"""Rows that are related, and rows that only look so."""

from datetime import date, time, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

from fewer import select
from fewer.assess.splits.copies import _has_near_miss, copy_groups
from fewer.assess.splits.crossed import CrossedSplit
from fewer.assess.splits.groupings import merged, renumbered
from fewer.assess.splits.neighbours import near_groups
from fewer.assess.splits.ranks import by_chance, ranks_of
from fewer.data.target import Target
from tests.assess.tables import planted, split_of


def parted(found, who):
    """The share of tested rows that have a relative among the training rows."""
    folds = found.layout.folds(Target.of(found.dataset.y.to_numpy(), found.dataset.task), 1)
    return np.concatenate([np.isin(who[test], who[train]) for train, test in folds]).mean()


def repeated(count, times, seed=0):
    """A generator, each row's individual in random order, and a target that only the individual explains."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(count), times))
    return rng, who, rng.normal(size=count)[who] + 0.2 * rng.normal(size=len(who))


def table(X, y, **more):
    return pl.DataFrame(X, orient="row").with_columns(*(pl.Series(name, cells) for name, cells in more.items()), y=y)


@pytest.mark.parametrize(("questions", "times"), [(4, 2), (4, 3), (9, 2)])
def test_a_repeated_table_of_few_levels(questions, times):
    rng, who, _ = repeated(250, times)
    found = split_of(table(rng.integers(0, 3, (250, questions))[who], rng.integers(0, 2, 250)[who]))
    assert found.split.copies >= 250 * (times - 1)
    # Rows that are equal by chance may be parted, so long as no fold tests half of an entry.
    assert (np.bincount(found.layout.groups) % times == 0).all()


def test_most_rows_entered_twice_where_many_are_equal_by_chance():
    rng, who, _ = repeated(300, np.r_[np.full(240, 2), np.ones(60, int)])
    assert parted(split_of(table(rng.integers(0, 4, (300, 4))[who], rng.integers(0, 2, 300)[who])), who) == 0


def test_two_exports_of_few_levels_that_differ_in_a_column():
    rng, who, y = repeated(200, 2)
    found = split_of(table(rng.integers(0, 3, (200, 8))[who], y, balance=rng.normal(size=400)))
    assert parted(found, who) == 0
    assert "balance" not in found.warnings[0]


@pytest.mark.parametrize(("marks", "others"), [(6, 0), (3, 5), (400, 0)])
def test_near_copies(marks, others):
    rng, who, y = repeated(70, 5)
    X = np.c_[rng.normal(size=(70, marks))[who] + rng.normal(0, 0.02, (350, marks)), rng.normal(size=(350, others))]
    found = split_of(table(X, y))
    assert parted(found, who) < 0.03
    assert found.dataset.X.width == marks + others
    assert all(words in found.warnings[0] for words in ("nearly equal", "--split shuffled"))


def test_near_copies_are_found_on_a_sample_and_then_among_all_rows(monkeypatch):
    monkeypatch.setattr("fewer.assess.splits.lookalikes.ROWS", 500)
    rng, who, y = repeated(200, 10)
    assert parted(split_of(table(rng.normal(size=(200, 5))[who] + rng.normal(0, 0.01, (2000, 5)), y)), who) < 0.03


def test_people_known_only_by_several_coarse_traits():
    rng, who, y = repeated(80, 6)
    traits = np.column_stack([rng.integers(0, levels, 80) for levels in (2, 4, 6, 9, 12)])
    assert parted(split_of(table(np.c_[traits[who], rng.normal(size=(480, 2))], y)), who) == 0


@pytest.mark.parametrize(
    "keys",
    [
        lambda who: {"scan": [f"2024/ward{p % 3}-{p // 3}/{row}.png" for row, p in enumerate(who)]},
        lambda who: {"clinic": who % 6, "patient_no": who // 6},
        lambda who: {"tag": [f"t{p}" for p in who]},
    ],
)
def test_hidden_keys(keys):
    rng, who, y = repeated(60, 7)
    X = rng.normal(size=(60, 6))[who] + rng.normal(0, 0.3, (420, 6))
    assert parted(split_of(table(X, y, **keys(who))), who) == 0


def test_a_placeholder_key_is_nobody():
    rng, who, y = repeated(300, np.r_[np.full(50, 6), np.ones(250, int)])
    found = split_of(table(rng.normal(size=(550, 2)), y, member=np.where(who < 50, who, -1)))
    assert (found.split.column, parted(found, who)) == ("member", 0)
    assert np.bincount(found.layout.groups).max() == 6


def test_keys_that_cross_are_both_respected():
    rng, user, y = repeated(30, 20)
    machine = rng.integers(0, 30, 600)
    found = split_of(table(rng.normal(size=(600, 1)), y + rng.normal(size=30)[machine], user=user, machine=machine))
    assert parted(found, user) == parted(found, machine) == 0


@pytest.mark.parametrize("noise", [0, 0.01])
def test_relatives_stay_together_beside_the_users_group(noise):
    rng, who, y = repeated(120, 3)
    y, lot = (y if noise else who % 2), rng.integers(0, 12, 360)
    found = split_of(table(rng.normal(size=(120, 5))[who] + rng.normal(0, noise, (360, 5)), y, lot=lot), group="lot")
    assert (found.split.kind, found.split.column) == ("group", "lot")
    assert parted(found, lot) == 0
    assert parted(found, who) < 0.03


def test_the_way_to_undo_it_works_beside_a_group():
    rng, who, y = repeated(50, 3)
    frame = table(rng.normal(size=(50, 4))[who] + rng.normal(0, 0.01, (150, 4)), y, lot=rng.integers(0, 12, 150))
    strict, loose = (select(frame, "y", group="lot", split=how, random_state=0) for how in ("auto", "shuffled"))
    assert (strict.findings.split.detected, loose.findings.split.detected) == (True, False)
    assert strict.verdict == "no signal" != loose.verdict


@pytest.mark.parametrize("spelling", ["a{}".format, int, lambda level: 10_115 + 37 * level])
def test_a_category_that_recurs_stays_a_candidate(spelling):
    rng, level, y = repeated(30, 20)
    more = {
        "article_code": [spelling(int(each)) for each in level],
        "aisle": level % 4,
        "wording": [f"w{v}" for v in level],
    }
    found = split_of(table(rng.normal(size=(600, 2)), y, **more))
    assert (found.split.kind, found.dataset.X.width) == ("shuffled", 5)
    assert found.split.trials[0].strict > 2 * found.split.trials[0].shuffled
    assert "on unseen values of" in found.questions[0]


def test_the_score_on_unseen_levels_is_shown():
    rng, level, y = repeated(20, 8)
    report = select(table(rng.normal(size=(160, 1)), y, article=[f"a{each}" for each in level]), "y", random_state=0)
    assert "article" in report.features
    unseen = f"{report.findings.split.trials[0].strict:.3f}"[:4]
    assert all(unseen in text and "unseen values" in text for text in (str(report), report.to_html()))


@pytest.mark.parametrize("how", ["given away", "in blocks"])
def test_a_category_is_a_key_if(how):
    rng, level, y = repeated(30, 20)
    frame = table(rng.normal(size=(600, 2)), y, article=[f"a{each}" for each in level])
    frame = frame.sort("article") if how == "in blocks" else frame.with_columns(grams=rng.random(30)[level])
    assert split_of(frame).split.column == "article"


def test_a_quantity_named_after_a_person_is_no_key():
    age = np.random.default_rng(0).integers(18, 70, 400)
    assert split_of(planted(400).with_columns(customer_age=age, y=pl.col("y") + age / 5)).split.kind == "shuffled"


@pytest.mark.parametrize("seed", range(4))
def test_correlated_answers_that_decide_the_target_are_independent_rows(seed):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(500, 1)) + 0.5 * rng.normal(size=(500, 4))).round().clip(-2, 2)
    found = split_of(table(X, X[:, 0] * X[:, 1] - X[:, 2]))
    assert (found.split.kind, found.split.copies) == ("shuffled", 0)


def test_a_replicated_design_has_no_copies():
    X = np.tile(np.indices((4, 4, 4)).reshape(3, -1).T, (3, 1))
    assert copy_groups(pl.DataFrame(X, orient="row"), X.sum(axis=1)) is None


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(10, 120), st.integers(1, 60), st.integers(0, 2**30), st.data())
def test_any_table_gets_folds(rows, levels, seed, data):
    rng = np.random.default_rng(seed)
    who = np.sort(rng.integers(0, levels, rows)) if seed % 2 else rng.integers(0, levels, rows)
    numbers = who.tolist()
    columns = {
        "user": who,
        "site": who // 3 - 5,
        "weight": who / 7,
        "flag": who % 2 == 0,
        "name": [f"é{p} {row}" for row, p in enumerate(numbers)],
        "day": [date(2020, 1, 1) + timedelta(p) for p in numbers],
        "clock": [time(p % 24) for p in numbers],
        "tags": [[p] for p in numbers],
    }
    chosen = data.draw(st.lists(st.sampled_from(sorted(columns)), unique=True))
    frame = pl.DataFrame({"x": np.arange(rows) % data.draw(st.integers(2, 9)) / 2} | {n: columns[n] for n in chosen})
    gaps = pl.Series(rng.random(rows) < data.draw(st.sampled_from([0, 0.05, 0.9])))
    frame = frame.with_columns(pl.when(~gaps).then(pl.col(name)) for name in chosen)
    y = np.sin(who) + np.arange(rows) / 1000
    classes = data.draw(st.sampled_from([0, 2, 3]))
    found = split_of(frame.with_columns(y=y.argsort().argsort() * classes // rows if classes else y))
    folds = found.layout.folds(Target.of(found.dataset.y.to_numpy(), found.dataset.task), 0)
    assert all(len(train) and len(test) and set(train).isdisjoint(test) for train, test in folds)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(5, 40), st.integers(30, 200), st.integers(0, 99))
def test_crossed_folds_part_neither_grouping_and_test_each_set_once(n_groups, n_sets, seed):
    rng = np.random.default_rng(seed)
    groups, relatives = rng.integers(0, n_groups, 400), rng.integers(0, n_sets, 400)
    split = CrossedSplit(groups, relatives=relatives)
    folds = split.folds(Target.of(rng.normal(size=400), "regression"), seed)
    for train, test in [*folds, split.holdout(folds[0], seed)]:
        assert all(set(codes[train]).isdisjoint(codes[test]) for codes in (groups, relatives))
    tested = [each for fold in folds for each in set(relatives[fold.test])]
    assert len(tested) == len(set(tested)) > 0.9 * len(set(relatives))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(*[st.integers(0, 6)] * 3), min_size=1, max_size=25, unique=True))
def test_merging_and_near_misses_against_every_pair(rows):
    X = np.array(rows)
    equal = X[:, None] == X
    assert (_has_near_miss(pl.DataFrame(X, orient="row")) == (equal.sum(axis=2) == 2).any(axis=1)).all()
    reached = np.linalg.matrix_power(equal[:, :, :2].any(axis=2), len(X))
    codes = merged(renumbered(X[:, 0]), renumbered(X[:, 1]))
    assert ((codes[:, None] == codes) == reached).all()


def test_near_groups_across_many_cells():
    rng, who, _ = repeated(1500, 3)
    codes = near_groups(rng.random((1500, 6))[who] + rng.normal(0, 0.001, (4500, 6)), 0.005, 16, rng)
    assert len(set(zip(codes, who, strict=True))) < 1510
    assert len(set(codes)) >= 1500


def test_chance_keeps_values_and_correlations():
    rng = np.random.default_rng(0)
    ranks = ranks_of(pl.DataFrame((rng.normal(size=(2000, 1)) + rng.normal(size=(2000, 3))).round()))
    drawn = by_chance(ranks, rng)
    assert (np.sort(drawn) == np.sort(ranks)).all()
    assert spearmanr(drawn.T)[0] == pytest.approx(spearmanr(ranks.T)[0], abs=0.02)
