"""Limited-memory BFGS on a logistic loss.

From zero and without a preconditioner, it takes the steps of SciPy's L-BFGS-B as scikit-learn calls
it, and so stops where `LogisticRegression` stops. With the inverse Hessian of a nearby problem, it
reaches the optimum in a few steps.

References
----------
R. H. Byrd, P. Lu, J. Nocedal and C. Zhu, A limited memory algorithm for bound constrained
optimization, SIAM J. Sci. Comput. 16, 1995.
J. J. More and D. J. Thuente, Line search algorithms with guaranteed sufficient decrease, ACM Trans.
Math. Softw. 20, 1994.
"""

from typing import NamedTuple

import numpy as np

from ...._kernel import inner_kernel, kernel, kernel_with
from ...._types import Floats
from ..numerics import dot
from ._log_loss import Loss, loss_and_gradient

_HISTORY = 10
_MAX_TRIALS = 50
_SUFFICIENT_DECREASE = 1e-3
_CURVATURE = 0.9
_STALLED = 64 * float(np.finfo(float).eps)

#: A step's length, the loss there and its slope.
_Trial = tuple[float, float, float]


class Preconditioner(NamedTuple):
    """The matrix ``inverse + left.T @ right``, or none if they are empty."""

    inverse: Floats
    left: Floats
    right: Floats


NO_PRECONDITIONER = Preconditioner(np.empty((0, 0)), np.empty((0, 0)), np.empty((0, 0)))


@kernel
def minimize(
    loss: Loss, coef: Floats, preconditioner: Preconditioner, tol: float, max_iter: int
) -> int:
    """Improve ``coef`` in place. Return the number of steps, or -1 if a line search failed.

    ``tol`` bounds the gradient's largest entry or, with a preconditioner, the Newton decrement.
    """
    size, plain = len(coef), len(preconditioner.inverse) == 0
    moves, changes = np.empty((_HISTORY, size)), np.empty((_HISTORY, size))
    products, amounts = np.empty(_HISTORY), np.empty(_HISTORY)
    gradient, direction = np.empty(size), np.empty(size)
    value = loss_and_gradient(loss, coef, gradient)
    scale = 1.0
    for iteration in range(max_iter):
        steep = False
        for i in range(size):
            direction[i] = -gradient[i]
            steep |= abs(gradient[i]) > tol
        if plain and not steep:
            return iteration
        oldest = max(0, iteration - _HISTORY)
        for past in range(iteration - 1, oldest - 1, -1):
            at = past % _HISTORY
            amounts[at] = dot(moves[at], direction) / products[at]
            _add(direction, -amounts[at], changes[at])
        if plain:
            for i in range(size):
                direction[i] *= scale
        else:
            direction = _precondition(preconditioner, direction)
        for past in range(oldest, iteration):
            at = past % _HISTORY
            _add(direction, amounts[at] - dot(changes[at], direction) / products[at], moves[at])
        slope = dot(gradient, direction)
        if not plain and abs(slope) <= tol * tol:
            _add(coef, 1.0, direction)
            return iteration

        at = iteration % _HISTORY
        for i in range(size):
            moves[at, i], changes[at, i] = coef[i], gradient[i]
        step = 1 / np.sqrt(-slope) if plain and iteration == 0 else 1.0
        lower = _line_search(loss, moves[at], direction, (0.0, value, slope), step, coef, gradient)
        if np.isnan(lower):
            return -1
        if value - lower <= _STALLED * max(value, 1.0):
            return iteration + 1
        value = lower
        for i in range(size):
            moves[at, i], changes[at, i] = coef[i] - moves[at, i], gradient[i] - changes[at, i]
        products[at] = dot(moves[at], changes[at])
        scale = products[at] / dot(changes[at], changes[at])
    return max_iter


@inner_kernel
def _add(total: Floats, factor: float, vector: Floats) -> None:
    for i in range(len(total)):
        total[i] += factor * vector[i]


@kernel_with(no_cpython_wrapper=True)
def _precondition(matrix: Preconditioner, vector: Floats) -> Floats:
    result = np.empty(len(vector))
    np.dot(matrix.inverse, vector, result)
    for c in range(len(matrix.left)):
        _add(result, dot(matrix.right[c], vector), matrix.left[c])
    return result


