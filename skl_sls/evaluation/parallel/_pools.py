"""Places where tasks run: joblib's workers, or children of our own.

`joblib.Parallel` wants all of a call's tasks in advance and polls for results, whereas a search
decides on each task when the last one ends. So tasks go to the active backend one at a time.
"""

import pickle
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from copy import copy
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
from joblib import Parallel
from numpy.typing import NDArray

from ..refit import Task
from ._child import Children
from ._remote import Reply, Workload

Parcel = tuple[NDArray[np.uint8], list[slice]]

#: Waiting this long for abandoned tasks is cheaper than replacing joblib's workers.
_GRACE_SECONDS = 0.5
_ALIGNMENT = 64


class WorkerLost(Exception):
    """A worker died, perhaps of another task than this one."""


class Pool:
    """Runs up to `size` tasks at once."""

    size: int
    #: Roughly the seconds that a task spends on its way there and back.
    latency = 0.001

    def submit(self, task: Task) -> Future[Reply]:
        """Start a task. The future raises `WorkerLost` if it must be run again elsewhere."""
        raise NotImplementedError

    def wait(self, futures: list[Future[Reply]]) -> set[Future[Reply]]:
        """Return the finished ones, once there are any."""
        # With a timeout, because Windows cannot interrupt an endless wait.
        return wait(futures, timeout=1.0, return_when="FIRST_COMPLETED").done

    def ready(self) -> bool:
        """Tell whether a task would start without a wait for new processes."""
        return True

    def close(self) -> None:
        """Abandon the tasks that still run, and free the data."""


class ChildPool(Pool):
    """Processes that end with the fit. A crash or a timeout hits the guilty task alone."""

    def __init__(self, workload: Workload, size: int, n_threads: int) -> None:
        self.size = size
        self._children = Children(workload.pickled(), n_threads, size)
        self._threads = ThreadPoolExecutor(size)

    def submit(self, task: Task) -> Future[Reply]:
        return self._threads.submit(self._children.run, task)

    def close(self) -> None:
        self._children.close()
        self._threads.shutdown(cancel_futures=True)


class JoblibPool(Pool):
    """The workers of a joblib backend."""

    def __init__(self, workload: Workload, size: int, backend: Any) -> None:
        self.size = size
        self._workload = workload
        self._token = uuid4().hex
        self._parcel = None if getattr(backend, "uses_threads", False) else _pack(workload)
        # A copy, since the user's own `Parallel` calls would reconfigure the original.
        self._backend = copy(backend)
        self._stack = ExitStack()
        self._stack.enter_context(Parallel(n_jobs=size, backend=self._backend))
        self._running: set[Future[Reply]] = set()
        self._started = False
        for _ in range(size):
            self._backend.submit(_start_up, callback=self._note_start)

    def submit(self, task: Task) -> Future[Reply]:
        future: Future[Reply] = Future()
        self._running = {other for other in self._running if not other.done()} | {future}
        if self._parcel is None:
            self._send(partial(self._workload.in_thread, task), task, future)
        else:
            self._send(partial(_run_cached, self._token, task, None), task, future)
        return future

    def ready(self) -> bool:
        return self._started

    def close(self) -> None:
        with self._stack:
            if wait(self._running, timeout=_GRACE_SECONDS).not_done:
                self._backend.abort_everything(ensure_ready=False)

    def _note_start(self, _: Any) -> None:
        self._started = True

    def _send(self, call: Callable[[], Reply | None], task: Task, future: Future[Reply]) -> None:
        try:
            self._backend.submit(call, callback=partial(self._receive, task, future))
        except RuntimeError:  # The shared pool is broken, or another call has replaced it.
            future.set_exception(WorkerLost())

    def _receive(self, task: Task, future: Future[Reply], result: Any) -> None:
        try:
            reply = self._backend.retrieve_result_callback(result)
            if reply is None:
                self._send(partial(_run_cached, self._token, task, self._parcel), task, future)
            else:
                future.set_result(reply)
        except RuntimeError:  # As above: what the estimator raises is inside the reply.
            future.set_exception(WorkerLost())
        except BaseException as error:
            future.set_exception(error)


def _pack(workload: Workload) -> Parcel:
    """Return one array, which joblib maps into all its workers if it is large, and its parts."""
    buffers: list[pickle.PickleBuffer] = []
    head = workload.pickled(buffer_callback=buffers.append)
    raw = (buffer.raw() for buffer in buffers)
    parts = [np.frombuffer(part, np.uint8) for part in (memoryview(head), *raw)]
    starts = np.cumsum([0, *(-(-part.size // _ALIGNMENT) * _ALIGNMENT for part in parts)]).tolist()
    places = [slice(start, start + part.size) for start, part in zip(starts, parts, strict=False)]
    data = np.zeros(starts[-1], np.uint8)
    for place, part in zip(places, parts, strict=True):
        data[place] = part
    return data, places


#: In a worker: the workload that it was sent last, by its token.
_cache: dict[str, Workload] = {}


def _start_up() -> None:
    """Make a worker import this module, and with it scikit-learn."""


def _run_cached(token: str, task: Task, parcel: Parcel | None) -> Reply | None:
    """Run a task, or return None to ask for the parcel, which so reaches each worker once."""
    if token not in _cache:
        if parcel is None:
            return None
        _cache.clear()
        data, places = parcel
        head, *buffers = (np.asarray(data)[place].data for place in places)
        _cache[token] = pickle.loads(head, buffers=buffers)
    return _cache[token].in_process(task)
