"""Run tasks one at a time, in threads that may hand them on to processes.

`joblib.Parallel` wants all of a call's tasks in advance and polls for results, whereas a search
decides on each task when the last one ends.
"""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from copy import copy
from queue import SimpleQueue
from threading import Thread
from typing import Any

from joblib import Parallel

from ..refit import Task
from ._parcel import Call, Parcel, Parts
from ._remote import Reply

#: Waiting this long for abandoned tasks is cheaper than replacing their workers.
_GRACE_SECONDS = 0.5


class WorkerLost(Exception):
    """A worker died, perhaps of another task than this one."""


class Pool:
    """Calls ``run`` for up to ``size`` tasks at once."""

    #: Roughly the seconds that a task spends on its way there and back.
    latency = 0.001

    def __init__(self, size: int, run: Callable[[Task], Any]) -> None:
        self.size, self._run = size, run
        self._queue: SimpleQueue[tuple[Future[Reply], Task] | None] = SimpleQueue()
        self._running: set[Future[Reply]] = set()
        self._n_threads = 0

    def submit(self, task: Task) -> Future[Reply]:
        """Start a task. The future raises `WorkerLost` if it must be run again elsewhere."""
        future: Future[Reply] = Future()
        self._running = {other for other in self._running if not other.done()} | {future}
        self._queue.put((future, task))
        if self._n_threads < min(self.size, len(self._running)):
            self._n_threads += 1
            # A daemon, since a backend need not answer for the tasks that it aborts.
            Thread(target=self._work, daemon=True).start()
        return future

    def wait(self, futures: list[Future[Reply]]) -> set[Future[Reply]]:
        """Return the finished ones, once there are any."""
        # With a timeout, because Windows cannot interrupt an endless wait.
        return wait(futures, timeout=1.0, return_when="FIRST_COMPLETED").done

    def ready(self, patience: float) -> bool:
        """Tell whether the workers have started, or do within ``patience`` seconds."""
        return True

    def close(self) -> None:
        """Abandon the tasks that still run, and free the data."""
        begun = [future for future in self._running if not future.cancel()]
        for _ in range(self._n_threads):
            self._queue.put(None)
        try:
            wait(begun, timeout=_GRACE_SECONDS)
        finally:  # Also after a second Ctrl-C.
            self._release(abort=not all(future.done() for future in begun))

    def _release(self, *, abort: bool) -> None:
        """Let go of the workers. A thread cannot be aborted, and runs its task to the end."""

    def _work(self) -> None:
        for future, task in iter(self._queue.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._run(task))
                except BaseException as error:
                    future.set_exception(error)


class JoblibPool(Pool):
    """The worker processes of a third party's joblib backend."""

    def __init__(self, parts: Parts, size: int, backend: Any) -> None:
        super().__init__(size, lambda task: parcel.run(self._send, task))
        # A copy, since the user's own `Parallel` calls would reconfigure the original.
        self._backend = copy(backend)
        with ExitStack() as stack:
            stack.enter_context(Parallel(n_jobs=size, backend=self._backend))
            parcel = stack.enter_context(closing(Parcel(parts)))
            self._stack = stack.pop_all()

    def _release(self, *, abort: bool) -> None:
        with self._stack:
            if abort:
                self._backend.abort_everything(ensure_ready=False)

    def _send(self, call: Call) -> Any:
        ended: SimpleQueue[Any] = SimpleQueue()
        try:
            job = self._backend.submit(call, callback=lambda result=None: ended.put(result))
            if self._backend.supports_retrieve_callback:
                return self._backend.retrieve_result_callback(ended.get())
            return self._backend.retrieve_result(job)
        except RuntimeError:  # The pool is broken. What the estimator raises is in the reply.
            raise WorkerLost from None
