"""Arithmetic on logarithms: expected costs pass 1e308 from about a thousand bits."""

import numpy as np
from numpy.typing import ArrayLike

from .._cost_models import Cost, ExponentialCost, cost_table
from .._types import Floats


def log(value: ArrayLike) -> Floats:
    """Return the natural logarithm, and ``-inf`` for zero without a warning."""
    with np.errstate(divide="ignore"):
        return np.log(value)


def log_sum(terms: Floats, axis: int = -1) -> Floats:
    """Add numbers given as logarithms; on small arrays SciPy's takes ten times as long."""
    shift = terms.max(axis=axis, keepdims=True)
    shift[~np.isfinite(shift)] = 0
    return log(np.exp(terms - shift).sum(axis=axis)) + shift.squeeze(axis)


def from_log(value: ArrayLike, log10: bool = False) -> Floats:
    """Return the number with this natural logarithm, or its logarithm to base 10."""
    with np.errstate(over="ignore"):
        return np.divide(value, np.log(10)) if log10 else np.exp(value)


def log_cost_table(cost: Cost, n_bits: int) -> Floats:
    """Return the logarithm of the cost of each weight from 0 to ``n_bits``."""
    if isinstance(cost, ExponentialCost):
        return np.arange(n_bits + 1) * np.log(2)
    table = cost_table(cost, n_bits)
    if np.isinf(table).any():
        raise ValueError(f"cost must be finite, got inf at weight {np.isinf(table).argmax()}.")
    return log(table)
