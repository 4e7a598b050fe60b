"""An SVM's kernel values for one subset, from inner products."""

from typing import NamedTuple

import numpy as np

from ...._kernel import kernel_with
from ...._types import Floats, Indices
from ..numerics import exp

#: The rows of values that are finished together, while they are in the processor's cache.
_STRIP = 192


@kernel_with(fastmath={"contract"})
def _gaussian(products: Floats, left: Floats, right: Floats, gamma: float) -> None:
    """Turn inner products into RBF values in place, given the rows' squared norms."""
    for i in range(len(products)):
        row, norm = products[i], left[i]
        for j in range(len(row)):
            row[j] = exp(min(gamma * (2 * row[j] - norm - right[j]), 0.0), -700.0)


@kernel_with(fastmath={"contract"})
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

    def between(
        self, Z: Floats, norms: Floats, left: Indices, right: Indices, times: Floats | None = None
    ) -> Floats:
        """Return the values between two sets of the rows of ``Z``, or their product with ``times``.

        For the product, only a strip of the values is held at once.
        """
        others, their_norms = Z[right].T, norms[right]
        out = np.empty((len(left), len(right) if times is None else times.shape[1]))
        space = np.empty((0 if times is None else _STRIP, len(right)))
        for start in range(0, len(left), _STRIP):
            rows, done = left[start : start + _STRIP], out[start : start + _STRIP]
            strip = done if times is None else space[: len(rows)]
            np.matmul(Z[rows], others, out=strip)
            self._apply(strip, norms[rows], their_norms)
            if times is not None:
                np.matmul(strip, times, out=done)
        return out

    def after_flip(self, products: Floats, norms: Floats, column: Floats, sign: float) -> Floats:
        """Return the values between all rows and the first ones, with a column added or removed."""
        n = products.shape[1]
        out, norms, signed = np.empty_like(products), norms + sign * column**2, sign * column[:n]
        for start in range(0, len(out), _STRIP):
            rows = slice(start, start + _STRIP)
            _add_outer(products[rows], column[rows], signed, out[rows])
            self._apply(out[rows], norms[rows], norms[:n])
        return out

    def _apply(self, products: Floats, left: Floats, right: Floats) -> None:
        if self.kind == "rbf":
            _gaussian(products, left, right, self.gamma)
        elif self.kind == "poly":
            inner = self.gamma * products + self.coef0
            # NumPy's power is many times slower.
            products[:] = 1
            for _ in range(self.degree):
                products *= inner
