"""Let the folds choose among the families of models."""

from dataclasses import dataclass

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.candidate import Candidate
from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.size_rule import standard_error
from fewer.evaluation.standings import Entry, Standings
from fewer.models.families import family_of
from fewer.models.named import with_own
from fewer.search.base import Handoff, Search
from fewer.search.challengers import challenge, leading
from fewer.search.elimination import Elimination

CHEAP_SHARE = 0.25
"""A rival whose whole elimination takes this share of the forest's starts from all units, not from its leading ones."""
BRIEF_SECONDS = 3.0
"""A rival is left out if one score on all columns takes longer than this, and than the forest's whole curve."""
HOPE = 2
"""The standard errors that a rival may yet gain by a ranking and a size of its own."""
ELIMINATION = Elimination("auto", "distinct")


@dataclass(eq=False, repr=False)
class Contest(Search):
    """Each rival is scored on all columns. If the forest has drawn a curve, those that come close draw one too.

    Parameters
    ----------
    rows : The size of the sample on which the forest drew its curve, if it did so on one.
    """

    rows: int | None = None
    adds_to_curve = True

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> Handoff | None:
        ranks = given.ranks()
        # Without a curve the forest is judged aside, so that a named search starts with a clean history.
        forest = evaluator.proxy(self.rows) if self.rows else evaluator.beside() if ranks is None else evaluator
        if (whole := _on_all(forest)) is None:
            return None
        allowance = forest.seconds(ELIMINATION.sizes(forest.n_units, 1, forest.n_units))
        rivals, choice = _best_of_each_family(evaluator, forest, max(allowance, BRIEF_SECONDS)), forest.choice()
        entries = [Entry(forest.problem.estimator, choice.chosen if choice else whole, whole)]
        for rival, on_all in rivals:
            if ranks is not None and _comes_close(rival, on_all, entries[0], ranks):
                leaders = leading(ranks, entries[0].chosen.size, forest.required)
                _draw_curve(rival, given.pool, leaders, ranks, CHEAP_SHARE * allowance, rng)
            own = rival.choice()
            entries.append(Entry(rival.problem.estimator, own.chosen if own else on_all, on_all))
        evaluator.standings = standings = Standings.of(entries, forest.rule)
        if not (place := [each is standings.winner for each in entries].index(True)):
            return None
        winner = rivals[place - 1][0]
        if self.rows or ranks is None:
            winner = evaluator.beside(
                evaluator.fitter.with_problem(with_own(evaluator.problem, standings.winner.model))
            )
        evaluator.become(winner)
        if ranks is None:
            return None
        evaluator.ranks = best = evaluator.rankings.get(family_of(standings.winner.model).name, ranks)
        return Handoff(given.pool, standings.winner.chosen.subset, best[0], ranks=lambda: best) if self.rows else None


def _on_all(evaluator: Evaluator) -> Candidate | None:
    if evaluator.n_units not in evaluator.history.best_by_size and evaluator.evaluations_left:
        evaluator.curve(np.zeros((1 + evaluator.n_folds, evaluator.n_units)), [evaluator.n_units])
    return evaluator.history.best_by_size.get(evaluator.n_units)


def _best_of_each_family(evaluator: Evaluator, forest: Evaluator, seconds: float) -> list[tuple[Evaluator, Candidate]]:
    """Of the rivals that can be scored on all columns within `seconds`, each with that score."""
    best: dict[str, tuple[Evaluator, Candidate]] = {}
    for model in evaluator.problem.rivals:
        rival = evaluator.beside(evaluator.fitter.with_problem(with_own(forest.problem, model)))
        if rival.seconds([rival.n_units]) <= seconds and (whole := _on_all(rival)):
            family = family_of(model).name
            if family not in best or whole.score > best[family][1].score:
                best[family] = rival, whole
    return list(best.values())


def _comes_close(rival: Evaluator, on_all: Candidate, forest: Entry, ranks: np.ndarray) -> bool:
    """On all columns, or on the forest's choice of them."""
    pairs = [(on_all, forest.whole)]
    if forest.chosen.size < rival.n_units and rival.evaluations_left:
        pairs += [(point, forest.chosen) for point in rival.curve(ranks, [forest.chosen.size])]
    return any(
        ours.score + HOPE * standard_error(ours.fold_scores) - rival.rule.doubt(ours, theirs) >= theirs.score
        for ours, theirs in pairs
    )


def _draw_curve(
    rival: Evaluator, pool: Subset, leaders: Subset, ranks: np.ndarray, seconds: float, rng: np.random.Generator
) -> None:
    """If its elimination takes no more than `seconds`, it also tries the other families' rankings."""
    if not rival.evaluations_left:
        return
    is_cheap = rival.seconds(ELIMINATION.sizes(len(pool), 1, len(pool))) <= seconds
    ELIMINATION.run(rival, Handoff(pool if is_cheap else min(pool, leaders, key=len), ranks=lambda: ranks), rng)
    own = rival.ranks
    for others in [each for each in rival.rankings.values() if each is not own] if is_cheap else ():
        challenge(rival, others)
