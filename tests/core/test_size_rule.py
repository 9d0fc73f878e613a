from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewer.evaluation.candidate import Candidate
from fewer.evaluation.limits import Limits
from fewer.evaluation.size_rule import SizeRule, smoothed


def choose(front, max_loss=None, rescore=None, n_rows=1000):
    return SizeRule(Limits(1, len(front), max_loss=max_loss), n_rows).choose(front, rescore)


def front(means, spread):
    folds = np.array([-1.0, 0, 1]) * spread
    return [Candidate(frozenset(range(size + 1)), mean, mean + folds) for size, mean in enumerate(means)]


def test_a_negligible_gain_is_not_worth_a_column_and_the_cost_is_told():
    choice = choose(front([0.7, 0.8995, 0.9], spread=0.01))
    assert (choice.chosen.size, choice.best.size) == (2, 3)
    assert choice.loss == pytest.approx(0.0005) and "0.0005" in str(choice)


def test_noisy_folds_do_not_excuse_a_large_loss():
    assert choose(front([0.85, 0.9], spread=0.5)).chosen.size == 2


@pytest.mark.parametrize(("max_loss", "size"), [(0, 3), (0.05, 2), (0.2, 1)])
def test_max_loss_is_the_tolerance(max_loss, size):
    assert choose(front([0.7, 0.85, 0.9], spread=0.01), max_loss).chosen.size == size


def test_fresh_folds_overrule_a_lucky_score():
    choice = choose(front([0.88, 0.9], spread=0.03), None, lambda subsets: np.array([[0.86] * 3, [0.84] * 3]))
    assert choice.chosen.size == 1 and choice.on_fresh_folds


def test_a_loss_is_paid_for_by_halvings():
    means = np.full(1024, 0.5)
    means[[0, 255, 767, 1023]] = 0.86, 0.894, 0.8975, 0.9
    assert choose(front(means, spread=0)).chosen.size == 256
    means[0] = 0.885
    assert choose(front(means, spread=0)).chosen.size == 1


def test_near_a_perfect_score_less_is_given_up():
    assert choose(front([0.987, 0.99], spread=0.001)).chosen.size == 2
    assert choose(front([0.887, 0.89], spread=0.001)).chosen.size == 1


def test_a_perfect_score_on_few_rows_is_not_worth_any_number_of_columns():
    assert choose(front([0.999, 1.0], spread=0), n_rows=50).chosen.size == 1
    assert choose(front([0.999, 1.0], spread=0), n_rows=50_000).chosen.size == 2


def test_a_knee_is_kept_and_a_lucky_spike_is_not():
    assert choose(front([0.6, 0.7, 0.8, 0.9, *[0.899] * 12], spread=0.01)).chosen.size == 4
    means = np.array([0.6, 0.7, 0.8, *[0.9] * 29])
    means[15] = 0.912
    assert choose(front(means, spread=0.001)).chosen.size == 16
    luck = np.random.default_rng(0).normal(size=(32, 1)) * [-0.02, 0, 0.02]
    noisy = [
        replace(each, fold_scores=each.fold_scores + own) for each, own in zip(front(means, 0.05), luck, strict=True)
    ]
    assert choose(noisy).chosen.size < 8


def test_smoothing_is_a_weighted_straight_line_through_each_point_s_neighbours():
    places, scores = np.log2(np.arange(1, 20)), np.random.default_rng(0).normal(0.8, 0.01, 19)
    for at, found in enumerate(smoothed(scores, places, 0.02)):
        weights = np.exp(-0.5 * (((places - places[at]) / 0.8) ** 2 + ((scores - scores[at]) / 0.02) ** 2))
        assert found == pytest.approx(np.polyval(np.polyfit(places, scores, 1, w=weights**0.5), places[at]))


@given(st.lists(st.floats(-5, 1), min_size=1, max_size=30), st.floats(0, 0.3))
def test_the_loss_is_within_the_tolerance(means, spread):
    choice = choose(front(means, spread))
    assert 0 <= choice.loss <= choice.tolerance + 1e-12


def test_a_rival_must_win_by_more_on_few_rows():
    (rival,), (safe,) = front([0.8], spread=0.05), front([0.8], spread=-0.05)
    few, many = (SizeRule(Limits(1, 1), count).doubt(rival, safe) for count in (100, 3000))
    assert few == pytest.approx(30 * many) and many > 0


def test_folds_that_differ_for_every_set_alike_blur_no_knee():
    assert choose(front([-3, -2.4, -1.9, -1.5, -1.502, -1.504, -1.506, -1.509], spread=1)).chosen.size == 4
