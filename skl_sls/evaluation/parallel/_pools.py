"""Places where tasks run: threads, children of our own, or joblib's workers.

`joblib.Parallel` wants all of a call's tasks in advance and polls for results, whereas a search
decides on each task when the last one ends. So tasks go to the active backend one at a time.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from copy import copy
from queue import SimpleQueue
from threading import Thread
from typing import Any

from joblib import Parallel

from ..refit import Task
from ._parcel import Call, Parcel, Parts
from ._remote import Reply

#: Waiting this long for abandoned tasks is cheaper than replacing the workers.
_GRACE_SECONDS = 0.5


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

    def ready(self, patience: float = 0.0) -> bool:
        """Tell whether the workers have started, or do within ``patience`` seconds."""
        return True

    def close(self) -> None:
        """Abandon the tasks that still run, and free the data."""


class ThreadPool(Pool):
    """Threads that call ``run``. Without an ``end`` function, abandoned tasks run to their end."""

    def __init__(
        self, size: int, run: Callable[[Task], Reply], end: Callable[[], None] | None = None
    ) -> None:
        self.size, self._run, self._end = size, run, end
        self._threads = ThreadPoolExecutor(size)

    def submit(self, task: Task) -> Future[Reply]:
        return self._threads.submit(self._run, task)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        if self._end:
            self._end()
        self._threads.shutdown(wait=self._end is not None)


class ProcessPool(Pool):
    """Worker processes that outlive the pool, and that each load the workload once."""

    def __init__(self, parts: Parts, size: int) -> None:
        self.size = size
        self._parcel = Parcel(parts)
        self._running: set[Future[Reply]] = set()
        # Closing never aborts these, since other evaluators wait for the same workers to start.
        self._started = [self._run(None) for _ in range(size)]

    def submit(self, task: Task) -> Future[Reply]:
        future = self._run(task)
        self._running = {other for other in self._running if not other.done()} | {future}
        return future

    def _run(self, task: Task | None) -> Future[Reply]:
        future: Future[Any] = Future()

        def run() -> None:
            try:
                future.set_result(self._parcel.run(self._send, task))
            except RuntimeError:  # The pool is broken. What the estimator raises is in the reply.
                future.set_exception(WorkerLost())
            except BaseException as error:
                future.set_exception(error)

        # A daemon, since a backend need not answer for the tasks that it aborts.
        Thread(target=run, daemon=True).start()
        return future

    def ready(self, patience: float = 0.0) -> bool:
        return bool(wait(self._started, patience, "FIRST_COMPLETED").done)

    def close(self) -> None:
        with closing(self._parcel):
            if wait(self._running, timeout=_GRACE_SECONDS).not_done:
                self._abort()

    def _send(self, call: Call) -> Any:
        """Return what a worker's call returns."""
        raise NotImplementedError

    def _abort(self) -> None:
        """End the calls that still run."""
        raise NotImplementedError


class JoblibPool(ProcessPool):
    """The worker processes of a third party's joblib backend."""

    def __init__(self, parts: Parts, size: int, backend: Any) -> None:
        # A copy, since the user's own `Parallel` calls would reconfigure the original.
        self._backend = copy(backend)
        with ExitStack() as stack:
            stack.enter_context(Parallel(n_jobs=size, backend=self._backend))
            super().__init__(parts, size)
            self._stack = stack.pop_all()

    def close(self) -> None:
        with self._stack:
            super().close()

    def _abort(self) -> None:
        self._backend.abort_everything(ensure_ready=False)

    def _send(self, call: Call) -> Any:
        ended: SimpleQueue[Any] = SimpleQueue()
        job = self._backend.submit(call, callback=lambda result=None: ended.put(result))
        if self._backend.supports_retrieve_callback:
            return self._backend.retrieve_result_callback(ended.get())
        return self._backend.retrieve_result(job)
