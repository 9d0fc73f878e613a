import numpy as np
import pytest

from fewer.scoring.candidate import Candidate
from fewer.scoring.size_rule import smallest_within_tolerance


def front(means, spread):
    folds = np.array([-1.0, 0, 1]) * spread
    return [Candidate(frozenset(range(size + 1)), mean, mean + folds) for size, mean in enumerate(means)]


def test_a_negligible_gain_is_not_worth_a_column_and_the_cost_is_told():
    choice = smallest_within_tolerance(front([0.7, 0.8995, 0.9], spread=0.01), len, None, None)
    assert (choice.chosen.size, choice.best.size) == (2, 3)
    assert choice.loss == pytest.approx(0.0005) and "0.0005" in str(choice)


def test_noisy_folds_do_not_excuse_a_large_loss():
    assert smallest_within_tolerance(front([0.85, 0.9], spread=0.5), len, None, None).chosen.size == 2


@pytest.mark.parametrize(("max_loss", "size"), [(0, 3), (0.05, 2), (0.2, 1)])
def test_max_loss_is_the_tolerance(max_loss, size):
    assert smallest_within_tolerance(front([0.7, 0.85, 0.9], spread=0.01), len, max_loss, None).chosen.size == size


def test_fresh_folds_overrule_a_lucky_score():
    choice = smallest_within_tolerance(
        front([0.88, 0.9], spread=0.03), len, None, lambda subsets: np.array([[0.86] * 3, [0.84] * 3])
    )
    assert choice.chosen.size == 1 and choice.on_fresh_folds


def test_a_loss_is_paid_for_by_halvings_and_is_capped():
    means = np.full(64, 0.5)
    means[[0, 15, 47, 63]] = 0.88, 0.894, 0.8975, 0.9
    assert smallest_within_tolerance(front(means, spread=0.01), len, None, None).chosen.size == 16


def test_near_a_perfect_score_less_is_given_up():
    assert smallest_within_tolerance(front([0.986, 0.99], spread=0.001), len, None, None).chosen.size == 2
    assert smallest_within_tolerance(front([0.886, 0.89], spread=0.001), len, None, None).chosen.size == 1
