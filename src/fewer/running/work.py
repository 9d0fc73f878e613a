"""A fitter's work, cut into tasks for the workers, and taken from the checkpoint where it was done before."""

import copy
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from fewer.data.units import Subset
from fewer.models.answers import Scores
from fewer.models.fitter import Fitter
from fewer.running.budget import Budget
from fewer.running.checkpoint import Checkpoint
from fewer.running.journal import Journal
from fewer.running.workers import Workers

Answer = TypeVar("Answer", bound=tuple)

SECONDS_PER_TASK = 0.4
"""Long enough to hide the cost of sending a task, short enough for progress and the checkpoint to keep up."""


class Work:
    def __init__(self, fitter: Fitter, workers: Workers, checkpoint: Checkpoint | None, budget: Budget) -> None:
        self.fitter, self.workers, self.checkpoint, self.budget = fitter, workers, checkpoint, budget
        self.n_machines = workers.slots(fitter)
        self._journal = Journal(checkpoint, fitter) if checkpoint else None
        budget.watch(fitter.threads)

    @property
    def here(self) -> "Work":
        """The same, for tasks that are not worth sending to workers."""
        other = copy.copy(self)
        other.n_machines = 1
        return other

    def scores(
        self, subsets: Sequence[Subset], folds: Sequence[int], near: Subset | None
    ) -> Iterator[tuple[Sequence[int], Scores]]:
        """Yield positions in `subsets` with their scores, as they become known."""
        todo: Sequence[int] = range(len(subsets))
        if self._journal:
            saved, scores = self._journal.load_scores(subsets, folds)
            if saved:
                yield saved, scores
                todo = sorted(set(todo).difference(saved))
        if not todo:
            return
        chunks, fold_groups = self._cut(todo, len(subsets[todo[-1]]), folds)
        tasks = (([subsets[row] for row in rows], group, near) for rows in chunks for group in fold_groups)
        answers = self._run(type(self.fitter).score, tasks)
        for rows in chunks:
            parts = [next(answers) for _ in fold_groups]
            scores = parts[0] if len(parts) == 1 else _side_by_side(parts)
            if self._journal:
                self._journal.save_scores([subsets[row] for row in rows], folds, scores)
            if rows is chunks[-1]:
                next(answers, None)  # lets the workers' batch end in good order
            yield rows, scores

    def all_scores(
        self,
        subsets: Sequence[Subset],
        folds: Sequence[int],
        near: Subset | None,
        on_progress: Callable[[], None] = lambda: None,
    ) -> Scores:
        whole = Scores(np.empty((len(subsets), len(folds))), {})
        for rows, part in self.scores(subsets, folds, near):
            whole.values[rows] = part.values
            whole.errors.update({rows[position]: cause for position, cause in part.errors.items()})
            on_progress()
        return whole

    def each(
        self, function: Callable[..., Answer], arguments: Iterable[tuple], kind: type[Answer], *, at_once: int = 1
    ) -> Iterator[Answer]:
        """`function(fitter, *each)` in order. `kind` is the named tuple of arrays and text that it returns.

        If the tasks run in this process, `at_once` of them are spread over the fitter's threads.
        """
        arguments = iter(arguments)
        if not self._journal:
            yield from self._run(function, arguments, at_once)
            return
        # Answers are saved in order, so those that can be loaded come first.
        for first in arguments:
            self.budget.check_clock()
            if (saved := self._journal.load(kind, first)) is None:
                break
            yield saved
        else:
            return
        asked: deque[tuple] = deque()
        tasks = (asked.append(each) or each for each in chain([first], arguments))
        for answer in self._run(function, tasks, at_once):
            self._journal.save(answer, asked.popleft())
            yield answer

    def _run(self, function: Callable[..., Answer], tasks: Iterable[tuple], at_once: int = 1) -> Iterator[Answer]:
        fitter, budget, tasks = self.fitter, self.budget, iter(tasks)
        if self.n_machines > 1:
            yield from self.workers.run(fitter, function, tasks, budget.check_clock, budget.seconds_left)
        while self.n_machines == 1 and (some := list(islice(tasks, at_once if fitter.spreads == "threads" else 1))):
            budget.check_clock()
            if len(some) == 1:
                yield function(fitter, *some[0])
            else:
                yield from fitter.map(lambda task: function(fitter, *task), some)

    def _cut(
        self, rows: Sequence[int], size: int, folds: Sequence[int]
    ) -> tuple[list[Sequence[int]], list[Sequence[int]]]:
        """Into runs of rows and groups of folds. A task is one of each."""
        is_native, slots = self.fitter.spreads != "processes", self.n_machines
        if len(rows) == 1 or (slots == 1 and not is_native):
            per_task = 1
        else:
            threads = self.fitter.threads.count if slots == 1 else 1
            # The cost of an unknown model may be far above its estimate, and a local task is cheap to send.
            seconds = SECONDS_PER_TASK if is_native or self.workers.is_remote else SECONDS_PER_TASK / 4
            affordable = threads * seconds / max(1e-7, self.fitter.cost(size) * len(folds))
            per_task = max(threads, int(min(affordable, len(rows) if slots == 1 else len(rows) / (2 * slots))))
        chunks = [rows[first : first + per_task] for first in range(0, len(rows), per_task)]
        return chunks, [[fold] for fold in folds] if slots > 1 and len(chunks) < 2 * slots else [folds]


def _side_by_side(parts: Sequence[Scores]) -> Scores:
    """The same subsets' scores on several groups of folds, as one."""
    errors = {row: cause for part in reversed(parts) for row, cause in part.errors.items()}
    return Scores(np.hstack([part.values for part in parts]), errors)
