"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use and keep on disk. The kernel frees the GIL and divides like NumPy."""
    return cast(_Function, njit(cache=True, nogil=True, error_model="numpy")(function))
