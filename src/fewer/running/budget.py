"""When a search must end, and who is told how it goes."""

import math
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Timer
from weakref import WeakSet

from fewer.models.answers import Stopped
from fewer.models.fitter import Fitter


@dataclass(frozen=True)
class Progress:
    """What a callback is told. It may return True to stop the search, which keeps the best so far."""

    stage: str
    evaluations: int
    best_score: float | None
    """The search's own score, so optimistic. Higher is better."""
    best_size: int | None
    fraction: float | None
    """How much of the job is done, if that is known."""
    metric: str = ""


Callback = Callable[[Progress], bool | None]


@dataclass
class Budget:
    max_evaluations: int | None = None
    max_time: float | None = None
    """Seconds, counted from `running`."""
    patience: int | None = None
    """A stage ends after this many steps (batches of candidates) in a row that do not raise its best score."""
    callbacks: Sequence[Callback] = ()
    _deadline: float = field(default=math.inf, init=False)
    _fitters: WeakSet[Fitter] = field(default_factory=WeakSet, init=False)

    @contextmanager
    def running(self) -> Generator[None]:
        """Start the clock. When it runs out, the watched fitters are stopped in the middle of their work."""
        if self.max_time is None or math.isinf(self.max_time):
            yield
            return
        self._deadline = time.monotonic() + self.max_time
        alarm = Timer(self.max_time, self._stop_fitters)
        alarm.daemon = True
        alarm.start()
        try:
            yield
        finally:
            alarm.cancel()

    def watch(self, fitter: Fitter) -> None:
        self._fitters.add(fitter)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def check_clock(self) -> None:
        if self.seconds_left <= 0:
            raise Stopped("max_time")

    def report(self, progress: Progress) -> None:
        wishes = [callback(progress) for callback in self.callbacks]
        if any(wishes):
            raise Stopped("callback")

    def _stop_fitters(self) -> None:
        for fitter in list(self._fitters):
            fitter.stop()
