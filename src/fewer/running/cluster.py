"""Tasks on a Dask cluster. A fitter travels as a worker plugin, so each worker gets it once, late joiners too."""

import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import nullcontext, suppress
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from fewer.engine.threads import Threads
from fewer.errors import InputError

T = TypeVar("T")

TASKS_AHEAD_PER_THREAD = 4
SECONDS_BETWEEN_CHECKS = 0.2
SECONDS_TO_WAIT_FOR_A_WORKER = 60
_one_native_task = threading.Lock()


class Resident(WorkerPlugin):
    """A fitter that lives on a worker for the length of one fit."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled

    def setup(self, worker: Any) -> None:
        self.fitter, self._pickled = pickle.loads(self._pickled), b""
        # A native fitter spreads one task over the worker's threads; other models get one thread for each task.
        self.fitter.threads = Threads(worker.state.nthreads if self.fitter.spreads == "threads" else 1)
        self.turn = _one_native_task if self.fitter.spreads != "processes" else nullcontext()

    def teardown(self, worker: Any) -> None:
        self.fitter.threads.stop()


class Cluster:
    def __init__(self, client: Client) -> None:
        try:
            client.wait_for_workers(1, timeout=SECONDS_TO_WAIT_FOR_A_WORKER)
        except TimeoutError as error:
            raise InputError("The Dask scheduler has no workers; start one with `dask worker ADDRESS`.") from error
        self.n_threads = sum(client.nthreads().values())
        self._client, self._sent = client, set()

    def run(
        self,
        token: str,
        parcel: np.ndarray,
        function: Callable[..., T],
        tasks: Iterable[tuple],
        check: Callable[[], None],
    ) -> Iterator[T]:
        if token not in self._sent:
            self._sent.add(token)
            self._client.register_plugin(Resident(parcel.tobytes()), name=token)
        tasks, pending = iter(tasks), deque()
        try:
            while True:
                room = TASKS_AHEAD_PER_THREAD * self.n_threads - len(pending)
                pending.extend(
                    self._client.submit(_run_task, token, _Call(function, task), pure=False)
                    for task in islice(tasks, room)
                )
                if not pending:
                    return
                check()
                with suppress(TimeoutError):
                    pending[0].exception(timeout=SECONDS_BETWEEN_CHECKS)
                if pending[0].done():
                    yield pending.popleft().result()
        except KilledWorker as error:
            raise InputError(
                "Each Dask worker that tried one task died, as when memory runs out; see the workers' logs."
            ) from error
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise InputError(
                "The Dask scheduler was lost; start it again and repeat the run, which resumes from a checkpoint."
            ) from error
        finally:
            for future in pending:
                future.release()

    def close(self) -> None:
        while self._sent and self._client.status == "running":
            # A worker that has just died cannot be told, and does not need to be.
            with suppress(OSError):
                self._client.unregister_worker_plugin(self._sent.pop())


class _Call:
    """Opaque to Dask, which would otherwise search every subset for futures."""

    def __init__(self, function: Callable[..., Any], task: tuple) -> None:
        self.function, self.task = function, task


def _run_task(token: str, call: _Call) -> Any:
    resident: Any = get_worker().plugins[token]
    with resident.turn, resident.fitter.in_use():
        return call.function(resident.fitter, *call.task)
