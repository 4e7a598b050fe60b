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
from contextlib import suppress
from queue import SimpleQueue
from threading import Timer
from time import perf_counter

import cloudpickle

from ...search import Failure
from .._protocol import FoldResult
from ..refit import Task
from ._remote import Reply

CRASHED = Failure("failed", "The worker process crashed.")

# The path comes first, so that the child imports the same modules as its parent.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
#: How long after its timeout a child whose parent has died ends itself.
_ORPHAN_SECONDS = 2.0


class Children:
    """Runs each task in a child that has no other, for any number of threads at once."""

    def __init__(self, payload: bytes, n_threads: int, size: int) -> None:
        self._all = [_Child(payload, n_threads) for _ in range(size)]
        self._idle: SimpleQueue[_Child] = SimpleQueue()
        for child in self._all:
            self._idle.put(child)

    def run(self, task: Task) -> Reply:
        """Return the reply, or a failure if the child crashed or ran out of time."""
        child = self._idle.get()
        try:
            return child.run(task)
        finally:
            self._idle.put(child)

    def close(self) -> None:
        """End all children, busy or not."""
        for child in self._all:
            child.closed = True
            child.kill()


class _Child:
    """One process, started when it is first needed and again after each death."""

    def __init__(self, payload: bytes, n_threads: int) -> None:
        self.closed = False
        self._payload = payload
        self._limits = {f"{name}_NUM_THREADS": str(n_threads) for name in _THREAD_VARIABLES}
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, task: Task) -> Reply:
        if self._process is None or self._process.poll() is not None:
            self._start()
        timer = Timer(task.timeout or 0, self.kill)
        start = perf_counter()
        if task.timeout is not None:
            timer.start()
        reply = self._ask(pickle.dumps(task))
        timer.cancel()
        seconds = perf_counter() - start
        if task.timeout is not None:
            timer.join()  # A kill that has begun must not hit the next task.
        # Past the timeout, the seconds turn this failure into one of that kind.
        return reply or Reply([FoldResult(math.nan, seconds, CRASHED)])

    def kill(self) -> None:
        process = self._process
        if process is None:
            return
        if os.name == "posix" and process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # With whatever the estimator started.
        process.kill()
        process.wait()
        for pipe in filter(None, (process.stdin, process.stdout)):
            with suppress(OSError):
                pipe.close()

    def _start(self) -> None:
        self.kill()
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**self._limits, **os.environ},
            start_new_session=True,
        )
        if self.closed or self._ask(self._payload) is None:
            self.kill()
            raise RuntimeError("A worker process ended before it had loaded the estimator.")

    def _ask(self, message: bytes) -> Reply | None:
        """Return the child's answer, or None if it has died."""
        process = self._process
        assert process and process.stdin and process.stdout  # noqa: PT018
        try:
            pickle.dump(message, process.stdin, protocol=5)
            process.stdin.flush()
            message = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.kill()
            return None
        answer = pickle.loads(message)
        if isinstance(answer, BaseException):
            raise answer
        return answer


def serve() -> None:
    """Be a child: load a workload, then answer tasks until the parent hangs up."""
    # The estimator may print, so the pipes move out of its way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    workload = None
    with suppress(EOFError, BrokenPipeError), open(os.devnull, "r+") as nowhere:
        os.dup2(nowhere.fileno(), 0)
        while True:
            message = pickle.load(requests)
            answer: Reply | BaseException
            try:
                if workload is None:
                    workload, answer = pickle.loads(message), Reply([])
                else:
                    task = pickle.loads(message)
                    if task.timeout is not None:
                        # This watchdog needs no GIL, so it works during C code too.
                        limit = task.timeout + _ORPHAN_SECONDS
                        faulthandler.dump_traceback_later(limit, exit=True, file=nowhere)
                    answer = workload.in_process(task)
            except BaseException as error:
                answer = error
            faulthandler.cancel_dump_traceback_later()
            sys.stdout.flush()
            pickle.dump(cloudpickle.dumps(answer), replies)
            replies.flush()
