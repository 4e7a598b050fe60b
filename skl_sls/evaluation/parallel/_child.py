"""A worker process of our own, which can be killed without harm to any other.

joblib's workers cannot serve here: ending one ends its whole pool, and a Dask worker or any other
daemonic process may not start them.
"""

import faulthandler
import math
import os
import pickle
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import partial
from threading import Timer
from time import perf_counter

import cloudpickle
from joblib import ParallelBackendBase

from ..._process import fit_scope, remove_leftovers
from ...search import Failure
from .._protocol import FoldResult
from ..refit import Task
from ._parcel import Call, Parcel, Parts
from ._remote import Reply

CRASHED = Failure("failed", "The worker process crashed.")

# The path comes first, so that the child imports the same modules as its parent.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
#: How long after its timeout a child whose parent has died ends itself.
_ORPHAN_SECONDS = 2.0

#: Children between tasks. All evaluators of a fit share them, since one takes seconds to start.
_idle: list["_Child"] = []


class _Died(Exception):
    """The child is gone."""


class Children:
    """Runs each task in a child that has no other, for any number of threads at once."""

    def __init__(self, parts: Parts, n_threads: int) -> None:
        self._parcel = Parcel(parts)
        self._limits = dict.fromkeys(ParallelBackendBase.MAX_NUM_THREADS_VARS, str(n_threads))
        self._busy: set[_Child] = set()
        self._closed = False
        self._stack = ExitStack()
        self._stack.enter_context(fit_scope()).callback(_end_idle)
        self._stack.callback(self._parcel.close)

    def run(self, task: Task) -> Reply:
        """Return the reply, or a failure if the child crashed or ran out of time."""
        child = _take_idle() or _Child({**self._limits, **os.environ})
        self._busy.add(child)
        try:
            if self._closed:
                raise _Died
            return child.run(self._parcel, task)
        except _Died:
            raise RuntimeError("A worker process ended before it had the estimator.") from None
        finally:
            self._busy.remove(child)
            if self._closed:
                child.kill()
            else:
                _idle.append(child)

    def close(self) -> None:
        """End the busy children. The idle ones end with the fit."""
        self._closed = True
        with self._stack:
            for child in tuple(self._busy):
                child.kill()


def _take_idle() -> "_Child | None":
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            child.kill()
        return child
    return None


def _end_idle() -> None:
    while child := _take_idle():
        child.kill()


class _Child(subprocess.Popen[bytes]):
    def __init__(self, environment: dict[str, str]) -> None:
        command = [sys.executable, "-c", _PROGRAM, *map(str, sys.path)]
        pipe = subprocess.PIPE
        super().__init__(command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True)
        self._loaded: Parcel | None = None

    def run(self, parcel: Parcel, task: Task) -> Reply:
        if self._loaded is not parcel:  # Starting and loading do not count against the timeout.
            parcel.run(self._ask, None)
            self._loaded = parcel
        timer, start = Timer(task.timeout or 0, self.kill), perf_counter()
        if task.timeout is not None:
            timer.start()
        try:
            reply = parcel.run(partial(self._ask, timeout=task.timeout), task)
        except _Died:
            reply = None
        finally:
            timer.cancel()
            if task.timeout is not None:
                timer.join()  # A kill that has begun must not hit the next task.
        # Past the timeout, the seconds turn this failure into one of that kind.
        return reply or Reply([FoldResult(math.nan, perf_counter() - start, CRASHED)])

    def kill(self) -> None:
        if os.name == "posix" and self.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)  # With whatever the estimator started.
        super().kill()
        self.wait()
        for pipe in filter(None, (self.stdin, self.stdout)):
            with suppress(OSError):
                pipe.close()

    def _ask(self, call: Call, timeout: float | None = None) -> Reply | None:
        assert self.stdin and self.stdout  # noqa: PT018
        try:
            pickle.dump((call, timeout), self.stdin, protocol=5)
            self.stdin.flush()
            message = pickle.load(self.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.kill()
            raise _Died from None
        answer = pickle.loads(message)
        if isinstance(answer, BaseException):
            raise answer
        return answer


def serve() -> None:
    """Be a child: answer calls until the parent hangs up."""
    # The estimator may print, so the pipes move out of its way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError), open(os.devnull, "r+") as nowhere:
        os.dup2(nowhere.fileno(), 0)
        while True:
            call, timeout = pickle.load(requests)
            if timeout is not None:
                # This watchdog needs no GIL, so it works during C code too.
                faulthandler.dump_traceback_later(
                    timeout + _ORPHAN_SECONDS, exit=True, file=nowhere
                )
            try:
                answer = call()
            except BaseException as error:
                answer = error
            faulthandler.cancel_dump_traceback_later()
            sys.stdout.flush()
            pickle.dump(cloudpickle.dumps(answer), replies)
            replies.flush()
    remove_leftovers()
