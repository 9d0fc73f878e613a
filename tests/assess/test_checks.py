from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from scipy import stats

from fewer.assess import inference
from fewer.assess.columns.association import association
from fewer.assess.columns.leaks import find_leaks
from fewer.assess.outer import FoldResult, Outer
from fewer.assess.remarks import _loss_warnings
from fewer.assess.sample import Sample
from fewer.assess.scale import Scale
from fewer.data.columns import Columns
from fewer.data.target import Target
from fewer.data.units import Units
from tests.assess.tables import planted, visits


def sample_of(X, y, classify=False):
    columns = Columns(X)
    return Sample.of(columns, Units(columns), Target.of(y, "classification" if classify else "regression"), 0)


def leaks_of(frame, groups=None):
    X, y, classify = frame.drop("y"), frame["y"].to_numpy(), not frame["y"].dtype.is_float()
    return [leak.columns for leak in find_leaks(sample_of(X, y, classify), y, classify, groups, X.columns)]


@pytest.mark.parametrize(
    ("y", "leaks"),
    [
        (pl.col("y"), []),
        (pl.col("b").exp(), [["b"]]),
        (pl.col("b") ** 2, [["b"]]),
        (pl.col("b") > 1, [["b"]]),
        (pl.col("a") - 3 * pl.col("noise1") + 7, [["a", "noise1"]]),
    ],
)
def test_leaks(y, leaks):
    assert leaks_of(planted().with_columns(y=y)) == leaks


def test_a_product_is_a_leak():
    frame = planted().select(pl.all().exp()).with_columns(y=pl.col("a") * pl.col("b"))
    assert leaks_of(frame) == [["a", "b"]]


@pytest.mark.parametrize("flaw", [None, 0, -9999])
@pytest.mark.parametrize("y", [pl.col("a") + 2 * pl.col("b"), (pl.col("a") * pl.col("b")).round(2)])
@pytest.mark.parametrize("spoilt", ["a", "y"])
def test_a_few_flawed_cells_do_not_hide_a_combination(flaw, y, spoilt):
    frame = planted(noise=40).with_columns(pl.col("a", "b").exp() * 5).with_columns(y=y)
    is_flawed = pl.int_range(pl.len()) % 25 == 0
    frame = frame.with_columns(pl.when(is_flawed).then(flaw).otherwise(spoilt).alias(spoilt))
    assert ["a", "b"] in leaks_of(frame.drop_nulls("y"))


def test_a_product_with_zeros_and_negative_numbers_is_a_leak():
    assert leaks_of(planted().with_columns(pl.col("a").round()).with_columns(y=pl.col("a") * pl.col("b"))) == [
        ["a", "b"]
    ]


@pytest.mark.parametrize("cut", [0, 1])
def test_a_few_flipped_labels_do_not_hide_a_leak(cut):
    flipped = pl.Series(np.random.default_rng(0).random(500) < 0.05)
    assert leaks_of(planted(500).with_columns(y=(pl.col("b") > cut) ^ flipped)) == [["b"]]


@pytest.mark.parametrize(("share", "flips"), [(0.5, 0.08), (0.1, 0.04), (0.03, 0.01)])
@pytest.mark.parametrize("seed", range(3))
def test_flips_do_not_hide_the_leak_of_a_rare_class(share, flips, seed):
    rng = np.random.default_rng(seed)
    x, flipped = rng.random(800), rng.random(800) < flips
    assert leaks_of(pl.DataFrame({"copy": (x < share) ^ flipped, "y": x < share})) == [["copy"]]
    assert leaks_of(pl.DataFrame({"x": x, "y": (x < share) ^ flipped})) == [["x"]]
    assert leaks_of(pl.DataFrame({"x": x, "y": (abs(x - 0.5) < share / 2) ^ flipped})) == [["x"]]


@pytest.mark.parametrize("share", [0.5, 0.1, 0.03])
def test_strong_honest_columns_are_seldom_taken_for_leaks(share):
    rng = np.random.default_rng(0)
    y, apart = rng.random(600) < share, np.sqrt(2) * stats.norm.ppf(0.95)  # an AUC of 0.95
    assert len(leaks_of(pl.DataFrame(rng.normal(size=(600, 20)) + apart * y[:, None]).with_columns(y=y))) <= 1


@pytest.mark.parametrize("blank", [None, 0])
def test_blanks_do_not_hide_a_leak(blank):
    frame = planted().with_columns(y="b", b=pl.when(pl.int_range(pl.len()) % 4 > 0).then("b").otherwise(blank))
    assert leaks_of(frame) == [["b"]]


def test_forgiveness_makes_no_leak_of_an_honest_column_or_a_rare_target():
    frame = planted(600)
    assert leaks_of(frame.with_columns(y=pl.col("b") + 0.5 * pl.col("noise0") > 0)) == []
    assert leaks_of(frame.with_columns(y=pl.int_range(pl.len()) % 30 == 0)) == []
    assert leaks_of(frame.with_columns(y=(pl.col("y") - 2).clip(0))) == []


