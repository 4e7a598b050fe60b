"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

from ._clock import paused_clock

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _PauseClock(event.Listener):
    """Stops the working clock during each compilation. numba runs one at a time, or nests them."""

    def __init__(self) -> None:
        self._pauses: list[AbstractContextManager[None]] = []

    def on_start(self, _: event.Event) -> None:
        self._pauses.append(paused_clock())
        self._pauses[-1].__enter__()

    def on_end(self, _: event.Event) -> None:
        self._pauses.pop().__exit__(None, None, None)


event.register("numba:compile", _PauseClock())


def kernel(function: _Function, signature: Any = None, fastmath: Any = False) -> _Function:
    """Compile on first use and keep on disk. The kernel frees the GIL and divides like NumPy."""
    compiler = partial(njit, signature, nogil=True, error_model="numpy", fastmath=fastmath)
    try:
        return cast(_Function, compiler(cache=True)(function))
    except RuntimeError:
        # numba can write to none of its cache folders, as in a read-only container.
        return cast(_Function, compiler(cache=False)(function))


def kernel_with(**options: Any) -> Callable[[_Function], _Function]:
    """Return `kernel` with a ``signature``, which compiles at once, or with ``fastmath`` flags."""
    return lambda function: kernel(function, **options)
