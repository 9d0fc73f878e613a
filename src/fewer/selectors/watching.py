"""Who watches a fit: plain callbacks, the progress display, and scikit-learn's callbacks.

This is the only file that knows `sklearn.callback`, which still changes from release to release.
"""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from sklearn.callback import CallbackSupportMixin, with_callbacks

from fewer.errors import InputError
from fewer.running.budget import Callback, Progress
from fewer.sklearn_private import callback_context, callbacks_set_on

__all__ = ["CallbackSupportMixin", "Watchers", "sorted_callbacks", "with_callbacks"]


def sorted_callbacks(given: Any) -> tuple[list[Callback], list[Any]]:
    """Those that take a `Progress`, and scikit-learn's."""
    given = [each for each in (given if isinstance(given, list | tuple) else [given]) if each is not None]
    plain = [callback for callback in given if not hasattr(callback, "on_fit_task_end")]
    if not all(map(callable, plain)):
        raise InputError("callbacks must be functions that take a Progress, or scikit-learn callbacks.")
    return plain, [callback for callback in given if callback not in plain]


class Watchers(ExitStack):
    """To scikit-learn's callbacks a fit is a task, a stage its subtask, and a batch of candidates a subtask of that."""

    def __init__(self, selector: Any, callbacks: list[Callback], X: Any, y: Any) -> None:
        """Those that take a `Progress` are added to `callbacks`."""
        super().__init__()
        plain, self._hooks = sorted_callbacks(selector.callbacks)
        self.callbacks, self._data = callbacks, {"X": X, "y": y}
        self.callbacks += plain
        self._selector, self._stage, self._evaluations = selector, None, 0

    def begin(self, n_stages: int) -> Callable[[str], AbstractContextManager]:
        selector, already_set = self._selector, callbacks_set_on(self._selector)
        if self._hooks:
            selector.set_callbacks(*already_set, *self._hooks)
            self.callback(selector.set_callbacks, *already_set)
        if self._hooks or already_set:
            self.callbacks.append(self._batch_done)
        if selector.verbose:
            from fewer.display.progress import ProgressDisplay

            self.callbacks.append(self.enter_context(ProgressDisplay()))
        self._task = callback_context(selector, n_stages)
        self._task.call_on_fit_task_begin(estimator=selector, **self._data)
        return self.stage

    def end(self) -> None:
        self._task.call_on_fit_task_end(estimator=self._selector, **self._data)

    @contextmanager
    def stage(self, name: str) -> Generator[None]:
        self._stage = self._task.subcontext(task_name=name, max_subtasks=None)
        self._stage.call_on_fit_task_begin(estimator=self._selector)
        try:
            yield
        finally:
            stage, self._stage = self._stage, None
            stage.call_on_fit_task_end(estimator=self._selector)

    def _batch_done(self, progress: Progress) -> bool:
        if self._stage is None or progress.evaluations == self._evaluations:
            return False
        self._evaluations, batch = progress.evaluations, self._stage.subcontext(task_name="batch")
        return batch.call_on_fit_task_begin(estimator=self._selector).call_on_fit_task_end(estimator=self._selector)
