"""Changes that a fit makes to the state of the whole process, and undoes.

Fits may overlap in threads. If each saved and restored that state by itself, the last to end
would put back another's changes for good, so they share one change and the last one undoes it.
"""

import gc
import multiprocessing
import os
import re
import shutil
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

#: A warning's text, category, file and line.
Held = tuple[str, type[Warning], str, int]

#: What differs between repeats of one warning: lists of columns, and numbers.
_DETAILS = re.compile(r"\[.*?\]|[-+]?\d[\d.]*(e[-+]?\d+)?", re.DOTALL)
_thread = threading.local()
_shown: set[tuple[type[Warning], str]] = set()
#: In a worker: the folders to delete if its parent is killed.
_leftovers: set[str] = set()


def _shared[Value](change: Callable[[], Iterator[Value]]) -> Callable[[], Any]:
    """Like `contextmanager`, but overlapping blocks, in any threads, enter and leave it once."""
    lock, stack = threading.RLock(), ExitStack()
    values: list[Value] = []

    @contextmanager
    def share() -> Iterator[Value]:
        with lock:
            values.append(values[0] if values else stack.enter_context(contextmanager(change)()))
        try:
            yield values[0]
        finally:
            with lock:
                values.pop()
                if not values:
                    stack.close()

    return share


@cache
def _blas() -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, which is as long as a small search.
    return ThreadpoolController().select(user_api="blas")


@_shared
def fit_scope() -> Iterator[ExitStack]:
    """Last until all fits under way have ended, then unwind the stack that this yields.

    It restores the warning filters and BLAS's threads, which scikit-learn's own temporary changes
    leave wrong when they overlap. Meanwhile repeated warnings are dropped. Python would do that
    too, but forgets what it has shown whenever a filter changes.
    """
    show, active = warnings.showwarning, True
    _shown.clear()

    def show_new(message: Any, category: type[Warning], *place: Any, **options: Any) -> None:
        held = getattr(_thread, "held", None)
        key = category, _DETAILS.sub("", str(message))
        if held is not None:
            held.append((str(message), category, *place[:2]))
        elif not (active and key in _shown):
            _shown.add(key)
            show(message, category, *place, **options)

    with warnings.catch_warnings(), _blas().limit(limits=None), ExitStack() as stack:
        warnings.showwarning = show_new
        try:
            yield stack
        finally:
            active = False  # Code in another thread may yet put this hook back.


@contextmanager
def warnings_once() -> Iterator[None]:
    """Be a fit: show each warning once, and leave the process as it was found."""
    with fit_scope():
        _shown.clear()
        yield


@contextmanager
def _in_this_thread[Value](name: str, value: Value) -> Iterator[Value]:
    before = getattr(_thread, name, None)
    setattr(_thread, name, value)
    try:
        with fit_scope():
            yield value
    finally:
        setattr(_thread, name, before)


def held_warnings() -> AbstractContextManager[list[Held]]:
    """Collect this thread's warnings instead of showing them."""
    return _in_this_thread("held", [])


class _WhileQuiet(type):
    def __subclasscheck__(cls, _: type) -> bool:
        return bool(getattr(_thread, "quiet", False))


class _QuietWarning(Warning, metaclass=_WhileQuiet):
    """As a filter's category, it matches any warning in a quiet thread, and none in another."""


@contextmanager
def no_warnings() -> Iterator[None]:
    """Ignore this thread's warnings, and no other's."""
    with _in_this_thread("quiet", True):
        warnings.simplefilter("ignore", _QuietWarning)
        yield


@_shared
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread, so that its sums round the same way on any number of cores."""
    with fit_scope(), _blas().limit(limits=1):
        yield


@_shared
def no_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector, one pass of which can outlast many fits."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def end_with_parent(pid: int, leftover: str | None = None) -> None:
    """If process ``pid`` started this one, end when it does, and delete a folder that it leaves.

    joblib's workers would work on after their parent is killed, and keep their journals locked.
    """
    creator = multiprocessing.parent_process()
    if os.name == "posix" and pid in (os.getppid(), creator and creator.pid):
        if leftover:
            _leftovers.add(leftover)
        _watch(pid, os.getpid())


def remove_leftovers() -> None:
    """Delete the folders that `end_with_parent` was given."""
    for folder in tuple(_leftovers):
        shutil.rmtree(folder, ignore_errors=True)


@cache
def _watch(pid: int, _own_pid: int) -> None:
    parent = os.getppid()  # It differs from ``pid`` behind a fork server.

    def watch() -> None:
        with suppress(ProcessLookupError):
            while os.getppid() == parent:
                os.kill(pid, 0)
                time.sleep(0.2)
        remove_leftovers()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
