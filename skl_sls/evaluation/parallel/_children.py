"""The pool of child processes, which later evaluators and fits reuse.

joblib's workers cannot serve here: ending one ends its whole pool, and a Dask worker or any other
daemonic process may not start them.
"""

import atexit
import math
import os
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from functools import partial
from threading import Timer
from time import perf_counter
from typing import Any

import cloudpickle
from joblib import ParallelBackendBase

from ..._process import fit_scope
from ...search import Failure
from .._protocol import FoldResult
from ..refit import Task
from ._child import Child, Died
from ._parcel import Parcel, Parts
from ._pools import Pool
from ._remote import Reply

CRASHED = Failure("failed", "The worker process crashed.")

#: As in joblib.
_IDLE_SECONDS = 300

#: Children between tasks, by how they were set up. Those under None end with the fit.
_idle: defaultdict[bytes | None, list[Child]] = defaultdict(list)
#: The timer that will end them.
_timers: list[Timer] = []


class Children(Pool):
    """Runs each task in a child that has no other, set up as joblib's ``backend`` says.

    ``lasting`` children stay for later fits, and the others end with this one.
    """

    def __init__(
        self, parts: Parts, size: int, n_threads: int, backend: Any = None, *, lasting: bool
    ) -> None:
        super().__init__(size, self.run)
        options = getattr(backend, "backend_kwargs", {})
        limit = getattr(backend, "inner_max_num_threads", None)
        self._limits = {
            name: os.environ.get(name, str(n_threads)) if limit is None else str(limit)
            for name in ParallelBackendBase.MAX_NUM_THREADS_VARS
        }
        self._setup = cloudpickle.dumps((options.get("initializer"), options.get("initargs", ())))
        self._idle_seconds = options.get("idle_worker_timeout", _IDLE_SECONDS)
        self._busy: set[Child] = set()
        self._closed = self._has_crashed = False
        self._stack = ExitStack()
        if not lasting:
            key = None
            self._stack.enter_context(fit_scope()).callback(_end_idle)
        else:
            key = repr((self._limits, sys.path, os.getcwd())).encode() + self._setup
            self._stack.callback(self._end_when_unused)
        self._idle = _idle[key]
        _cancel_timers()
        _end_idle(spare=self._idle)
        self._parcel = Parcel(parts)
        self._stack.callback(self._parcel.close)

    def ready(self, patience: float) -> bool:
        while len(self._idle) + len(self._busy) < self.size:
            self._idle.append(Child(self._limits, self._setup))
        children = (*self._idle, *self._busy)
        return all(child.has_started(patience) for child in children)

    def run(self, task: Task) -> Reply:
        """Return the reply, or a failure if the child crashed or ran out of time."""
        # Until a crash has repeated itself it may have had an outside cause, such as a kill.
        if task.timeout is None and not self._has_crashed and (reply := self._try(task)[0]):
            return reply
        reply, seconds = self._try(task)
        # Past the timeout, the seconds turn this failure into one of that kind.
        return reply or Reply([FoldResult(math.nan, seconds, CRASHED)])

    def _try(self, task: Task) -> tuple[Reply | None, float]:
        """Return the reply, or None if the child died, and the seconds that the task took."""
        if self._closed:
            return None, 0.0
        child = _take(self._idle) or Child(self._limits, self._setup)
        self._busy.add(child)
        try:
            if self._closed:
                return None, 0.0
            child.load(self._parcel)  # Starting and loading do not count against the timeout.
            start, reply = perf_counter(), None
            with suppress(Died):
                reply = self._parcel.run(partial(child.ask, timeout=task.timeout), task)
            self._has_crashed |= reply is None
            return reply, perf_counter() - start
        except Died:
            raise RuntimeError("A worker process ended before it had the estimator.") from None
        finally:
            self._busy.remove(child)
            if self._closed:
                child.kill()
            else:
                self._idle.append(child)

    def _release(self, *, abort: bool) -> None:
        self._closed = True
        with self._stack:
            for child in tuple(self._busy):
                child.kill()

    def _end_when_unused(self) -> None:
        _cancel_timers()
        timer = Timer(self._idle_seconds, _end_idle)
        timer.daemon = True
        timer.start()
        _timers.append(timer)


def _take(children: list[Child]) -> Child | None:
    """Remove a living child from a list that other threads use too."""
    with suppress(IndexError):
        while (child := children.pop()).poll() is not None:
            child.kill()
        return child
    return None


@atexit.register
def _end_idle(spare: list[Child] | None = None) -> None:
    for children in tuple(_idle.values()):
        while children is not spare and (child := _take(children)):
            child.kill()


def _cancel_timers() -> None:
    with suppress(IndexError):
        while True:
            _timers.pop().cancel()
