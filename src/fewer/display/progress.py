"""A running search in one line: redrawn in a terminal or a notebook, and repeated now and then in a log."""

from __future__ import annotations

from contextlib import AbstractContextManager
from time import monotonic
from typing import TYPE_CHECKING, Any, Self

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from fewer.display import wording

if TYPE_CHECKING:
    from fewer.running.budget import Progress

_SECONDS_BEFORE_ESTIMATE = 2.0


class ProgressDisplay(AbstractContextManager):
    """A callback that shows progress on standard error, or under a notebook's cell. Use it in a `with` block."""

    def __init__(self, console: Console | None = None) -> None:
        console = console or Console(stderr=True)
        kind = _NotebookLine if console.is_jupyter else _TerminalLine if console.is_interactive else _LogLines
        self._line = kind(console)
        self._first: tuple[float, float] | None = None
        self._next_update = 0.0
        self._wait_for_a_score_until = monotonic() + self._line.seconds_between_updates

    def __enter__(self) -> Self:
        self._line.open()
        return self

    def __exit__(self, *exception: object) -> None:
        self._line.close()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        # scikit-learn copies a selector's parameters for each fold, and there is only one screen.
        return self

    def __call__(self, progress: Progress) -> None:
        now = monotonic()
        # A job that fails on its first fits should leave its error alone in the log.
        is_worth_showing = progress.best_score is not None or now >= self._wait_for_a_score_until
        if is_worth_showing and now >= self._next_update:
            self._next_update = now + self._line.seconds_between_updates
            self._line.show(describe(progress, self._seconds_left(progress.fraction, now)))

    def _seconds_left(self, fraction: float | None, now: float) -> float | None:
        """From the pace since the first report, which leaves out reading, compiling and resumed work."""
        if fraction is None or fraction >= 1:
            return None
        if self._first is None or fraction < self._first[1]:
            self._first = (now, fraction)
        elapsed, done = now - self._first[0], fraction - self._first[1]
        return elapsed / done * (1 - fraction) if elapsed >= _SECONDS_BEFORE_ESTIMATE and done > 0 else None


def describe(progress: Progress, seconds_left: float | None) -> str:
    parts = [wording.printable(progress.stage)]
    if progress.fraction is not None:
        parts.insert(0, f"{progress.fraction:.0%}")
    if seconds_left is not None:
        parts.insert(1, f"{wording.duration(max(round(seconds_left), 1)).replace('.0 ', ' ')} left")
    if progress.best_score is not None and progress.best_size:
        # scikit-learn negates an error, and people do not.
        best = -progress.best_score if progress.metric.startswith("neg_") else progress.best_score
        metric = wording.metric_label(progress.metric) or "score"
        parts.append(f"best: {wording.count(progress.best_size, 'column')}, optimistic {metric} {wording.score(best)}")
    if progress.evaluations:
        parts.append(wording.count(progress.evaluations, "evaluation"))
    return " · ".join(parts)


class _LogLines:
    seconds_between_updates = 10.0

    def __init__(self, console: Console) -> None:
        self.console = console

    def open(self) -> None:
        pass

    def show(self, line: str) -> None:
        self.console.print(Text(line), soft_wrap=True)

    def close(self) -> None:
        pass


class _TerminalLine:
    seconds_between_updates = 0.1

    def __init__(self, console: Console) -> None:
        self.console = console
        self.spinner = Spinner("dots", Text("starting", "dim"), style="cyan")
        self.live = Live(self.spinner, console=console, transient=True, refresh_per_second=8, redirect_stdout=False)

    def open(self) -> None:
        self.live.start()

    def show(self, line: str) -> None:
        text = Text(line)
        text.truncate(self.console.width - 6, overflow="ellipsis")
        self.spinner.update(text=text)

    def close(self) -> None:
        self.live.stop()


class _NotebookLine:
    """IPython's own updating output, since rich's would need ipywidgets."""

    seconds_between_updates = 0.5

    def __init__(self, console: Console) -> None:
        self.output: Any = None

    def open(self) -> None:
        from IPython.display import DisplayHandle  # ty: ignore[import-not-found]

        self.output = DisplayHandle()
        self.output.display({"text/plain": "starting"}, raw=True)

    def show(self, line: str) -> None:
        self.output.update({"text/plain": line}, raw=True)

    def close(self) -> None:
        self.show("")
