"""What a fitter hands back, and how its work is abandoned."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from fewer.scoring.units import Subset, ascending

ImportanceKind = Literal["model", "permutation"]


class Stopped(Exception):
    """The work was abandoned: a budget ran out, or somebody asked. The argument says which."""


def describe(error: Exception) -> str:
    """An exception on one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"


class Scores(NamedTuple):
    values: np.ndarray
    """[subset, fold], NaN where the model or the scorer failed."""
    errors: dict[int, str]
    """The first cause for each row that failed."""


class Importances(NamedTuple):
    """One entry per unit of the subset, in ascending order of unit. Higher is more important.

    A unit that makes the model fail has -inf.
    """

    real: np.ndarray
    shadow: np.ndarray | None = None
    """Those of the shuffled copies, when they were asked for."""
    error: str = ""


class Step(NamedTuple):
    """One fit of an elimination."""

    score: float
    importances: np.ndarray
    error: str = ""


class Path(NamedTuple):
    """One elimination, on one fold or on all rows."""

    scores: np.ndarray
    """The held-out score at each size: NaN on all rows, and where the model failed."""
    lifetimes: np.ndarray
    """For each unit of the start, in ascending order: at how many of the sizes it was present."""
    error: str = ""

    def support(self, start: Subset, step: int) -> Subset:
        """The units that were left at `sizes[step]`."""
        return frozenset(ascending(start)[self.lifetimes > step].tolist())


def eliminate_stepwise(
    fit_each: Callable[[list[Subset], bool], Sequence[Step]],
    n_paths: int,
    start: Subset,
    sizes: Sequence[int],
    required: Subset,
) -> Iterator[list[Path]]:
    """Run eliminations side by side with a fresh fit at every size, and yield the paths so far after each size.

    `fit_each` gets one subset per path and whether their importances are needed. Ties drop the lowest position first.
    """
    units = ascending(start)
    is_required = np.isin(units, ascending(required))
    lifetimes = np.ones((n_paths, len(units)), np.intp)
    scores, errors = np.full((n_paths, len(sizes)), np.nan), [""] * n_paths
    for step, size in enumerate(sizes):
        alive = [np.flatnonzero(row > step) for row in lifetimes]
        is_last = step == len(sizes) - 1
        fits = fit_each([frozenset(units[left].tolist()) for left in alive], not is_last)
        for path, (left, fit) in enumerate(zip(alive, fits, strict=True)):
            scores[path, step], errors[path] = fit.score, errors[path] or fit.error
            if not is_last:
                weakest_first = np.lexsort((fit.importances, is_required[left]))
                lifetimes[path, left[weakest_first[size - sizes[step + 1] :]]] += 1
        yield [Path(scores[path, : step + 1], lifetimes[path], errors[path]) for path in range(n_paths)]
