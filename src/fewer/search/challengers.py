"""Other rankings, tried against the curve so far at the sizes that matter."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.curves import top
from fewer.evaluation.evaluator import Evaluator
from fewer.models.families import family_of
from fewer.models.named import own_booster, with_own
from fewer.search.base import Handoff, Search
from fewer.search.elimination import Elimination

POOL = 64
"""A challenger reorders this many of the leading units, or three times the size so far."""
MOST_SIZES, SECONDS = 4, 0.5
"""For each challenger. It is tried at one size at least."""
LASSO_ROWS = 20_000


@dataclass(eq=False, repr=False)
class Challengers(Search):
    """A lasso's ranking is always tried. Trees' rankings pay for their time only where a limit presses on the answer.

    Parameters
    ----------
    rows : Trees rank on a sample of about this many rows.
    always : Whether to try any ranking when no limit presses.
    """

    rows: int | None = None
    always: bool = True
    adds_to_curve = True

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> None:
        if (ranks := given.ranks()) is None or (choice := evaluator.choice()) is None or not evaluator.evaluations_left:
            return
        presses = evaluator.limits.press_on(choice.chosen.size) and choice.chosen.size < evaluator.n_units
        presses |= evaluator.costs is not None
        if evaluator.costs is not None:
            self._follow_prices(evaluator)
        pool = leading(ranks, choice.chosen.size, evaluator.required)
        for others in self._rankings(evaluator, pool, ranks, presses) if presses or self.always else ():
            challenge(evaluator, others)
        if evaluator.limits.max_loss is not None and evaluator.costs is None:
            _bisect(evaluator, ranks)

    def _rankings(self, evaluator: Evaluator, pool: Subset, ranks: np.ndarray, presses: bool) -> Iterator[np.ndarray]:
        problem, known = evaluator.problem, evaluator.rankings
        if problem.target.is_vector and problem.columns.n_rows <= LASSO_ROWS:
            yield evaluator.rank("lasso", pool, ranks)
        if not presses:
            return
        own, forest = family_of(problem.estimator), evaluator.proxy(self.rows)
        rankers = [forest] * (own.name != "forest")
        if own.gains is None and (booster := own_booster(forest.problem.target, forest.problem.columns)) is not None:
            rankers.append(evaluator.beside(forest.fitter.with_problem(with_own(forest.problem, booster))))
        for ranker in rankers:
            if (name := family_of(ranker.problem.estimator).name) not in known:
                ranker.eliminate(pool, _sizes(evaluator, len(pool)), "distinct", ranks)
            if known[name] is not ranks:
                yield known[name]

    def _follow_prices(self, evaluator: Evaluator) -> None:
        """A forest shares importance among near copies, so it knows the cheap ones too."""
        forest, everything = evaluator.beside(evaluator.proxy(self.rows).fitter), frozenset(range(evaluator.n_units))
        forest.eliminate(everything, _sizes(evaluator, len(everything)), "priced")
        sizes = sorted({each.size for each in forest.history.best_by_cost})
        if sizes and (choice := forest.choice()):
            sizes.sort(key=lambda size: abs(np.log(size / choice.chosen.size)))
            evaluator.curve(evaluator.rankings["priced"], sizes[: 2 * MOST_SIZES])


def leading(ranks: np.ndarray, size: int, required: Subset) -> Subset:
    return frozenset(top(ranks[0], max(POOL, 3 * size), required).tolist())


def challenge(evaluator: Evaluator, ranks: np.ndarray) -> None:
    """At the chosen size and just below it, admit the ranking's points that beat the curve by more than doubt."""
    if (choice := evaluator.choice()) is None:
        return
    most = min(choice.chosen.size, np.isfinite(ranks[0]).sum(), evaluator.n_units - 1)
    held = {each.size: each for each in evaluator.front if each.size <= most}
    count = int(np.clip(SECONDS / evaluator.seconds([most or 1]), 1, MOST_SIZES))
    sizes = sorted(held, reverse=True)[: int(min(count, evaluator.evaluations_left))]
    for point in evaluator.beside().curve(ranks, sizes) if sizes else ():
        # Two rankings for one model differ less by luck than two models do.
        if point.score - evaluator.rule.doubt(point, held[point.size]) / 2 > held[point.size].score:
            evaluator.admit(point)


def _sizes(evaluator: Evaluator, first: int) -> list[int]:
    return Elimination("auto").sizes(first, evaluator.min_size, evaluator.max_size)


def _bisect(evaluator: Evaluator, ranks: np.ndarray) -> None:
    """Close the gap between the smallest set within `max_loss` and the next smaller one that has a score."""
    tried = {evaluator.min_size - 1, *(each.size for each in evaluator.front)}
    while evaluator.evaluations_left and (choice := evaluator.choice()):
        within = choice.chosen.size
        if within - (short := max(size for size in tried if size < within)) == 1:
            return
        tried.add(middle := (within + short) // 2)
        evaluator.curve(ranks, [middle])