def test_gaps_and_levels_can_leak():
    frame, churned = planted(classes=True), pl.col("y") == "yes"
    assert leaks_of(frame.with_columns(left_on=pl.when(churned).then("noise0"))) == [["left_on"]]
    assert leaks_of(frame.with_columns(reason=pl.when(churned).then(pl.lit("price")))) == [["reason"]]


def test_a_sorted_or_wide_table_does_not_leak_by_chance():
    assert leaks_of(planted(classes=True).with_columns(flag=pl.col("noise0") > 2).sort("y")) == []
    rng = np.random.default_rng(0)
    assert leaks_of(pl.DataFrame(rng.normal(size=(30, 3000))).with_columns(y=rng.normal(size=30))) == []


def test_a_groups_own_attribute_is_no_leak():
    frame = visits("subject", 30, 20).with_columns(
        y=pl.col("y").mean().over("subject"), height=pl.col("x").mean().over("subject")
    )
    assert leaks_of(frame.drop("subject"), frame["subject"].to_numpy()) == []


def test_association_is_spearman_the_correlation_ratio_and_cramers_v():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    z, p, q = (x + rng.normal(size=3000) for _ in range(3))
    p, q = np.digitize(p, [-1, 0, 1]), np.digitize(q, [-0.5, 0.5])
    X = pl.DataFrame(
        {"x": x, "z": z, "p": p.astype(str), "q": q.astype(str), "noise": rng.integers(0, 30, 3000).astype(str)}
    )
    found = association(sample_of(X, x), np.arange(5))
    ranks = stats.rankdata(x)
    ratio = np.sqrt((np.bincount(p, ranks) / np.bincount(p))[p].var() / ranks.var())
    cramer = stats.contingency.association(stats.contingency.crosstab(p, q).count)
    assert [found[0, 1], found[0, 2], found[2, 3]] == pytest.approx(
        [stats.spearmanr(x, z)[0], ratio, cramer], abs=0.005
    )
    assert found == pytest.approx(found.T)
    assert found[4, :4].max() < 0.08


def test_a_sample_keeps_a_rare_class():
    y = np.arange(100_000) % 5_000 == 0
    assert y[Target.of(y, "classification").sample(1_000, 0, per_class=100)].sum() == 20


def test_the_interval_is_wider_than_that_of_independent_folds():
    values = np.array([0.1, 0.3, 0.2, 0.25, 0.15])
    naive = stats.ttest_1samp(values, 0).confidence_interval()
    assert inference.interval(values, 0).low == pytest.approx(naive.low)
    assert inference.interval(values, 0.25).high - 0.2 == pytest.approx(1.5 * (naive.high - 0.2))


@pytest.mark.parametrize(
    ("everything", "selected", "verdict"),
    [
        (0.8, 0.9, "better"),
        (0.8, 0.7, "worse"),
        (0.8, 0.8, "same"),
        (0.8, 0.78, "unclear"),
        (0.6, 0.6, "unclear"),
        (0.5, 0.5, "no signal"),
        (0.4, 0.5, "no signal"),
    ],
)
def test_verdicts(everything, selected, verdict):
    jitter = [-0.005, 0.005, 0, 0.01, -0.01]
    study = Mock(scale=Scale("roc_auc", True, (0, 1)), test_to_train=0.25, **{"options.max_loss": None})
    study.problem.folds = jitter
    results = [FoldResult(frozenset(), 0.5, everything + each, selected - each, np.nan, None, []) for each in jitter]
    assert Outer(study, results).verdict == verdict


@pytest.mark.parametrize(
    ("everything", "selected", "is_said"),
    [
        ([0.5, 0.6, 0.47, 0.55, 0.53], [0.52, 0.53, 0.51, 0.52, 0.52], False),
        ([0.7] * 5, [0.6, 0.72, 0.58, 0.7, 0.62], True),
    ],
)
def test_a_loss_is_a_share_only_of_a_clear_gain(everything, selected, is_said):
    study = Mock(scale=Scale("roc_auc", True, (0, 1)), test_to_train=0.25, **{"options.max_loss": None})
    study.problem.folds = selected
    pairs = zip(everything, selected, strict=True)
    outer = Outer(study, [FoldResult(frozenset(), 0.5, *pair, np.nan, None, []) for pair in pairs])
    assert outer.verdict == "unclear"
    assert any("gives up" in warning for warning in _loss_warnings(outer)) == is_said


def test_stability_is_one_for_agreement_and_zero_for_chance():
    rng = np.random.default_rng(0)
    assert inference.stability([frozenset({1, 2})] * 3, 2) == 1
    drawn = [frozenset(rng.permutation(50)[:10].tolist()) for _ in range(200)]
    assert inference.stability(drawn, 50) == pytest.approx(0, abs=0.01)
