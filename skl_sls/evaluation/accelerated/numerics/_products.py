"""Matrix products whose rounding does not depend on the shape of the batch.

BLAS picks its order of summation by shape, so a neighbour's score would change in the last bit
with the flips that come along, and equally good subsets would swap places between runs.
"""

import numpy as np
from numba import uintp

from ...._kernel import kernel_with
from ...._types import Floats, Indices
from ....search import NO_FLIP

# A tile of the output stays in the second-level cache, and four rows of it in the first.
_WIDTH = 768
_HEIGHT = 64


@kernel_with(fastmath={"contract"})
def combine(weights: Floats, rows: Floats, index: Indices) -> Floats:
    """Return ``weights @ rows[index]``, with every sum taken from first term to last."""
    height, depth = weights.shape
    width = rows.shape[1]
    out = np.zeros((height + height % 2, width))
    last = depth - 1
    for left in range(0, width, _WIDTH):
        # Unsigned positions need no check for wrap-around, which lets the inner loop vectorise.
        start, stop = uintp(left), uintp(min(width, left + _WIDTH))
        for top in range(0, height, _HEIGHT):
            for d in range(0, depth, 4):
                d1, d2, d3 = min(d + 1, last), min(d + 2, last), min(d + 3, last)
                r0, r1, r2, r3 = index[d], index[d1], index[d2], index[d3]
                on1, on2, on3 = d + 1 < depth, d + 2 < depth, d + 3 < depth
                for i in range(top, min(height, top + _HEIGHT), 2):
                    a, b = weights[i], weights[min(i + 1, height - 1)]
                    a0, a1, a2, a3 = a[d], a[d1] * on1, a[d2] * on2, a[d3] * on3
                    b0, b1, b2, b3 = b[d], b[d1] * on1, b[d2] * on2, b[d3] * on3
                    for c in range(start, stop):
                        x0, x1, x2, x3 = rows[r0, c], rows[r1, c], rows[r2, c], rows[r3, c]
                        out[i, c] = out[i, c] + a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
                        out[i + 1, c] = out[i + 1, c] + b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3
    return out[:height]


@kernel_with(_nrt=False)
def add_own_columns(
    values: Floats, gains: Floats, test: Floats, flips: Indices, places: Indices
) -> None:
    """Add, by flip and target, ``gain`` times the flip's row of ``test`` where ``places`` is -1."""
    for f in range(len(flips)):
        if places[f] < 0 and flips[f] != NO_FLIP:
            own = test[flips[f]]
            for t in range(values.shape[1]):
                gain = gains[f, t]
                for i in range(len(own)):
                    values[f, t, i] += gain * own[i]


@kernel_with(fastmath={"reassoc", "contract"})
def dot(a: Floats, b: Floats) -> float:
    """Return the inner product, summed in an order that depends on the length alone."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