@inner_kernel
def _line_search(
    loss: Loss,
    origin: Floats,
    direction: Floats,
    start: _Trial,
    step: float,
    coef: Floats,
    gradient: Floats,
) -> float:
    """Move ``coef`` to a point that meets the strong Wolfe conditions; return its loss or NaN."""
    best = other = start
    demanded = _SUFFICIENT_DECREASE * start[2]
    bracketed = settled = False
    low, high = 0.0, 5 * step
    width = earlier_width = np.inf
    for _ in range(_MAX_TRIALS if start[2] < 0 else 0):
        for i in range(len(coef)):
            coef[i] = origin[i] + step * direction[i]
        value = loss_and_gradient(loss, coef, gradient)
        trial = (step, value, dot(gradient, direction))
        enough = value <= start[1] + step * demanded
        if enough and abs(trial[2]) <= -_CURVATURE * start[2]:
            return value
        settled |= enough and trial[2] >= 0
        # A decrease that falls short is judged against the line of sufficient decrease.
        tilt = demanded if not (settled or enough) and value <= best[1] else 0.0
        step, rose, turned = _next_step(
            _tilted(best, tilt), _tilted(other, tilt), _tilted(trial, tilt), bracketed, low, high
        )
        bracketed |= rose or turned
        if rose:
            other = trial
        else:
            best, other = trial, best if turned else other
        if bracketed:
            if abs(other[0] - best[0]) >= 0.66 * earlier_width:
                step = (best[0] + other[0]) / 2
            earlier_width, width = width, abs(other[0] - best[0])
            low, high = min(best[0], other[0]), max(best[0], other[0])
            if not low < step < high or width <= 0.1 * high:
                break
        else:
            low, high = step + 1.1 * (step - best[0]), step + 4 * (step - best[0])
    return np.nan


@inner_kernel
def _tilted(trial: _Trial, tilt: float) -> _Trial:
    return trial[0], trial[1] - trial[0] * tilt, trial[2] - tilt


@inner_kernel
def _cubic_minimum(a: _Trial, b: _Trial) -> float:
    """Return where the cubic through two trials has its minimum, or NaN if it has none."""
    theta = 3 * (a[1] - b[1]) / (b[0] - a[0]) + a[2] + b[2]
    square = theta * theta - a[2] * b[2]
    gamma = np.copysign(np.sqrt(square), b[0] - a[0]) if square > 0 else np.nan
    return a[0] + (gamma - a[2] + theta) / (2 * gamma - a[2] + b[2]) * (b[0] - a[0])


# The types are given, or the first call, with a literal False, would be compiled apart.
@inner_kernel(signature="(UniTuple(f8, 3), UniTuple(f8, 3), UniTuple(f8, 3), b1, f8, f8)")
def _next_step(
    best: _Trial, other: _Trial, trial: _Trial, bracketed: bool, low: float, high: float
) -> tuple[float, bool, bool]:
    """Return the step to try next, whether the loss rose, and whether its slope changed sign."""
    here, span = trial[0], trial[0] - best[0]
    if trial[1] > best[1]:
        cubic = _cubic_minimum(best, trial)
        quadratic = best[0] + best[2] / ((best[1] - trial[1]) / span + best[2]) / 2 * span
        nearer = abs(cubic - best[0]) < abs(quadratic - best[0])
        return cubic if nearer else (cubic + quadratic) / 2, True, False
    cubic = _cubic_minimum(trial, best)
    secant = here - trial[2] / (trial[2] - best[2]) * span
    if trial[2] * best[2] < 0:
        return cubic if abs(cubic - here) > abs(secant - here) else secant, False, True
    limit = high if span > 0 else low
    if abs(trial[2]) >= abs(best[2]):
        return _cubic_minimum(trial, other) if bracketed else limit, False, False
    if not (cubic - here) * span > 0:
        cubic = limit
    if not bracketed:
        step = cubic if abs(cubic - here) > abs(secant - here) else secant
        return max(low, min(high, step)), False, False
    step = cubic if abs(cubic - here) < abs(secant - here) else secant
    limit = here + 0.66 * (other[0] - here)
    return min(limit, step) if span > 0 else max(limit, step), False, False
