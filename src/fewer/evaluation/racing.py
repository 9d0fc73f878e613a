"""Racing: a candidate is dropped once its fold scores, paired with a rival's, show that it will not win."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from scipy.special import stdtrit

from fewer.data.units import Subset
from fewer.evaluation.candidate import Candidate, best_of
from fewer.models.answers import Scores

MIN_FOLDS = 4
CONFIDENCE = 0.98
"""High, because every candidate is tested several times and one wrong drop changes a greedy search's whole path."""


def race(
    score: Callable[[Sequence[Subset], Sequence[int]], Scores],
    subsets: Sequence[Subset],
    n_folds: int,
    best_by_size: Mapping[int, Candidate],
    bar: float,
) -> Iterator[tuple[np.ndarray, Scores, bool]]:
    """Yield groups of rows of `subsets` as they finish: their positions, their scores, and whether they were dropped.

    `best_by_size` is read after the leader has been yielded, and not again, so the order of work cannot matter.
    """
    values, errors = np.full((len(subsets), n_folds), np.nan), {}

    def run(rows: np.ndarray, first: int, end: int) -> None:
        values[rows, first:end], causes = score([subsets[row] for row in rows], range(first, end))
        errors.update({rows[position]: cause for position, cause in causes.items()})

    def finished(rows: np.ndarray) -> Scores:
        return Scores(values[rows], {position: errors[row] for position, row in enumerate(rows) if row in errors})

    alive, done = np.arange(len(subsets)), 2 if n_folds <= 6 else 3
    run(alive, 0, done)
    if bar == np.inf:
        leader = np.array([np.argmax(np.nan_to_num(values[:, :done].mean(axis=1), nan=-np.inf))])
        run(leader, done, n_folds)
        yield leader, finished(leader), False
        alive = np.delete(alive, leader)
    rivals = _rivals([len(subset) for subset in subsets], best_by_size, bar, n_folds)
    while done < n_folds and len(alive):
        failed = ~np.isfinite(values[alive, :done]).all(axis=1)
        hopeless = ~failed & _will_lose(values[alive, :done] - rivals[alive, :done], n_folds)
        for rows, raced in ((alive[failed], False), (alive[hopeless], True)):
            if len(rows):
                yield rows, finished(rows), raced
        alive, end = alive[~failed & ~hopeless], min(n_folds, done + max(1, done // 3))
        run(alive, done, end)
        done = end
    if len(alive):
        yield alive, finished(alive), False


def _rivals(sizes: list[int], best_by_size: Mapping[int, Candidate], bar: float, n_folds: int) -> np.ndarray:
    """[candidate, fold]: the scores of the best of its size or smaller, lowered to the bar; NaN if there is none."""
    rivals = {}
    for size in set(sizes):
        best = best_of(each for each in best_by_size.values() if each.size <= size)
        rivals[size] = np.full(n_folds, np.nan) if best is None else best.fold_scores - max(0.0, best.score - bar)
    return np.array([rivals[size] for size in sizes])


def _will_lose(differences: np.ndarray, n_folds: int) -> np.ndarray:
    """A one-sided t bound on the mean difference over all folds, of which these are a sample without replacement."""
    done = differences.shape[1]
    with np.errstate(invalid="ignore"):
        variance = differences.var(axis=1, ddof=1)
        freedom = done - 1
        if len(known := variance[np.isfinite(variance)]) >= 8:
            # A few folds can agree by luck, so each variance is drawn towards the batch's.
            variance, freedom = (freedom * variance + 2 * np.median(known)) / (freedom + 2), freedom + 2
        error = np.sqrt(variance / done * (1 - done / n_folds))
        return differences.mean(axis=1) + stdtrit(freedom, CONFIDENCE) * error < 0
