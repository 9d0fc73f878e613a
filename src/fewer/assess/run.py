"""One call's clock, workers, checkpoint and progress, shared by all the selections in it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fewer.assess.findings import CutShort
from fewer.errors import Stopped
from fewer.models.fitter import Fitter
from fewer.running.budget import Budget, Callback, Progress
from fewer.running.checkpoint import Checkpoint
from fewer.running.work import Work
from fewer.running.workers import Workers
from fewer.selection.options import Options

_CUT_SHORT: dict[str | None, CutShort] = {"max_time": "max_time", "callback": "callback", "interrupt": "interrupted"}


@dataclass
class Run:
    budget: Budget
    """Of the whole call. Halting it ends the selections in other threads too, at their next report of progress."""
    workers: Workers
    checkpoint: Checkpoint | None
    callbacks: Sequence[Callback]
    n_parts: int = 1
    """The job's progress is that of so many equal parts."""
    _done: dict[str, float] = field(default_factory=dict, init=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    @property
    def cut_short(self) -> CutShort | None:
        return _CUT_SHORT.get(self.budget.stopped_by)

    def stop_if_halted(self) -> None:
        """Leave the budget's `until_stopped` block, which keeps the reason that is noted already."""
        if self.cut_short:
            raise Stopped("callback")

    def work(self, fitter: Fitter) -> Work:
        return Work(fitter, self.workers, self.checkpoint, self.budget)

    def announce(self, stage: str) -> None:
        """Begin a step that is no search."""
        self.budget.check_clock()
        if self._tell(Progress(stage, 0, None, None, None)):
            raise Stopped("callback")

    def begin(self, part: str, options: Options) -> Budget:
        """The budget of one selection, on the call's clock."""

        def relay(progress: Progress) -> bool:
            with self._lock:
                self._done[part] = max(self._done.get(part, 0.0), progress.fraction or 0.0)
            return self._tell(replace(progress, stage=f"{part}: {progress.stage}"))

        return Budget(options.max_evaluations, options.max_time, options.patience, [relay], self.budget.began)

    def finish(self, part: str, budget: Budget) -> None:
        """A selection that was cut short halts the run."""
        with self._lock:
            self._done[part] = 1.0
        if budget.stopped_by and budget.is_cut_short:
            self.budget.halt(budget.stopped_by)

    def _tell(self, progress: Progress) -> bool:
        with self._lock:
            whole = replace(progress, fraction=min(1.0, sum(self._done.values()) / self.n_parts))
            wishes = [callback(whole) for callback in self.callbacks]
        return any(wishes) or self.cut_short is not None
