"""Distances as sums over columns, so that a column can be added or taken away.

A distance here is the sum of ``|x - y| ** power``: Manhattan for 1, squared Euclidean for 2.
"""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from ...._kernel import kernel_with
from ...._types import Floats, Indices
from ._simd import small_part

#: A table of any layout, so that neither a copy nor a second compilation is needed.
TABLE = types.Array(types.float64, 2, "A", readonly=True)

#: From this many columns on, a matrix product is quicker than a pass for each.
_PRODUCT_COLUMNS = 12
#: The float64 entries of one matrix product.
_PRODUCT_SIZE = 2**18


@small_part
def term(gap: float, power: int) -> float:
    """Return one column's share of a distance."""
    return abs(gap) * (abs(gap) if power == 2 else 1.0)


@kernel_with(signature=(TABLE, types.intp[::1], types.float64[::1], types.float64[:, ::1]))
def _gather(X: Floats, columns: Indices, centre: Floats, out: Floats) -> None:
    # A few columns at a time suits both row-major and column-major tables.
    for first in range(0, len(columns), 8):
        for row in range(len(X)):
            for i in range(first, min(first + 8, len(columns))):
                out[i, row] = X[row, columns[i]] - centre[columns[i]]


def gather(X: Floats, columns: Indices, centre: Floats) -> Floats:
    """Return these columns of ``X``, less their centres, as the rows of a new array."""
    out = np.empty((len(columns), len(X)))
    _gather(X, columns, centre, out)
    return out


@kernel_with(fastmath={"contract"})
def _accumulate(
    out: NDArray[Any],
    left: Floats,
    right: Floats,
    signs: Floats,
    power: int,
    left_offset: Floats,
    right_offset: Floats,
    products: Floats,
    first: int,
) -> None:
    n = len(right_offset)
    total = np.empty(n)
    for i in range(len(out)):
        row, offset = out[i], left_offset[first + i]
        if len(products):
            for j in range(n):
                row[j] += offset + right_offset[j] + products[i, j]
        # The first column starts the sum and the last stores it, so one column takes one pass.
        for c in range(len(signs)):
            x, column, sign = left[c, first + i], right[c], signs[c]
            if c + 1 == len(signs):
                partial = total if c else right_offset
                for j in range(n):
                    row[j] += offset + partial[j] + sign * term(x - column[j], power)
            elif c:
                for j in range(n):
                    total[j] += sign * term(x - column[j], power)
            else:
                for j in range(n):
                    total[j] = right_offset[j] + sign * term(x - column[j], power)


def add_columns(
    out: NDArray[Any],
    left: Floats,
    right: Floats,
    signs: Floats,
    power: int,
    offsets: tuple[Floats, Floats],
) -> None:
    """Add each gathered column's distances, times its sign, and an offset per row, to ``out``.

    ``out[i, j]`` belongs to ``left[:, i]`` and ``right[:, j]``, and may be wider than needed.
    Sums are formed in float64 and rounded to the type of ``out`` once.
    """
    if power == 1 or len(signs) < _PRODUCT_COLUMNS:
        _accumulate(out, left, right, signs, power, *offsets, np.empty((0, 0)), 0)
        return
    left_offset = offsets[0] + np.einsum("c,ci,ci->i", signs, left, left)
    right_offset = offsets[1] + np.einsum("c,ci,ci->i", signs, right, right)
    step = max(32, _PRODUCT_SIZE // right.shape[1])
    for first in range(0, len(out), step):
        rows = slice(first, first + step)
        products = (left[:, rows].T * (-2 * signs)) @ right
        _accumulate(
            out[rows], left, right, signs[:0], power, left_offset, right_offset, products, first
        )
