"""An exponential that vectorises. The C library's takes one value at a time."""

from math import factorial

import numpy as np

from ...._kernel import kernel_with

_TAYLOR = tuple(1 / factorial(order) for order in range(14))
#: Adding this rounds a float to an integer, which ends up in its lowest bits.
_ROUNDER = 1.5 * 2.0**52


@kernel_with(fastmath={"contract"})
def exp(x: float, least: float) -> float:
    """Return ``exp(max(x, least))`` to the last bit or so, for ``-700 <= least`` and ``x <= 0``."""
    x = x if x > least else least
    rounded = np.float64(x * 1.4426950408889634 + _ROUNDER)
    doublings = rounded - _ROUNDER
    x = x - doublings * 0.6931471803691238 - doublings * 1.9082149292705877e-10
    # Estrin's order, in which few steps wait for each other.
    c, x2 = _TAYLOR, x * x
    x4 = x2 * x2
    low = c[0] + c[1] * x + (c[2] + c[3] * x) * x2
    middle = c[4] + c[5] * x + (c[6] + c[7] * x) * x2
    high = c[8] + c[9] * x + (c[10] + c[11] * x) * x2 + (c[12] + c[13] * x) * x4
    value = low + (middle + high * x4) * x4
    return value * np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)
