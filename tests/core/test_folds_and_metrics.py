import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, get_scorer
from sklearn.model_selection import TimeSeriesSplit

from fewer.data.folds import shuffled_folds
from fewer.errors import InputError
from fewer.metrics.scoring import Metric, neg_log_loss
from fewer.selection.posing import pose


@pytest.mark.parametrize("grouped", [False, True])
def test_shuffled_folds_partition_the_rows_and_share_out_a_rare_class(grouped):
    rng = np.random.default_rng(0)
    y, groups = np.arange(1000) < 20, rng.integers(300, size=1000) if grouped else None
    folds = shuffled_folds(y, groups, 5, stratify=True, seed=0)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(1000))
    assert all(2 <= y[fold.test].sum() <= 6 and 180 <= len(fold.test) <= 220 for fold in folds)
    assert not grouped or all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    assert not np.array_equal(folds[0].test, shuffled_folds(y, groups, 5, stratify=True, seed=1)[0].test)


def test_there_are_no_more_folds_than_rows_of_the_rare_class():
    assert len(shuffled_folds(np.arange(100) < 3, None, 5, stratify=True, seed=0)) == 3


def test_inner_folds_stay_in_the_training_rows_and_in_time_order():
    X = np.random.default_rng(0).normal(size=(60, 2))
    problem = pose("tree", X, X[:, 0], cv=TimeSeriesSplit(3))
    for fold in range(3):
        for train, test in problem.inner_folds(fold, 3):
            assert train.max() < test.min() and test.max() <= problem.folds[fold].train.max()


def test_log_loss_is_scikit_learns_and_survives_an_absent_class():
    X, y = make_classification(n_classes=3, n_informative=4, random_state=0)
    model, weights = LogisticRegression().fit(X, y), np.arange(100.0)
    assert neg_log_loss(model, X, y, weights) == pytest.approx(
        get_scorer("neg_log_loss")(model, X, y, sample_weight=weights)
    )
    assert np.isfinite(neg_log_loss(model, X[y > 0], y[y > 0]))
    assert np.isfinite(neg_log_loss(LogisticRegression().fit(X[y > 0], y[y > 0]), X, y))


def test_with_text_labels_the_rarer_class_is_the_positive_one():
    X, y = make_classification(weights=[0.8], flip_y=0.2, random_state=0)
    y = np.array(["stay", "leave"])[y]
    model = LogisticRegression().fit(X, y)
    assert Metric.of("f1", model, y).scorer(model, X, y) == f1_score(y, model.predict(X), pos_label="leave")


def test_an_unknown_metric_suggests_the_nearest():
    with pytest.raises(InputError, match="did you mean 'roc_auc'"):
        Metric.of("rocauc", LogisticRegression(), np.arange(2))
