import math

import numpy as np
import pytest

from fewer.data.units import pack, unpack
from fewer.errors import Stopped
from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.limits import Limits
from fewer.running.budget import Budget
from tests.core.made_up import Formula


def sets(*each):
    return [frozenset(units) for units in each]


def test_a_repeat_comes_from_the_cache():
    fitter = Formula(4, lambda subset, fold: sum(subset) + fold)
    evaluator = Evaluator(fitter)
    assert evaluator.score(sets([1], [1, 2], [1], [])).tolist() == [3, 5, 3, -math.inf]
    assert evaluator.score(sets([2, 1])).tolist() == [5]
    assert (fitter.fits, evaluator.history.count) == (10, 2)


def test_the_best_has_the_top_score_then_fewer_units_then_the_earlier_ones():
    evaluator = Evaluator(Formula(5, lambda subset, fold: min(len(subset), 2)))
    evaluator.score(sets([0, 1, 2], [2, 3], [1, 4], [0], [1, 3]))
    assert evaluator.best.subset == {1, 3}


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_score_that_is_missing_on_one_fold_is_a_failure(bad):
    evaluator = Evaluator(Formula(3, lambda subset, fold: bad if 0 in subset and fold == 2 else -sum(subset)))
    assert evaluator.score(sets([0], [1])).tolist() == [-math.inf, -1]
    assert evaluator.history["status"].tolist() == ["failed", "ok"]
    assert evaluator.best.subset == {1}


def test_a_size_outside_the_limits_is_scored_but_cannot_win():
    evaluator = Evaluator(Formula(4, lambda subset, fold: len(subset)), Limits(1, 2))
    evaluator.score(sets([0, 1, 2], [0, 1]))
    assert [each.size for each in evaluator.front] == [2]


def test_max_evaluations_cuts_a_batch_exactly():
    evaluator = Evaluator(Formula(6, lambda subset, fold: sum(subset)), budget=Budget(max_evaluations=4))
    with pytest.raises(Stopped, match="max_evaluations"):
        evaluator.score(sets(*([unit] for unit in range(6))))
    assert (evaluator.history.count, evaluator.best.subset) == (4, {3})


def test_patience_counts_steps_without_a_gain_and_starts_again_with_each_stage():
    evaluator = Evaluator(Formula(6, lambda subset, fold: sum(subset)), budget=Budget(patience=2))
    for unit in (3, 1, 4, 2, 0):
        evaluator.score(sets([unit]))
    with pytest.raises(Stopped, match="patience"):
        evaluator.score(sets([5]))
    evaluator.begin("next")
    assert evaluator.score(sets([5])) == [5]


@pytest.mark.parametrize("size", [1, 64, 65, 3000])
def test_keys_give_back_their_units(size):
    units = np.sort(np.random.default_rng(size).choice(70_000, size, replace=False))
    assert unpack(pack(frozenset(units.tolist()), 70_000)).tolist() == units.tolist()


def forward(seed, racing):
    rng = np.random.default_rng(seed)
    gains, noise = rng.exponential(0.03, 30), rng.normal(0, 0.01, (30, 10))
    fitter = Formula(30, lambda subset, fold: sum(gains[unit] + noise[unit, fold] for unit in sorted(subset)), 10)
    evaluator, current = Evaluator(fitter, racing=racing), frozenset()
    for _ in range(5):
        batch = [current | {unit} for unit in range(30) if unit not in current]
        current = batch[evaluator.score(batch, bar=math.inf).argmax()]
    return current, fitter.fits, evaluator.history


def test_racing_halves_the_fits_and_keeps_the_winner():
    raced, full = ([forward(seed, racing) for seed in range(10)] for racing in (True, False))
    assert sum(ours[0] == theirs[0] for ours, theirs in zip(raced, full, strict=True)) >= 9
    assert sum(run[1] for run in raced) < sum(run[1] for run in full) / 2
    history = raced[0][2]
    assert set(history["status"]) == {"ok", "raced"}
    assert np.isnan(history["mean_test_score"][history["status"] == "raced"]).all()


def test_a_candidate_never_races_a_larger_one_and_is_finished_when_asked_for_in_full():
    evaluator = Evaluator(Formula(4, lambda subset, fold: 10 * len(subset) - sum(subset)), racing=True)
    evaluator.score(sets([0, 1]))
    assert evaluator.score(sets([3], [2, 3]), bar=100.0).tolist() == [7, -math.inf]
    assert evaluator.score(sets([2, 3])) == [15]


def test_a_batch_is_read_no_further_than_the_budget_reaches():
    evaluator = Evaluator(Formula(9, lambda subset, fold: sum(subset)), budget=Budget(max_evaluations=3))
    evaluator.score(sets([1]))
    batch = iter(sets([0], [1], [0], [2], [3], [4]))
    with pytest.raises(Stopped, match="max_evaluations"):
        evaluator.score(batch)
    assert (evaluator.best.subset, list(batch)) == ({2}, [{4}])


@pytest.mark.parametrize("n_folds", [2, 5, 30])
def test_means_and_spreads_are_numpys_to_the_last_bit(n_folds):
    scores = np.random.default_rng(0).normal(size=(9, n_folds))
    evaluator = Evaluator(Formula(9, lambda subset, fold: scores[min(subset), fold], n_folds))
    assert evaluator.score(sets(*([unit] for unit in range(9)))).tolist() == scores.mean(axis=1).tolist()
    assert evaluator.history["std_test_score"].tolist() == scores.std(axis=1).tolist()
