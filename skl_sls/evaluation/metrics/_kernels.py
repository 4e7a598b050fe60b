"""The metrics' compiled loops. Importing this loads numba."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._kernel import kernel
from ..._types import Floats


@kernel
def share_right(labels: NDArray[Any], y: NDArray[Any]) -> Floats:
    """Return each subset's accuracy, without weights."""
    shares = np.empty(len(labels))
    for subset in range(len(labels)):
        shares[subset] = np.count_nonzero(labels[subset] == y) / len(y)
    return shares


@kernel
def tally(labels: NDArray[Any], y: NDArray[Any], weights: Floats, n: int) -> tuple[Floats, Floats]:
    """Return the weight of the right predictions, and of all predictions, by subset and class."""
    right = np.zeros((len(labels), n))
    predicted = np.zeros((len(labels), n))
    for subset in range(len(labels)):
        for row in range(len(y)):
            label = labels[subset, row]
            predicted[subset, label] += weights[row]
            right[subset, label] += weights[row] * (label == y[row])
    return right, predicted


@kernel
def ranked_area(
    values: Floats, order: NDArray[Any], positive: Floats, negative: Floats, tie: float
) -> Floats:
    """Return the chance that a positive row outranks a negative one, with half for a tie."""
    areas = np.empty(len(values))
    for subset in range(len(values)):
        value, rows = values[subset], order[subset]
        gap = tie * max(abs(value[rows[0]]), abs(value[rows[-1]]))
        area = below = tied_positive = tied_negative = 0.0
        for rank, row in enumerate(rows):
            tied_positive += positive[row]
            tied_negative += negative[row]
            if rank + 1 == len(rows) or value[rows[rank + 1]] - value[row] > gap:
                area += tied_positive * (below + tied_negative / 2)
                below += tied_negative
                tied_positive = tied_negative = 0.0
        # Sorting puts NaN last.
        areas[subset] = area if np.isfinite(gap) and np.isfinite(value[rows[-1]]) else np.nan
    return areas / (positive.sum() * negative.sum())
