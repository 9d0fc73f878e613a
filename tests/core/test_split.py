import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

from fewer.data.split import Split
from fewer.data.target import Target
from fewer.selection.posing import pose


@pytest.mark.parametrize("grouped", [False, True])
def test_shuffled_folds_partition_the_rows_and_share_out_a_rare_class(grouped):
    rng = np.random.default_rng(0)
    y, groups = np.arange(1000) < 20, rng.integers(300, size=1000) if grouped else None
    target = Target.of(y, "classification")
    folds = Split(groups).folds(target, 0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(1000))
    assert all(2 <= y[fold.test].sum() <= 6 and 180 <= len(fold.test) <= 220 for fold in folds)
    assert not grouped or all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    assert not np.array_equal(folds[0].test, Split(groups).folds(target, 1)[0].test)


def test_there_are_no_more_folds_than_rows_of_the_rare_class():
    assert len(Split().folds(Target.of(np.arange(100) < 3, "classification"), 0)) == 3


@pytest.mark.parametrize("gap", [0, 7])
@pytest.mark.parametrize("classes", [False, True])
def test_inner_folds_stay_in_the_training_rows_and_keep_the_order_and_its_gap(classes, gap):
    X = np.random.default_rng(0).normal(size=(160, 2))
    problem = pose("tree", X, X[:, 0] > 0 if classes else X[:, 0], cv=TimeSeriesSplit(3, gap=gap))
    for fold in problem.folds:
        for train, test in problem.inner_folds(fold, 3):
            assert train.max() + gap < test.min() and test.max() <= fold.train.max()


def test_inner_folds_follow_the_times_and_not_the_rows():
    rng = np.random.default_rng(0)
    X, times = rng.normal(size=(200, 2)), rng.permutation(200) // 4
    problem = pose("tree", X, X[:, 0] > 0, cv=Split(times=times))
    inner = [each for fold in problem.folds for each in problem.inner_folds(fold, 3)]
    assert len(inner) > 5 and all(times[train].max() < times[test].min() for train, test in inner)


def test_a_part_of_a_target_keeps_its_classes_and_its_positive_one():
    target = Target.of(np.array(["no"] * 6 + ["yes"] * 4), "classification")
    part = target.take(np.arange(5, 10))
    assert part.counts == {"no": 1, "yes": 4} and part.classes[part.positive] == "yes"
