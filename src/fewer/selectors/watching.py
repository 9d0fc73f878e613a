"""Who watches a fit: plain callbacks, the progress display, and scikit-learn's callbacks.

This is the only file that knows `sklearn.callback`, which still changes from release to release.
"""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import Any

from sklearn.callback import CallbackSupportMixin, with_callbacks

from fewer.errors import InputError
from fewer.running.budget import Callback, Progress

__all__ = ["CallbackSupportMixin", "Watchers", "with_callbacks"]


class Watchers(ExitStack):
    """To scikit-learn's callbacks a fit is a task, a stage its subtask, and a batch of candidates a subtask of that."""

    def __init__(self, selector: Any) -> None:
        super().__init__()
        given = selector.callbacks if isinstance(selector.callbacks, list | tuple) else [selector.callbacks]
        given = [callback for callback in given if callback is not None]
        self.callbacks: list[Callback] = [callback for callback in given if not hasattr(callback, "on_fit_task_end")]
        if not all(map(callable, self.callbacks)):
            raise InputError("callbacks must be functions that take a Progress, or scikit-learn callbacks.")
        self._selector, self._stage, self._evaluations = selector, None, 0
        self._hooks = [callback for callback in given if hasattr(callback, "on_fit_task_end")]

    def begin(self, n_stages: int, X: Any, y: Any) -> None:
        selector, already_set = self._selector, list(getattr(self._selector, "_skl_callbacks", ()))
        if self._hooks:
            selector.set_callbacks(*already_set, *self._hooks)
            self.callback(selector.set_callbacks, *already_set)
        if self._hooks or already_set:
            self.callbacks.append(self._batch_done)
        if selector.verbose:
            from fewer.display.progress import ProgressDisplay

            self.callbacks.append(self.enter_context(ProgressDisplay()))
        self._task = selector._init_callback_context(max_subtasks=n_stages)
        self._task.call_on_fit_task_begin(estimator=selector, X=X, y=y)

    def end(self, X: Any, y: Any) -> None:
        self._task.call_on_fit_task_end(estimator=self._selector, X=X, y=y)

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
