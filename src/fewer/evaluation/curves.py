"""Curves of score against size, for which every fold makes its own ranking from its own training rows.

`ranks` are [fold, unit] merits for every unit of the table. The first row is that of all rows, and the folds follow.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from fewer.data.units import Subset, ascending
from fewer.evaluation.limits import Limits
from fewer.models.answers import ImportanceKind, Step
from fewer.models.families import family_of
from fewer.models.fitter import Fitter
from fewer.ranking import Ranking
from fewer.ranking.distinct import DistinctMerit
from fewer.ranking.elimination import Descent, eliminate
from fewer.running.work import Work

EliminationKind = ImportanceKind | Literal["distinct", "priced"]
FEW_SIZES, BRIEF_SECONDS = 25, 5.0


class Stretch(NamedTuple):
    """How far a curve has come."""

    size: int
    fold_scores: np.ndarray | None
    """None while some folds have yet to get there."""
    ranks: np.ndarray
    error: str
    fraction: float


class Merits(NamedTuple):
    values: np.ndarray


def top(merits: np.ndarray, size: int, required: Subset = frozenset()) -> np.ndarray:
    """The required units and the best of the others, ascending. Of equal ones the first is best."""
    places = -merits
    places[list(required)] = -np.inf
    return np.sort(places.argsort(kind="stable")[:size])


def rank_on(fitter: Fitter, ranking: Ranking, fold: int | None, pool: Subset) -> Merits:
    """On the fitter's threads, so that any model that the ranking fits shares them, and stops with them."""
    problem, merits = fitter.problem, np.full(len(fitter.problem.units), -np.inf)
    (found,) = fitter.threads.map(lambda rows: ranking(problem, rows, pool), [problem.fold(fold).train])
    merits[ascending(pool)] = np.fmax(found, np.finfo(float).min)
    return Merits(merits)


def by_ranks(work: Work, ranks: np.ndarray, sizes: Sequence[int], required: Subset) -> Iterator[Stretch]:
    asked = ((top(merits, size, required), fold, None) for size in sizes for fold, merits in enumerate(ranks[1:]))
    answers = work.each(type(work.fitter).step, asked, Step, at_once=len(ranks) - 1)
    for done, size in enumerate(sizes, 1):
        scores, _, errors = zip(*islice(answers, None if done == len(sizes) else len(ranks) - 1), strict=True)
        yield Stretch(size, np.array(scores), ranks, next(filter(None, errors), ""), done / len(sizes))


def by_elimination(
    work: Work, pools: Sequence[Subset], sizes: Sequence[int], kind: EliminationKind, limits: Limits
) -> Iterator[Stretch]:
    """The model's own ranking, whose fits also give the scores.

    The folds go side by side, so that a run that is cut short has a curve to choose from. One after another is quicker,
    and serves a brief job, or one of many small steps whose models cannot all be kept. The questions are the same.
    """
    fitter, problem = work.fitter, work.fitter.problem
    # A booster's gain selects as well as its permutation importance, which takes several more fits.
    worth = "gain" if family_of(problem.estimator).gains else "permutation"
    measured = worth if kind in ("distinct", "priced") else kind
    prices = np.maximum(limits.costs, limits.least_cost) if kind == "priced" and limits.costs is not None else None
    folds, seconds = [None, *range(len(problem.folds))], np.cumsum([fitter.cost(size) for size in sizes])
    descents, ranks = {}, np.zeros((len(folds), len(problem.units)))
    for fold, pool in zip(folds, pools, strict=True):
        merit = DistinctMerit(problem, problem.fold(fold).train, pool, prices) if measured != kind else None
        descents[fold] = Descent(pool, sizes, limits.required, merit)

    def descend(*some: int | None) -> Iterator[int]:
        def fit_each(rank: bool) -> list[Step]:
            asked = [(descents[fold].units, fold, measured if rank else None) for fold in some]
            return list(work.each(type(fitter).step, asked, Step, at_once=len(asked)))

        return eliminate([descents[fold] for fold in some], fit_each)

    is_brief = seconds[-1] * len(folds) < BRIEF_SECONDS and work.budget.max_time is None
    is_crowded = len(sizes) > FEW_SIZES and fitter.folds_kept(measured) < len(folds)
    in_turn = work.n_machines == 1 and fitter.engine == "native" and (is_brief or is_crowded)
    for first in range(0, len(folds), at_once := len(folds) if is_brief else fitter.threads.count) if in_turn else ():
        fitter.map(lambda fold: list(descend(fold)), folds[first : first + at_once])
        ranks[0, descents[None].pool] = descents[None].merits
        yield Stretch(sizes[0], None, ranks, "", min(1, (first + at_once) / len(folds)))
    for step, size in enumerate(sizes if in_turn else descend(*folds)):
        for merits, descent in zip(ranks, descents.values(), strict=True) if step == 0 or not in_turn else ():
            merits[descent.pool] = descent.merits
        scores = np.array([descents[fold].scores[step] for fold in folds[1:]])
        error = next((each.error for each in descents.values() if each.error), "")
        yield Stretch(size, scores, ranks, error, 1 if in_turn else seconds[step] / seconds[-1])
