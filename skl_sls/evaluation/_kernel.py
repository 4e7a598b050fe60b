"""How kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event

from ..search._budget import OFF_THE_CLOCK

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Otherwise the first fit on a machine could spend all of its max_time compiling.
_compiling = event.TimingListener()
event.register("numba:compile", _compiling)
OFF_THE_CLOCK.append(lambda: _compiling.duration if _compiling.done else 0.0)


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
