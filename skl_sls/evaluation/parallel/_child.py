"""A worker process of our own, which can be killed without harm to any other."""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Thread, Timer

import cloudpickle

from ..._process import remove_leftovers
from ._parcel import Call, Parcel
from ._remote import Reply

# The path comes first, so that the child imports the same modules as its parent.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve(%d)"
#: How long after its timeout a child whose parent has died ends itself.
_ORPHAN_SECONDS = 2.0


class Died(Exception):
    """The child is gone."""


class Child(subprocess.Popen[bytes]):
    """Answers one call at a time. ``setup`` is a pickled initializer with its arguments."""

    def __init__(self, variables: dict[str, str], setup: bytes) -> None:
        with _copy_of_stdout() as copies:
            super().__init__(
                [sys.executable, "-c", _PROGRAM % max([2, *copies]), *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=copies,
                env=os.environ | variables,
                start_new_session=True,
            )
        assert self.stdout
        self._setup = setup
        self._loaded: Path | None = None
        # The child writes one byte when its imports are done.
        self._starting = Thread(target=os.read, args=(self.stdout.fileno(), 1), daemon=True)
        self._starting.start()

    def has_started(self, patience: float | None = None) -> bool:
        """Tell whether the child has started, or does within ``patience`` seconds."""
        self._starting.join(patience)
        return not self._starting.is_alive()

    def load(self, parcel: Parcel) -> None:
        """Make sure that the child holds this parcel's workload."""
        if self._loaded is None:
            self.has_started()
            self.ask(partial(_initialize, self._setup))
        if self._loaded != parcel.path:
            parcel.run(self.ask, None)
            self._loaded = parcel.path

    def ask(self, call: Call, timeout: float | None = None) -> Reply | None:
        """Return what a call returns in the child, which is killed after ``timeout`` seconds."""
        assert self.stdin and self.stdout  # noqa: PT018
        timer = Timer(timeout or 0, self.kill)
        if timeout is not None:
            timer.start()
        try:
            pickle.dump((call, timeout), self.stdin, protocol=5)
            self.stdin.flush()
            message = pickle.load(self.stdout)
        except OSError, EOFError, ValueError, pickle.UnpicklingError:
            self.kill()
            raise Died from None
        finally:
            timer.cancel()
            if timeout is not None:
                timer.join()  # A kill that has begun must not hit the next task.
        answer = pickle.loads(message)
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def kill(self) -> None:
        """End the child with whatever the estimator started, and wait for that."""
        if os.name == "posix" and self.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
        super().kill()
        self.wait()
        self._starting.join()
        for pipe in filter(None, (self.stdin, self.stdout)):
            with suppress(OSError):
                pipe.close()


@contextmanager
def _copy_of_stdout() -> Iterator[list[int]]:
    """Give a descriptor for a child to print to. Without one, as on Windows, it uses stderr."""
    copies = []
    if os.name == "posix":
        with suppress(OSError):
            copies.append(os.dup(1))
    try:
        yield copies
    finally:
        for copy in copies:
            os.close(copy)


def _initialize(setup: bytes) -> None:
    initializer, arguments = pickle.loads(setup)
    if initializer is not None:
        initializer(*arguments)


def serve(output: int) -> None:
    """Be a child that prints to ``output``: answer calls until the parent hangs up."""
    # On Windows the console's Ctrl-C reaches the children too, but it is the parent's to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The estimator may print, so the pipes move out of its way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(output, 1)
    with suppress(EOFError, BrokenPipeError), open(os.devnull, "r+") as nowhere:
        os.dup2(nowhere.fileno(), 0)
        os.write(replies.fileno(), b"\0")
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
