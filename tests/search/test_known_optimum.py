"""Each search on made-up scores."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewer.search import (
    Annealing,
    Boruta,
    Elimination,
    Exhaustive,
    Genetic,
    HillClimbing,
    Pareto,
    Random,
    Sequential,
)
from tests.search.scripted import distance_to, run, scripted, winner

STOCHASTIC = [
    HillClimbing(60),
    HillClimbing(60, 0.3, 0.5, swaps=0.2, restarts=2, neighbours=2),
    HillClimbing(60, "1/p"),
    Annealing(60),
    Genetic(8, 6),
    Genetic(8, 6, mutation=(0.5, 0.1), elites=0, start=0.9),
    Pareto(60),
    Random(60),
    Random(60, share=0.5),
]
SEQUENTIAL = [
    Sequential(direction, **options)
    for direction in ("forward", "backward")
    for options in (
        {},
        {"floating": True},
        {"step": 3, "floating": True},
        {"early_dropping": 0.5},
        {"step": 2, "early_dropping": 1},
    )
]


def random_table(width, seed):
    table = np.random.default_rng(seed).random(2**width)
    return lambda subset: table[sum(1 << unit for unit in subset)]


def every_subset(width):
    return [frozenset(each) for size in range(1, width + 1) for each in combinations(range(width), size)]


def asked(chain):
    return chain.evaluator.fitter.asked


@pytest.mark.parametrize(
    "search",
    [
        HillClimbing(),
        HillClimbing(mutation="1/p"),
        Annealing(),
        Genetic(30, 40),
        Pareto(),
        Sequential(),
        Sequential("backward"),
    ],
    ids=repr,
)
def test_finds_the_one_best_of_a_billion(search):
    assert winner(search, distance_to({3, 11, 12, 20, 29}), 30) == {3, 11, 12, 20, 29}


@pytest.mark.parametrize("search", [Exhaustive(), HillClimbing(), Annealing(), Genetic(), Pareto(), Random()], ids=repr)
def test_finds_the_best_of_a_small_table_with_no_structure(search):
    score = random_table(5, seed=1)
    assert winner(search, score, 5) == max(every_subset(5), key=score)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from([*STOCHASTIC, *SEQUENTIAL, Exhaustive()]), st.integers(1, 9), st.data())
def test_limits_and_kept_units_hold_by_construction(search, width, data):
    largest = data.draw(st.integers(1, width))
    smallest = data.draw(st.integers(1, largest))
    keep = data.draw(st.frozensets(st.integers(0, width - 1), max_size=largest))
    chain = run(search, random_table(width, 0), width, smallest=smallest, largest=largest, keep=keep)
    assert chain.evaluator.best is not None
    assert all(keep <= subset for subset in asked(chain))
    assert len(set(asked(chain))) == len(asked(chain))
    if not isinstance(search, Sequential):
        assert all(smallest <= len(subset) <= largest for subset in asked(chain))


@pytest.mark.parametrize("search", [HillClimbing(50), Annealing(50), Genetic(10, 5), Pareto(50)], ids=repr)
def test_starts_small_on_a_wide_table_and_says_what_is_near(search):
    chain = run(search, lambda subset: hash(subset) % 100, 50_000)
    assert max(map(len, asked(chain))) < 40
    assert sum(near is None for near in chain.evaluator.fitter.hints) <= 10


@pytest.mark.parametrize("search", [HillClimbing(200), Annealing(200), Genetic(10, 20), Pareto(400, 10)], ids=repr)
def test_a_prior_leads_to_units_that_chance_would_miss(search):
    class Rank(Exhaustive):
        def run(self, evaluator, given, rng):
            return type(given)(given.pool, prior=-np.arange(5000.0))

    wanted = set(range(10, 40))
    assert len(winner([Rank(), search], distance_to(wanted), 5000) & wanted) >= 5
    assert len(winner(search, distance_to(wanted), 5000) & wanted) < 5


@pytest.mark.parametrize("second", [HillClimbing(9), Annealing(9), Genetic(4, 2), Pareto(9)], ids=repr)
def test_a_stage_starts_from_the_best_of_the_one_before(second):
    first = run(Sequential(), distance_to(range(15)), 100)
    chain = run([Sequential(), second], distance_to(range(15)), 100)
    assert frozenset(range(15)) in chain.evaluator.fitter.hints[len(asked(first)) :]


def test_hill_climbing_as_published_starts_at_half_and_flips_at_the_rate():
    chain = run(HillClimbing(100, 0.02, 0.5), lambda subset: 0, 500)
    subsets = asked(chain)
    assert len(subsets) == 101
    assert 210 < len(subsets[0]) < 290
    assert 9 < np.mean([len(a ^ b) for a, b in pairwise(subsets)]) < 11  # an equal score is accepted


def test_a_decaying_mutation_falls_from_its_first_rate_to_its_last():
    subsets = asked(run(HillClimbing(200, (0.05, 0.001), 0.5), lambda subset: 0, 2000))
    flips = [len(a ^ b) for a, b in pairwise(subsets)]
    assert np.mean(flips[:10]) > 75
    assert np.mean(flips[-10:]) < 5


def test_swaps_keep_the_size_of_a_given_start():
    subsets = asked(run(HillClimbing(30, start=[1, 2, 3], swaps=1), lambda subset: 0, 100))
    assert subsets[0] == {1, 2, 3}
    assert set(map(len, subsets)) == {3}


def test_restarts_leave_a_trap():
    def score(subset):
        return 5 if subset == set(range(30, 40)) else 10 * (0 in subset) * (len(subset & set(range(30, 40))) < 4)

    assert 0 not in winner(HillClimbing(300, start=range(30, 40), restarts=0), score, 40)
    assert 0 in winner(HillClimbing(300, start=range(30, 40), restarts=4), score, 40)


@pytest.mark.parametrize("search", [HillClimbing, Annealing, Genetic])
def test_a_stuck_search_starts_afresh(search):
    def score(subset):
        return max(-len(subset ^ trap), 1 - 3 * len(subset ^ {0, 1}))

    trap = set(range(2, 14))
    assert winner(search(start=trap), score, 14) == {0, 1}


def test_annealing_takes_the_published_schedule():
    assert len(asked(run(Annealing(temperature=1.0, cooling=0.99, stop=0.01), distance_to({1}), 500))) == 1 + 459


def test_a_calibrated_temperature_makes_the_scale_of_the_metric_irrelevant():
    score = random_table(12, seed=2)
    assert asked(run(Annealing(300), score, 12)) == asked(run(Annealing(300), lambda subset: score(subset) * 1024, 12))


def test_annealing_accepts_losses_only_while_it_is_warm():
    def parents(temperature):
        hints = run(Annealing(100, temperature), distance_to({1, 2}), 60).evaluator.fitter.hints[1:]
        return np.diff([distance_to({1, 2})(near) for near in hints])

    assert parents(5).min() < 0 <= parents(1e-6).min()


def test_pareto_finds_the_whole_front_against_costs():
    rng = np.random.default_rng(3)
    worth, costs = rng.integers(1, 50, 10), rng.integers(1, 10, 10).astype(float)
    points = sorted({(costs[list(each)].sum(), -worth[list(each)].sum()) for each in every_subset(10)})
    truth = [-loss for place, (_, loss) in enumerate(points) if all(loss < other for _, other in points[:place])]
    chain = run(Pareto(700), lambda subset: worth[list(subset)].sum(), 10, costs=costs)
    assert [each.score for each in chain.evaluator.history.best_by_cost] == truth


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_sequential_moves_are_the_greedy_ones_and_ties_go_to_the_lowest_unit(direction):
    def score(subset):
        return round(random_table(7, seed=4)(subset) * 3)

    pool = frozenset(range(7))
    current = frozenset() if direction == "forward" else pool
    for subset, found in Sequential(direction).moves(scripted(score, 7), current, pool):
        movable = sorted(pool - current if direction == "forward" else current)
        current = max((current ^ {unit} for unit in movable), key=score)
        assert (subset, found) == (current, score(current))
    assert len(current) == (7 if direction == "forward" else 1)


def test_floating_removes_a_decoy_and_never_the_kept_unit():
    table = {(0, 1): 5, (0, 1, 2): 6, (0, 1, 2, 3): 8, (0, 2, 3): 7, (0, 2, 3, 4): 9}

    def score(subset):
        return table.get(tuple(sorted(subset)), 1 if 0 in subset else 99)

    assert winner(Sequential(), score, 6, keep={0}) == {0, 1, 2, 3}
    chain = run(Sequential(floating=True), score, 6, keep={0})
    assert chain.evaluator.best.subset == {0, 2, 3, 4}
    for best in chain.evaluator.front:
        assert best.score == max(score(subset) for subset in asked(chain) if len(subset) == best.size)


def test_a_long_step_is_shortened_to_land_on_the_limit():
    moves = Sequential(step=3).moves(scripted(sum, 10, largest=7), frozenset(), frozenset(range(10)))
    assert [sorted(subset) for subset, _ in moves] == [[7, 8, 9], [4, 5, 6, 7, 8, 9], [3, 4, 5, 6, 7, 8, 9]]


def test_early_dropping_saves_work_and_recalls_a_unit_that_helps_late():
    def score(subset):
        alone = sum(10 - unit for unit in subset & set(range(6))) - 0.01 * sum(subset)
        return alone + 5 * ({0, 1, 2, 99} <= subset)

    plain, quick = (run(Sequential(early_dropping=share), score, 100, largest=7) for share in (0, 0.4))
    assert quick.evaluator.best.subset == plain.evaluator.best.subset == {*range(6), 99}
    assert len(asked(quick)) < 0.6 * len(asked(plain))


def test_forward_search_ends_after_its_lookahead():
    assert max(map(len, asked(run(Sequential(lookahead=3), distance_to({1, 2}), 30)))) == 5
    assert max(map(len, asked(run(Sequential(lookahead=None), distance_to({1, 2}), 30)))) == 30


@pytest.mark.parametrize("search", [*SEQUENTIAL, HillClimbing(), Annealing(), Genetic(), Pareto()], ids=repr)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_search_goes_on_through_sizes_at_which_everything_fails(search):
    assert len(winner(search, lambda subset: np.nan if len(subset) in (1, 2, 3, 6, 7) else len(subset), 7)) in (4, 5)


@pytest.mark.parametrize(
    ("search", "sizes"),
    [
        (Elimination(7), [40, 33, 26, 19, 12, 5, 2]),
        (Elimination(0.25, shrinking=False), [40, 30, 20, 10, 2]),
        (Elimination(0.5), [40, 20, 10, 5, 3, 2]),
    ],
)
def test_elimination_steps(search, sizes):
    assert search.sizes(40, 2, 40) == sizes


def test_elimination_lands_on_the_size_cap_and_drops_the_weakest():
    chain = run(Elimination(7), len, 20, largest=4, keep={0}, importance=lambda unit, rng: unit)
    assert chain.evaluator.best.subset == {0, 17, 18, 19}


def test_boruta_sorts_units_by_how_often_they_beat_the_best_copy():
    rounds = iter(range(1000))

    def importance(unit, rng):
        return 2 * (next(rounds) % 2) if unit == 2 else 2 * (unit < 2)

    chain = run(Boruta(30), len, 20, keep={7}, importance=importance)
    assert chain.handoff.verdicts == {"confirmed": {0, 1, 7}, "tentative": {2}, "rejected": set(range(3, 20)) - {7}}
    assert chain.handoff.pool == {0, 1, 7}
    assert chain.handoff.prior[1] > chain.handoff.prior[2] > chain.handoff.prior[3]
    assert winner(Boruta(30, keep_tentative=True), len, 20, importance=importance) == {0, 1, 2}


def test_boruta_makes_up_the_minimum_from_the_best_ranked_and_says_so():
    chain = run(Boruta(), len, 20, smallest=2, importance=lambda unit, rng: unit / 1000)
    assert chain.handoff.pool == {18, 19}
    assert "found 0 relevant" in chain.evaluator.notes[0]
