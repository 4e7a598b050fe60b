"""The loss and gradient of logistic regression, for a base subset and one more column."""

from typing import NamedTuple

import numpy as np

from ...._kernel import inner_kernel, kernel_with
from ...._types import Floats
from ..numerics import dot, exp

# The C library's log takes one value at a time. The one below vectorises.
_LOG_2 = float(np.log(2))
_ATANH_SERIES = tuple(1 / k for k in range(21, 0, -2))
#: Products of smaller probabilities would be subnormal, which is slow.
_LEAST_EXPONENT = -200.0


class Loss(NamedTuple):
    """A mean log loss plus a ridge penalty.

    Coefficients are by class, with one class for two, and then by slot: one for each of ``rows``,
    and a last one for ``own``.
    """

    #: The base's columns, and then the intercept's.
    rows: Floats
    #: The added column, or zeros.
    own: Floats
    #: The slot whose coefficients stay 0.
    idle: int
    #: By slot.
    penalty: Floats
    #: By class and training row: 1 where the row is of the class, else 0.
    targets: Floats
    #: By training row; they add up to 1.
    weights: Floats


@inner_kernel(fastmath={"contract"})
def _log(x: float) -> float:
    """Return ``log(x)`` for ``x >= 1``."""
    power = (np.float64(x * 2**0.5).view(np.int64) >> 52) - 1023
    rest = x * np.int64((1023 - power) << 52).view(np.float64)
    ratio = (rest - 1) / (rest + 1)
    total = 0.0
    for term in _ATANH_SERIES:
        total = total * (ratio * ratio) + term
    return np.int32(power) * _LOG_2 + 2 * ratio * total


@inner_kernel(fastmath={"contract"})
def _binary(values: Floats, targets: Floats, weights: Floats, losses: Floats) -> None:
    """Fill in each row's loss, and overwrite its decision value with the loss's weighted slope."""
    for i in range(len(values)):
        value = values[i]
        small = exp(-abs(value), _LEAST_EXPONENT)
        losses[i] = _log(1 + small) + ((value if value > 0 else 0.0) - targets[i] * value)
        values[i] = ((1.0 if value > 0 else small) / (1 + small) - targets[i]) * weights[i]


@kernel_with(fastmath={"contract"}, no_cpython_wrapper=True)
def _multinomial(values: Floats, targets: Floats, weights: Floats, losses: Floats) -> None:
    """Do as `_binary` does, for three or more classes."""
    n_classes, n_rows = values.shape
    top, total = np.empty(n_rows), np.empty(n_rows)
    for i in range(n_rows):
        top[i], total[i], losses[i] = values[0, i], 0.0, 0.0
    for c in range(1, n_classes):
        for i in range(n_rows):
            top[i] = values[c, i] if values[c, i] > top[i] else top[i]
    for c in range(n_classes):
        for i in range(n_rows):
            values[c, i] -= top[i]
            losses[i] -= targets[c, i] * values[c, i]
        for i in range(n_rows):
            values[c, i] = exp(values[c, i], _LEAST_EXPONENT)
            total[i] += values[c, i]
    for i in range(n_rows):
        losses[i] += _log(total[i])
        total[i] = 1 / total[i]
    for c in range(n_classes):
        for i in range(n_rows):
            values[c, i] = (values[c, i] * total[i] - targets[c, i]) * weights[i]


@kernel_with(no_cpython_wrapper=True)
def loss_and_gradient(loss: Loss, coef: Floats, gradient: Floats) -> float:
    """Return the loss at the flattened ``coef``, and fill in ``gradient``."""
    n_classes, n_rows = loss.targets.shape
    size, own = len(loss.rows), loss.own
    shared, values = np.empty((n_classes, size)), np.empty((n_classes, n_rows))
    for c in range(n_classes):
        for a in range(size):
            shared[c, a] = coef[c * (size + 1) + a]
    if n_classes == 1:
        np.dot(shared[0], loss.rows, values[0])
    else:
        np.dot(shared, loss.rows, values)
    for c in range(n_classes):
        gain = coef[c * (size + 1) + size]
        for i in range(n_rows):
            values[c, i] += gain * own[i]
    losses = np.empty(n_rows)
    if n_classes == 1:
        _binary(values[0], loss.targets[0], loss.weights, losses)
        np.dot(loss.rows, values[0], shared[0])
    else:
        _multinomial(values, loss.targets, loss.weights, losses)
        np.dot(values, loss.rows.T, shared)
    penalty = 0.0
    for c in range(n_classes):
        for a in range(size + 1):
            at = c * (size + 1) + a
            slope = shared[c, a] if a < size else dot(values[c], own)
            gradient[at] = 0.0 if a == loss.idle else slope + loss.penalty[a] * coef[at]
            penalty += loss.penalty[a] * coef[at] * coef[at]
    return dot(losses, loss.weights) + penalty / 2
