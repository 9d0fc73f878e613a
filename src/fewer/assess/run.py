"""One call's clock, workers, checkpoint and progress, shared by all the selections in it."""

import threading
import time
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from fewer.assess.findings import CutShort
from fewer.models.answers import Stopped
from fewer.models.fitter import Fitter
from fewer.running.budget import Budget, Callback, Progress
from fewer.running.checkpoint import Checkpoint
from fewer.running.work import Work
from fewer.running.workers import Workers

LEAST_SECONDS = 1e-3


@dataclass
class Run:
    workers: Workers
    checkpoint: Checkpoint | None
    callbacks: Sequence[Any]
    began: float
    """On `time.monotonic`."""
    max_time: float | None
    n_parts: int = 1
    """The job's progress is that of so many equal parts."""
    cut_short: CutShort | None = field(default=None, init=False)
    _budget: Budget = field(default_factory=Budget, init=False)
    _done: dict[str, float] = field(default_factory=dict, init=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    @property
    def seconds_left(self) -> float | None:
        """Never zero: a selector that is out of time still names its best guess."""
        return None if self.max_time is None else max(LEAST_SECONDS, self.max_time - self.seconds)

    @contextmanager
    def until_stopped(self) -> Generator[None]:
        """End the block early, and note why in `cut_short`, at the deadline, on Ctrl-C or when a callback asks."""
        self._budget.max_time = self.seconds_left
        try:
            with self._budget.running():
                yield
        except KeyboardInterrupt:
            self.halt("interrupted")
        except Stopped as stop:
            self.halt("max_time" if stop.reason == "max_time" else "callback")

    def halt(self, why: CutShort) -> None:
        """Also ends the selections in other threads, at their next report of progress. Ctrl-C outranks the rest."""
        self.cut_short = why if why == "interrupted" else self.cut_short or why

    def stop_if_halted(self) -> None:
        """Leave the `until_stopped` block, which keeps the reason that is noted already."""
        if self.cut_short:
            raise Stopped("callback")

    def work(self, fitter: Fitter) -> Work:
        return Work(fitter, self.workers, self.checkpoint, self._budget)

    def announce(self, stage: str) -> None:
        """Begin a step that is no search."""
        self._budget.check_clock()
        if self._tell(Progress(stage, 0, None, None, None)):
            raise Stopped("callback")

    def finish(self, part: str) -> None:
        with self._lock:
            self._done[part] = 1.0

    def callbacks_for(self, part: str) -> list[Any]:
        """For one selection. scikit-learn's callbacks see it as a fit of its own."""

        def relay(progress: Progress) -> bool:
            with self._lock:
                self._done[part] = max(self._done.get(part, 0.0), progress.fraction or 0.0)
            return self._tell(replace(progress, stage=f"{part}: {progress.stage}"))

        return [relay, *(callback for callback in self.callbacks if not _takes_progress(callback))]

    def _tell(self, progress: Progress) -> bool:
        ours: list[Callback] = [callback for callback in self.callbacks if _takes_progress(callback)]
        with self._lock:
            whole = replace(progress, fraction=min(1.0, sum(self._done.values()) / self.n_parts))
            wishes = [callback(whole) for callback in ours]
        return any(wishes) or self.cut_short is not None


def _takes_progress(callback: Any) -> bool:
    """As opposed to one of scikit-learn's callbacks."""
    return callable(callback) and not hasattr(callback, "on_fit_task_end")
