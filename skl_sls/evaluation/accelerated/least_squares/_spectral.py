"""Neighbours of a singular least-squares problem, by updates of the singular value decomposition.

scikit-learn's `LinearRegression` and `LinearDiscriminantAnalysis` drop small singular values. A
flip changes the spectrum by rank one, so the new values are the roots of a secular equation.

References
----------
J. R. Bunch and C. P. Nielsen, Updating the singular value decomposition, Numer. Math. 31, 1978.
R.-C. Li, Solving secular equations stably and efficiently, LAPACK Working Note 89, 1993.
"""

from threading import Lock

import numpy as np
from numba import uintp

from ...._kernel import kernel, kernel_with
from ...._types import Floats, Indices, Mask
from ....search import NO_FLIP
from ..numerics import add_own_columns, combine, dot
from ._design import Answer, Design

# Poles are kept this far apart, and weights this far from 0, so that no root needs a special case.
_MIN_GAP = 1e-15
_MIN_WEIGHT = 1e-40
_MAX_ITERATIONS = 100
# How far scikit-learn's singular values may be off, in epsilons of the largest.
_ROUNDING = 16


class Spectral:
    """Works on the base's singular vectors, which are computed only if a flip needs them."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._lock = Lock()

    def move(self, columns: Indices) -> None:
        """Make these columns the base."""
        self._columns = columns
        self._base: _Decomposition | None = None

    def solve(self, flips: Indices) -> Answer:
        """Answer for each flip."""
        with self._lock:
            if self._base is None:
                try:
                    self._base = _Decomposition(self._design, self._columns)
                except np.linalg.LinAlgError:
                    shape = len(flips), len(self._design.noise), self._design.test.shape[1]
                    return Answer(np.zeros(shape), np.full(shape[:2], np.inf))
        return self._base.solve(flips)


class _Decomposition:
    def __init__(self, design: Design, columns: Indices) -> None:
        self._design, self._columns = design, columns
        self._places = np.full(len(design.squares) + 1, -1, dtype=np.intp)
        self._places[columns] = np.arange(len(columns))
        right, singular, left = np.linalg.svd(design.columns(columns), full_matrices=False)
        self._singular = singular[::-1].copy()
        self._left = left[::-1].copy()
        self._left_transposed = self._left.T.copy()
        self._right = right.T[::-1].copy()
        self._moments = design.moments[columns].T @ self._right.T
        self._basis = None if design.may_tie(columns) else self._right @ design.test[columns]
        cutoff = max(design.relative_cutoff * singular.max(initial=0), design.absolute_cutoff)
        kept = self._singular > cutoff
        coef = (self._moments[:, kept] / self._singular[kept] ** 2) @ self._right[kept]
        self._terms = np.abs(coef) @ design.extent[columns]

    def solve(self, flips: Indices) -> Answer:
        design, places = self._design, self._places[flips]
        every = np.arange(len(self._singular))
        adds, removes = (places < 0) & (flips != NO_FLIP), places >= 0
        # Each flip as a vector in the base's singular directions, and the square of what is left.
        along, beyond = np.zeros((len(flips), len(every))), np.zeros(len(flips))
        added = design.columns(flips[adds])
        along[adds] = combine(added, self._left_transposed, np.arange(added.shape[1]))
        if len(every) < added.shape[1]:
            beyond[adds] = np.sum((added - combine(along[adds], self._left, every)) ** 2, axis=1)
        along[removes] = self._right.T[places[removes]]
        wide = len(every) < len(self._columns)
        if wide:
            beyond[removes] = 1 - np.sum(along[removes] ** 2, axis=1)
        own_moments = design.moments[flips] * (flips != NO_FLIP)[:, None]

        weights, gains, condition = _truncated_solutions(
            self._singular,
            self._moments,
            along,
            beyond,
            own_moments,
            removes,
            wide,
            design.relative_cutoff,
            design.absolute_cutoff,
            design.epsilon,
        )
        if self._basis is None:
            coef = combine(weights, self._right, every)
            coef.reshape(*gains.shape, len(self._columns))[removes, :, places[removes]] = 0
            values = combine(coef, design.test, self._columns)
        else:
            values = combine(weights, self._basis, every)
            places = np.full_like(places, -1)
        values = values.reshape(*gains.shape, -1)
        add_own_columns(values, gains, design.test, flips, places)
        size = np.sqrt(np.einsum("ftr,ftr->ft", values, values) / values.shape[2])
        size += design.noise / np.sqrt(design.n_rows)
        terms = self._terms + np.abs(gains) * design.extent[flips, None]
        return Answer(values, condition[:, None] * size + terms)


@kernel_with(fastmath={"reassoc", "contract"})
def _pole_sums(
    poles: Floats, weights: Floats, start: int, stop: int, origin: float, shift: float
) -> tuple[float, float]:
    """Return the sum of ``weight / (pole - origin - shift)`` over some poles, and its slope."""
    total = slope = 0.0
    for i in range(uintp(start), uintp(stop)):
        inverse = 1 / _distance(poles[i], origin, shift)
        total += weights[i] * inverse
        slope += weights[i] * inverse * inverse
    return total, slope


@kernel_with(fastmath=False)
def _distance(pole: float, origin: float, shift: float) -> float:
    """Subtract in the one order that keeps the digits of a root very near to its origin."""
    return (pole - origin) - shift


@kernel
def _root(poles: Floats, weights: Floats, constant: float, i: int) -> tuple[float, float, float]:
    """Find the root of ``constant + sum(weights / (poles - x))`` just above pole ``i``.

    Return the nearest pole, the root's distance from it, and that distance's condition number.
    """
    last = i == len(poles) - 1
    origin, below, above = poles[i], 0.0, 0.0
    if last:
        for weight in weights:
            above += 2 * weight
    else:
        above = poles[i + 1] - origin
    low, high, shift = below, above, above / 2
    for iteration in range(_MAX_ITERATIONS):
        left, left_slope = _pole_sums(poles, weights, 0, i + 1, origin, shift)
        right, right_slope = _pole_sums(poles, weights, i + 1, len(poles), origin, shift)
        value = constant + left + right
        if iteration == 0 and value < 0 and not last:
            origin, below, above, shift = poles[i + 1], -above, 0.0, -shift
            low, high = below, above
        condition = (constant - left + right) / abs(shift * (left_slope + right_slope))
        if value < 0:
            low = shift
        else:
            high = shift
        # One pole at each end of the interval stands for all those on its side.
        left_weight = left_slope * (below - shift) ** 2
        right_weight = right_slope * (above - shift) ** 2
        a = value - left_slope * (below - shift) - right_slope * (above - shift)
        b = a * (below + above) + left_weight + right_weight
        c = left_weight * above + right_weight * below
        radical = np.sqrt(abs(b * b - 4 * a * c))
        guess = 2 * c / (b + radical) if b > 0 else (b - radical) / (2 * a)
        if abs(guess - shift) <= 1e-8 * abs(shift):
            return origin, guess, condition
        shift = guess if low < guess < high else (low + high) / 2
    return origin, np.nan, np.nan


@kernel
def _truncated_solutions(
    singular: Floats,
    moments: Floats,
    along: Floats,
    beyond: Floats,
    own_moments: Floats,
    removes: Mask,
    wide: bool,
    relative: float,
    absolute: float,
    epsilon: float,
) -> tuple[Floats, Floats, Floats]:
    """Solve each flip's system over its singular values above the cut-offs.

    Return the coefficients on the base's right singular vectors (a row for each flip and target),
    those on the flipped column, and each flip's condition number.
    """
    n_flips, rank = along.shape
    n_targets = len(moments)
    coef, gains = np.zeros((n_flips * n_targets, rank)), np.zeros((n_flips, n_targets))
    conditions = np.zeros(n_flips)
    top = singular[-1] ** 2 if rank else 0.0
    poles, weights = np.zeros(rank + 1), np.zeros(rank + 1)
    for a in range(rank):
        poles[a + 1] = max(singular[a] ** 2, poles[a] * (1 + _MIN_GAP) + _MIN_WEIGHT * top)
    lifted, vector = np.zeros(rank), np.zeros(rank)
    for f in range(n_flips):
        remove = removes[f]
        least = _MIN_WEIGHT * (1.0 if remove else top)
        weights[0] = max(beyond[f], least)
        for a in range(rank):
            weights[a + 1] = max(along[f, a] ** 2, least)
            lifted[a] = np.copysign(np.sqrt(weights[a + 1]), along[f, a])
            lifted[a] *= 1.0 if remove else singular[a]
        if remove:
            # With more columns than rows, the base's singular vectors do not span the removed
            # column's unit vector. Use the part that they leave out.
            for t in range(n_targets):
                own_moments[f, t] = (own_moments[f, t] - dot(moments[t], along[f])) * wide
        largest = smallest = worst = np.nan
        for i in range(rank - remove, -1, -1):
            origin, shift, condition = _root(poles, weights, 0.0 if remove else 1.0, i)
            root = origin + shift
            if i == rank - remove:
                largest, worst = root, 1.0
            margin = np.sqrt(root) - max(relative * np.sqrt(largest), absolute)
            if not abs(margin) > _ROUNDING * epsilon * np.sqrt(largest):
                worst = np.inf
            if not margin > 0:
                break
            smallest, worst = root, max(worst, condition)
            for a in range(rank):
                vector[a] = lifted[a] / _distance(poles[a + 1], origin, shift)
            own = -1.0 * wide / root if remove else -1.0
            square = dot(vector, vector) + own * own * (weights[0] if remove else 1.0)
            for t in range(n_targets):
                amount = (dot(vector, moments[t]) + own * own_moments[f, t]) / (square * root)
                gains[f, t] += amount * own
                for a in range(rank):
                    coef[f * n_targets + t, a] += amount * vector[a]
        spread = max(largest, top) / smallest
        # A small remainder, found by subtracting from 1, has lost digits.
        lossy = remove and wide and beyond[f] < 1e-3
        conditions[f] = np.nan if np.isnan(smallest) else worst + (spread if lossy else spread**0.5)
        if remove:
            for t in range(n_targets):
                for a in range(rank):
                    coef[f * n_targets + t, a] -= gains[f, t] * along[f, a]
    return coef, gains, conditions
