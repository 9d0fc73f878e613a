"""Where tasks run: in this process, in joblib's workers, or on a Dask cluster. There is one level of parallelism."""

import copy
import math
import pickle
import signal
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Self, TypeVar

import joblib
import numpy as np
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from fewer.data.problem import Problem
from fewer.engine.threads import Threads
from fewer.models.fitter import Fitter
from fewer.models.plain.thread_limits import with_threads
from fewer.running.budget import Budget

T = TypeVar("T")

FITTERS_KEPT_PER_WORKER = 3
_received: dict[str, Fitter] = {}


def dask_client() -> Any:
    """The client behind `joblib.parallel_config(backend="dask")` in this thread, or None."""
    backend, _ = get_active_backend()
    return backend.client if type(backend).__name__ == "DaskDistributedBackend" else None


class Workers:
    """`n_jobs` workers of joblib's active backend. Use it in a `with` block, which lets go of what they were sent."""

    def __init__(self, n_jobs: int | None = 1) -> None:
        self._cluster = None
        if n_jobs != 1 and (client := dask_client()):
            from fewer.running.cluster import Cluster

            self._cluster = Cluster(client)
        self.is_remote = self._cluster is not None
        self.count = self._cluster.n_threads if self._cluster else _local_workers(n_jobs)
        self.threads = 1 if self._cluster else self.count
        """For a native fitter in this process."""
        self._parcels: dict[Fitter, tuple[str, np.ndarray]] = {}
        self._parallel: Any = None
        self._answers: Any = None
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        # Importing polars makes a wait for other threads or processes carry on through Ctrl-C, so undo that.
        if hasattr(signal, "siginterrupt"):
            signal.siginterrupt(signal.SIGINT, True)
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()
        if self._cluster:
            self._cluster.close()

    def fitter(self, problem: Problem, engine: str = "auto", *, raise_errors: bool = False) -> Fitter:
        return Fitter(problem, engine, Threads(self.threads), raise_errors=raise_errors)

    def slots(self, fitter: Fitter) -> int:
        """How many of this fitter's tasks run at once."""
        if self._cluster:
            return max(2, self.count)
        return self.count if fitter.spreads == "processes" else 1

    def run(
        self,
        fitter: Fitter,
        function: Callable[..., T],
        tasks: Iterable[tuple],
        check: Callable[[], None],
        seconds_left: float = math.inf,
    ) -> Iterator[T]:
        """`function(fitter, *task)` for each task, lazily and in order, for a fitter with several slots.

        `check` raises when the run must end. joblib's workers are out of its reach, so they get `seconds_left`.
        """
        if self._cluster:
            yield from self._cluster.run(*self._parcel(fitter, threads=1), function, tasks, check)
        else:
            yield from self._run_in_joblib(fitter, function, tasks, check, time.time() + seconds_left)

    def _run_in_joblib(
        self,
        fitter: Fitter,
        function: Callable[..., T],
        tasks: Iterable[tuple],
        check: Callable[[], None],
        deadline: float,
    ) -> Iterator[T]:
        if self._parallel is None:
            self._parallel = self._exits.enter_context(Parallel(self.count, return_as="generator", batch_size=1))
            self._exits.callback(self._abandon)
        parcel = self._parcel(fitter, threads=max(1, joblib.cpu_count() // self.count))
        self._answers = self._parallel(delayed(_run_task)(*parcel, function, task, deadline) for task in tasks)
        for answer in self._answers:
            yield answer
            check()

    def _abandon(self) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib warns of the tasks that it cancels
            if self._answers is not None:
                self._answers.close()
        for token, _ in self._parcels.values():
            _received.pop(token, None)

    def _parcel(self, fitter: Fitter, threads: int) -> tuple[str, np.ndarray]:
        """The fitter, pickled once. As an array it reaches joblib's processes through one shared file."""
        if fitter not in self._parcels:
            tamed = copy.copy(fitter)
            tamed.threads = Threads(threads)
            if fitter.spreads == "processes":
                tamed.problem = replace(fitter.problem, estimator=with_threads(fitter.problem.estimator, threads))
            pickled = pickle.dumps(joblib.wrap_non_picklable_objects(tamed, keep_wrapper=False))
            self._parcels[fitter] = f"fewer-{uuid.uuid4().hex}", np.frombuffer(pickled, np.uint8)
        return self._parcels[fitter]


def _local_workers(n_jobs: int | None) -> int:
    wanted = joblib.effective_n_jobs(n_jobs)
    return 1 if wanted == 1 else min(wanted, joblib.cpu_count())  # counting the cores reads several files


def _run_task(token: str, parcel: np.ndarray, function: Callable[..., T], task: tuple, deadline: float) -> T:
    if (fitter := _received.get(token)) is None:
        fitter = _received[token] = pickle.loads(parcel.data)
        for oldest in list(_received)[:-FITTERS_KEPT_PER_WORKER]:
            _received.pop(oldest, None)
    budget = Budget(max_time=deadline - time.time())
    budget.watch(fitter.threads)
    with budget.running():
        return function(fitter, *task)
