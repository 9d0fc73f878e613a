"""All that a search sees. It asks about subsets; the cache, racing, budgets, workers and history happen here."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, tee
from typing import Any

import numpy as np

from fewer.data.problem import Problem
from fewer.data.units import Subset, ascending
from fewer.errors import InputError
from fewer.evaluation.candidate import Candidate, pack
from fewer.evaluation.curves import curves
from fewer.evaluation.every_subset import EverySubset, Walked, walk
from fewer.evaluation.history import MAX_ROWS, History
from fewer.evaluation.limits import Limits
from fewer.evaluation.racing import MIN_FOLDS, race
from fewer.models.answers import ImportanceKind, Importances, Scores, Stopped
from fewer.models.engines import stand_in
from fewer.models.fitter import Fitter
from fewer.ranking.statistics import STATISTICS
from fewer.running.budget import Budget, Progress
from fewer.running.checkpoint import Checkpoint
from fewer.running.work import Work, importances_of
from fewer.running.workers import Workers

HOPELESS_SECONDS = 3 * 86_400
LISTED_PER_BATCH = 2048
RACE_SECONDS = 0.002
"""About what it costs to race one candidate."""


class Evaluator:
    """Scores are means over the folds, and higher is better. Any question may raise `Stopped`."""

    def __init__(
        self,
        fitter: Fitter,
        limits: Limits | None = None,
        budget: Budget | None = None,
        *,
        racing: bool = False,
        workers: Workers | None = None,
        checkpoint: Checkpoint | None = None,
        forest: Callable[[Problem], Any] | None = None,
    ) -> None:
        """`forest` makes the estimator behind `proxy`; None is the problem's own."""
        self.fitter, self.problem = fitter, fitter.problem
        self.n_units, self.n_folds = len(self.problem.units), len(self.problem.folds)
        self.limits = limits or Limits(1, self.n_units)
        self.required, self.costs = self.limits.required, self.limits.costs
        self.min_size, self.max_size = self.limits.min_size, self.limits.max_size
        self.budget = budget or Budget()
        self.history = History(self.problem.units.of_column, self.limits)
        self.notes: list[str] = []
        """Sentences for the user."""
        self.ranking: np.ndarray | None = None
        """For every unit, how long it lasted in the latest elimination on all rows."""
        self.is_adaptive = False
        """Whether any candidate was proposed in the light of these folds' scores."""
        self._racing = racing and self.n_folds >= MIN_FOLDS
        self._work = Work(fitter, workers or Workers(), checkpoint, self.budget)
        self._forest, self._all_units = forest, frozenset(range(self.n_units))
        self._proxies: dict[int | None, Evaluator] = {}
        self._means: dict[bytes, float] = {}
        self._raced: set[bytes] = set()
        self._on_progress: Callable[[], None] = self._report
        self.begin("search")

    def score(
        self, subsets: Iterable[Subset], near: Subset | None = None, bar: float | None = None, *, adaptive: bool = True
    ) -> np.ndarray:
        """One step of a search: each subset's score, or -inf if it failed, was raced, or is empty.

        `near` is a subset that these differ little from. `bar` allows racing: scores below it do not matter to the
        caller, and `math.inf` says that only the batch's winner does. Subsets that break the limits may be scored,
        but cannot be the answer. Repeats come from the cache and cost no budget. `adaptive=False` says that the
        subsets were not proposed in the light of these folds' scores, so that they need no fresh ones.
        """
        if self._idle_steps == self.budget.patience:
            raise Stopped("patience")
        self.is_adaptive |= adaptive
        keys, new = self._read(subsets)
        if bar is None or not self._racing or (len(keys) == 1 and all(map(self._is_trifling, new.values()))):
            bar = None
        if bar is not None:
            new = {key: subset for key, subset in new.items() if key not in self._raced}
        self._score_new(new, frozenset(near) if near else None, bar)
        means = [self._means.get(key, -math.inf) for key in keys]
        top = max(means, default=-math.inf)
        self._idle_steps = 0 if top > self._stage_best else self._idle_steps + 1
        self._stage_best = max(top, self._stage_best)
        return np.array(means)

    def candidate(self, subset: Subset) -> Candidate | None:
        """One subset with its fold scores, whatever budget is left; None if it fails."""
        scores, errors = self._work.all_scores([subset], range(self.n_folds), None)
        if (key := pack(subset, self.n_units)) not in self._means and self.evaluations_left:
            self._means[key] = self.history.add([subset], [key], scores, self.stage)[0]
        self.history.note_error(errors.get(0, ""))
        return Candidate(subset, float(scores.mean()), scores[0], self.stage) if np.isfinite(scores).all() else None

    def every_cost(self, pool: Subset) -> tuple[int, float]:
        """How many subsets `score_every` would score, and an estimate of its seconds on one thread."""
        every = EverySubset(self.fitter, pool, self.limits)
        return every.count, min(every.listing_seconds, every.walking_seconds)

    def score_every(self, pool: Subset) -> None:
        """Score every subset of the pool that the limits allow. Refuses if no budget bounds a hopeless count."""
        every = EverySubset(self.fitter, pool, self.limits, self._work.n_machines, self.budget.max_time)
        fits_budget = every.count <= self.evaluations_left
        walks = fits_budget and every.walking_seconds < every.listing_seconds
        seconds = (every.walking_seconds if walks else every.listing_seconds) / self._work.workers.count
        if seconds > HOPELESS_SECONDS and fits_budget and self.budget.max_time is None:
            count = f"{every.count:,}" if every.count < 10**30 else f"about 10^{int(math.log10(every.count))}"
            raise InputError(
                f"An exhaustive search of {len(pool):,} columns has {count} subsets, too many to finish; "
                "lower max_features, or use search='auto', 'genetic' or 'hill-climbing'."
            )
        self._expected = self.history.count, min(every.count, self.evaluations_left)
        if walks:
            self._walk(every)
            return
        subsets = every.listed()
        while batch := {pack(subset, self.n_units): subset for subset in islice(subsets, LISTED_PER_BATCH)}:
            self._score_new({key: batch[key] for key in batch if key not in self._means}, None, None, remember=False)

    def eliminate(self, pool: Subset, sizes: Sequence[int], kind: ImportanceKind = "permutation") -> None:
        """Eliminate from the pool down `sizes`, within each fold and on all rows.

        Each size becomes a candidate: the subset that is left on all rows, with the scores of the folds' own
        eliminations, which never saw their test rows. If the budget cannot pay for every size, they are thinned.
        """
        floor = max(1, len(self.required))
        sizes = sorted({len(pool), *(size for size in sizes if floor <= size < len(pool))}, reverse=True)
        if not self.evaluations_left:
            raise Stopped("max_evaluations")
        if len(sizes) > self.evaluations_left:
            self.note(f"max_evaluations allowed elimination only {self.evaluations_left} of its {len(sizes)} sizes.")
            sizes = [sizes[round(at)] for at in np.linspace(0, len(sizes) - 1, int(self.evaluations_left))]
        self.ranking, recorded = np.zeros(self.n_units), 0
        for curve, fraction in curves(self._work, pool, sizes, kind, self.required):
            self.ranking[ascending(pool)] = curve.lifetimes
            self.history.note_error(curve.error)
            if fresh := [curve.subset(step) for step in range(recorded, len(curve.sizes))]:
                self.history.add(
                    fresh, [pack(subset, self.n_units) for subset in fresh], curve.fold_scores[recorded:], self.stage
                )
            recorded = len(curve.sizes)
            self.advance(fraction)

    def importances(
        self, subset: Subset, kind: ImportanceKind = "permutation", shadow_seed: int | None = None
    ) -> Importances:
        """The model's importances on all rows; -inf for a unit that makes the model fail."""
        self._on_progress()
        (found,) = self._work.each(importances_of, [(subset, kind, shadow_seed)], Importances)
        if found.error and np.isneginf(found.real).all():
            raise InputError(f"The model could not be fitted. The first cause: {found.error}")
        self.history.note_error(found.error)
        return found

    def statistic(self, name: str, pool: Subset) -> np.ndarray:
        """A filter statistic on all rows, in ascending order of unit."""
        self.budget.check_clock()
        self._on_progress()
        return STATISTICS[name](self.problem, pool)

    def proxy(self, n_rows: int | None = None) -> "Evaluator":
        """An evaluator of a quick forest on the same folds and clock, whose candidates are never the answer.

        The forest is the model itself if that is one. With `n_rows` it sees only a sample of the table.
        """
        if n_rows not in self._proxies:
            problem = self.problem if n_rows is None else self.problem.sampled(n_rows)
            forest = self._forest(problem) if self._forest else problem.estimator
            if n_rows is None and type(forest) is type(problem.estimator) and self.fitter.engine == "native":
                fitter = self.fitter
            else:
                fitter = stand_in(problem, forest, self._work.workers.count)
            work = self._work
            proxy = Evaluator(
                fitter, self.limits, self.budget, racing=self._racing, workers=work.workers, checkpoint=work.checkpoint
            )
            proxy._on_progress, proxy.advance = self._report, self.advance
            self._proxies[n_rows] = proxy
        self._proxies[n_rows].begin(self.stage)
        return self._proxies[n_rows]

    def rescore(self, subsets: Sequence[Subset], fitter: Fitter) -> np.ndarray:
        """[subset, fold] by a fitter with other folds or parameters; outside the history and `max_evaluations`."""
        work = Work(fitter, self._work.workers, self._work.checkpoint, self.budget)
        return work.all_scores(subsets, range(len(fitter.problem.folds)), None, self._on_progress).values

    @property
    def front(self) -> list[Candidate]:
        """The best candidate of each allowed size, smallest first."""
        return [
            self.history.best_by_size[size] for size in sorted(self.history.best_by_size) if self.limits.allows(size)
        ]

    @property
    def best(self) -> Candidate | None:
        return self.history.best

    @property
    def evaluations_left(self) -> float:
        limit = self.budget.max_evaluations
        return math.inf if limit is None else max(0, limit - self.history.count)

    def begin(self, stage: str, share: tuple[float, float] = (0.0, 1.0)) -> None:
        """Start a stage, which spans this part of the whole job."""
        self.stage, self._share = stage, share
        self.held: Any = None
        self._fraction: float | None = None
        self._expected: tuple[int, float] | None = None
        self._stage_best, self._idle_steps = -math.inf, 0

    def advance(self, fraction: float) -> None:
        """Say how much of the stage is done."""
        self._fraction = min(1.0, fraction)
        self._on_progress()

    def hold(self, handoff: Any) -> None:
        """Leave what the stage would hand on now, in case it is stopped."""
        self.held = handoff

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def checked(self, units: Iterable[int]) -> Subset:
        """What a search gave as a subset."""
        if not isinstance(units, Iterable):
            raise InputError(f"The {self.stage} search gave {units!r} as a subset; pass a list of sets of units.")
        if not (subset := frozenset(units)) <= self._all_units:
            stray = next(iter(subset - self._all_units))
            raise InputError(
                f"The {self.stage} search named the unit {stray!r}; they run from 0 to {self.n_units - 1}."
            )
        return subset

    def _read(self, subsets: Iterable[Subset]) -> tuple[list[bytes], dict[bytes, Subset]]:
        """The subsets' keys, and those that have no score yet. It reads no further than the budget reaches."""
        keys, new, left = [], {}, self.evaluations_left
        for subset in map(self.checked, subsets):
            keys.append(key := pack(subset, self.n_units))
            if subset and key not in self._means and key not in new:
                new[key] = subset
                left -= key not in self._raced
                if left < 0:
                    break
        return keys, new

    def _is_trifling(self, subset: Subset) -> bool:
        """Whether a lone candidate's folds take less time than racing them would."""
        return self.n_folds * self.fitter.cost(len(subset)) < RACE_SECONDS

    def _score_new(
        self, new: dict[bytes, Subset], near: Subset | None, bar: float | None, remember: bool = True
    ) -> None:
        self.budget.check_clock()
        keys = list(new)[: int(min(len(new), self.evaluations_left))]
        subsets = [new[key] for key in keys]
        if bar is None or not subsets:
            parts = ((rows, scores, False) for rows, scores in self._work.scores(subsets, range(self.n_folds), near))
        else:

            def score(subsets: Sequence[Subset], folds: Sequence[int]) -> Scores:
                return self._work.all_scores(subsets, folds, near, self._on_progress)

            parts = race(score, subsets, self.n_folds, self.history.best_by_size, bar)
        for rows, scores, raced in parts:
            finished = [keys[row] for row in rows]
            means = self.history.add([subsets[row] for row in rows], finished, scores.values, self.stage, raced)
            self.history.note_error(next(iter(scores.errors.values()), ""))
            if raced:
                self._raced.update(finished)
            elif remember:
                self._means.update(zip(finished, means, strict=True))
            self._on_progress()
        if len(keys) < len(new):
            raise Stopped("max_evaluations")

    def _walk(self, every: EverySubset) -> None:
        keep_rows = self.history.count + every.count <= MAX_ROWS
        blocks, asked = tee(every.blocks())
        for walked in self._work.each(walk, ((block, keep_rows, block.prices(self.costs)) for block in asked), Walked):
            block = next(blocks)
            self.history.extend(walked.rows(block, self.stage), walked.n_subsets, walked.n_failed)
            for mask, scores in zip(walked.best_masks.tolist(), walked.best_scores, strict=True):
                self.history.offer(Candidate(block.subset(mask), float(scores.mean()), scores, self.stage))
            self._on_progress()

    def _report(self) -> None:
        if not self.budget.callbacks:
            return
        fraction, (first, last), best = self._fraction, self._share, self.best
        if self._expected:
            fraction = (self.history.count - self._expected[0]) / max(1, self._expected[1])
        if fraction is not None:
            fraction = first + fraction * (last - first)
        score, size = (best.score, best.size) if best else (None, None)
        self.budget.report(Progress(self.stage, self.history.count, score, size, fraction, str(self.problem.metric)))
