import numpy as np
import pytest

from fewer.evaluation.candidate import Candidate
from fewer.evaluation.size_rule import smallest_within_tolerance


def choose(front, max_loss=None, rescore=None, n_rows=1000):
    return smallest_within_tolerance(front, len, max_loss, rescore, n_rows)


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


def test_a_loss_is_paid_for_by_halvings_and_is_capped():
    means = np.full(1024, 0.5)
    means[[0, 255, 767, 1023]] = 0.87, 0.894, 0.8975, 0.9
    assert choose(front(means, spread=0.01)).chosen.size == 256
    means[0] = 0.885
    assert choose(front(means, spread=0.01)).chosen.size == 1


def test_near_a_perfect_score_less_is_given_up():
    assert choose(front([0.986, 0.99], spread=0.001)).chosen.size == 2
    assert choose(front([0.886, 0.89], spread=0.001)).chosen.size == 1


def test_a_perfect_score_on_few_rows_is_not_worth_any_number_of_columns():
    assert choose(front([0.999, 1.0], spread=0), n_rows=50).chosen.size == 1
    assert choose(front([0.999, 1.0], spread=0), n_rows=50_000).chosen.size == 2
