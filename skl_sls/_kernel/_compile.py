"""The decorators for kernels, and what happens while one compiles."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, cast

from numba import config, njit
from numba.core import event

from .._clock import paused_clock
from .._process import no_garbage_collection
from ._cache import KernelCache, cache_folder


class _Compiling(event.Listener):
    """Explains the wait, and stops the working clock. numba compiles one at a time, or nests."""

    def __init__(self) -> None:
        self._pauses: list[ExitStack] = []
        self._explained = False

    def on_start(self, started: event.Event) -> None:
        ours = isinstance(getattr(started.data["dispatcher"], "_cache", None), KernelCache)
        if ours and not self._explained:
            self._explained = True
            logging.getLogger("skl_sls").warning(
                "skl_sls is compiling its code for this kind of model, which takes a few seconds. "
                "Later fits load it from %s.",
                cache_folder(),
            )
        self._pauses.append(ExitStack())
        self._pauses[-1].enter_context(paused_clock())
        if ours:
            self._pauses[-1].enter_context(no_garbage_collection())

    def on_end(self, _: event.Event) -> None:
        self._pauses.pop().close()


_LISTENER = _Compiling()
event.register("numba:compile", _LISTENER)


def kernel[Function: Callable[..., Any]](
    function: Function, signature: Any = None, **options: Any
) -> Function:
    """Compile on first use and keep on disk. The kernel frees the GIL and divides like NumPy."""
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    # Unless it is set, a kernel takes ``fastmath`` from whichever kernel calls it first.
    options = {"fastmath": False, "no_cfunc_wrapper": True} | options
    compiled: Any = njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = KernelCache(compiled)
    if signature is not None:
        compiled.compile(signature)
        compiled.disable_compile()
    return cast(Function, compiled)


def kernel_with[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Return `kernel` with a ``signature``, which compiles at once, or with ``fastmath`` flags."""
    return lambda function: kernel(function, **options)


def inner_kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Be `kernel`, with or without options, for one that makes no array and that only kernels call.

    It compiles sooner, with no way in for Python and no counting of references.
    """
    decorate = kernel_with(no_cpython_wrapper=True, _nrt=False, **options)
    return decorate(function) if function else decorate
