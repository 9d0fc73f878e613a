"""Curves of score against size, for which every fold makes its own ranking from its own training rows.

`ranks` are [fold, unit] merits for every unit of the table. The first row is that of all rows, and the folds follow.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from fewer.data.units import Subset, ascending
from fewer.models.answers import ImportanceKind, Step
from fewer.models.fitter import Fitter
from fewer.ranking import Ranking
from fewer.ranking.distinct import DistinctMerit
from fewer.ranking.elimination import Descent, eliminate
from fewer.running.work import Work

EliminationKind = ImportanceKind | Literal["distinct"]
FEW_SIZES = 25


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
    is_free = np.ones(len(merits), bool)
    is_free[ascending(required)] = False
    return np.sort(np.lexsort((-merits, is_free))[:size])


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
        scores, _, errors = zip(
            *(list(answers) if done == len(sizes) else islice(answers, len(ranks) - 1)), strict=True
        )
        yield Stretch(size, np.array(scores), ranks, next(filter(None, errors), ""), done / len(sizes))


def by_elimination(
    work: Work, pools: Sequence[Subset], sizes: Sequence[int], kind: EliminationKind, required: Subset
) -> Iterator[Stretch]:
    """The model's own ranking, whose fits also give the scores.

    The folds go side by side, so that a run that is cut short has a curve to choose from. If their models cannot all
    be kept for repair, and that matters because the steps are small, they go a few at a time.
    """
    fitter, problem, measured = work.fitter, work.fitter.problem, "permutation" if kind == "distinct" else kind
    folds, seconds = [None, *range(len(problem.folds))], np.cumsum([fitter.cost(size) for size in sizes])
    at_once = len(folds) if len(sizes) <= FEW_SIZES or work.n_machines > 1 else max(1, fitter.folds_kept(measured))
    descents = [
        Descent(
            pool,
            sizes,
            required,
            DistinctMerit(problem, problem.fold(fold).train, pool) if kind == "distinct" else None,
        )
        for fold, pool in zip(folds, pools, strict=True)
    ]
    ranks = np.zeros((len(folds), len(problem.units)))
    for first in range(0, len(folds), at_once):
        group = range(first, min(first + at_once, len(folds)))

        def fit_each(rank: bool, group: range = group) -> list[Step]:
            asked = [(descents[at].units, folds[at], measured if rank else None) for at in group]
            return list(work.each(type(work.fitter).step, asked, Step, at_once=len(asked)))

        for step, size in enumerate(eliminate(descents[first : group.stop], fit_each)):
            for at in group if size == sizes[-1] else group[: first == 0]:
                ranks[at, descents[at].pool] = descents[at].lifetimes
            scores = np.array([each.scores[step] for each in descents[1:]]) if group.stop == len(folds) else None
            error = next((each.error for each in descents if each.error), "")
            fraction = (first + len(group) * seconds[step] / seconds[-1]) / len(folds)
            yield Stretch(size, scores, ranks, error, fraction)
        fitter.forget()
