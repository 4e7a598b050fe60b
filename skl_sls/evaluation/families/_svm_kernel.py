"""An SVM's kernel values for one subset, from inner products."""

from math import factorial
from typing import NamedTuple

import numpy as np
from numba import njit

from ...search._objective import Floats, Indices

_TAYLOR = tuple(1 / factorial(order) for order in range(13, -1, -1))
#: Adding this rounds a float to an integer, which ends up in its lowest bits.
_ROUNDER = 1.5 * 2.0**52


@njit(cache=True, nogil=True, fastmath={"contract"})
def _gaussian(products: Floats, left: Floats, right: Floats, gamma: float) -> None:
    """Turn inner products into RBF values in place, given the rows' squared norms.

    The exponential is written out because the C library's takes one value at a time, which makes
    it cost more than the solver.
    """
    for i in range(len(products)):
        row, norm = products[i], left[i]
        for j in range(len(row)):
            x = max(min(gamma * (2 * row[j] - norm - right[j]), 0.0), -700.0)
            rounded = x * 1.4426950408889634 + _ROUNDER
            doublings = rounded - _ROUNDER
            x = x - doublings * 0.6931471803691238 - doublings * 1.9082149292705877e-10
            value = 0.0
            for coefficient in _TAYLOR:
                value = value * x + coefficient
            bits = (np.float64(rounded).view(np.int64) + 1023) << 52
            row[j] = value * np.int64(bits).view(np.float64)


@njit(cache=True, nogil=True, fastmath={"contract"})
def _add_outer(products: Floats, left: Floats, right: Floats, out: Floats) -> None:
    for i in range(len(out)):
        old, new, factor = products[i], out[i], left[i]
        for j in range(len(new)):
            new[j] = old[j] + factor * right[j]


class Kernel(NamedTuple):
    """A kernel function, with scikit-learn's parameters."""

    kind: str
    gamma: float
    degree: int
    coef0: float

    def between(self, Z: Floats, norms: Floats, left: Indices, right: Indices) -> Floats:
        """Return the values between two sets of the rows of ``Z``."""
        return self._apply(Z[left] @ Z[right].T, norms[left], norms[right])

    def after_flip(self, products: Floats, norms: Floats, column: Floats, sign: float) -> Floats:
        """Return the values between all rows and the first ones, with a column added or removed."""
        n = products.shape[1]
        out, norms = np.empty_like(products), norms + sign * column**2
        _add_outer(products, sign * column, column[:n], out)
        return self._apply(out, norms, norms[:n])

    def _apply(self, products: Floats, left: Floats, right: Floats) -> Floats:
        if self.kind == "rbf":
            _gaussian(products, left, right, self.gamma)
        elif self.kind == "poly":
            for start in range(0, len(products), 64):
                rows = products[start : start + 64]
                inner = self.gamma * rows + self.coef0
                # NumPy's power is many times slower.
                rows[:] = 1
                for _ in range(self.degree):
                    rows *= inner
        return products
