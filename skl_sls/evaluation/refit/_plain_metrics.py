"""Accuracy and R^2 without scikit-learn's checks, for one subset's predictions in each row."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._types import Floats

#: From predictions, with one subset's in each row, to scores.
Scores = Callable[[NDArray[Any]], Floats]


def row_means(rows: NDArray[Any], weights: Floats | None) -> Floats:
    """Average each row, adding in NumPy's order for a single one, whatever the layout."""
    if weights is None:
        return np.ascontiguousarray(rows).sum(axis=1, dtype=np.float64) / rows.shape[1]
    return np.multiply(rows, weights, order="C").sum(axis=1) / weights.sum()


def share_right(labels: NDArray[Any], y: NDArray[Any]) -> Floats:
    """Return the accuracy without weights. It is written so that numba can compile it."""
    shares = np.empty(len(labels))
    for subset in range(len(labels)):
        shares[subset] = np.count_nonzero(labels[subset] == y) / len(y)
    return shares


def accuracy(y: NDArray[Any], weights: Floats | None, unweighted: Any = share_right) -> Scores:
    """Return the accuracy on these labels."""
    if weights is None:
        return lambda labels: unweighted(labels, y)
    return lambda labels: row_means(labels == y, weights)


def squared_errors(y: NDArray[Any], weights: Floats | None) -> Scores:
    """Return the weighted sum of squared errors on these targets."""

    def sums(values: NDArray[Any]) -> Floats:
        errors = np.subtract(values, y, order="C", dtype=np.float64)
        errors *= errors
        if weights is not None:
            errors *= weights
        return errors.sum(axis=1)

    return sums


def r2(y: NDArray[Any], weights: Floats | None) -> Scores | None:
    """Return R^2 on these targets, or None in the special cases, which are scikit-learn's."""
    errors = squared_errors(y, weights)
    (total,) = errors(row_means(y[None], weights)[:, None])
    return (lambda values: 1 - errors(values) / total) if len(y) > 1 and total else None
