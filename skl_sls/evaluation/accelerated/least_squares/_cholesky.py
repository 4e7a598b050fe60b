"""Neighbours of a well-posed least-squares problem, by rank-one updates of a Cholesky factor.

The base is factored afresh, so nothing drifts and no answer depends on the path that led to it.
"""

import numpy as np
from scipy.linalg import lapack

from ...._kernel import kernel
from ...._types import Floats, Indices
from ....search import NO_FLIP
from ..numerics import add_own_columns, combine
from ._design import Answer, Design, GramRows

# Random blends of the test rows, carried as extra targets to learn how far those rows stick out of
# the training data. That is what turns a rounding error in the coefficients into one in the values.
_N_PROBES = 4
# Past this condition number a factor in float64 has too few digits left to estimate its own error.
_MAX_CONDITION = 1e15


def _inverse_factor(matrix: Floats) -> Floats:
    """Return the triangle ``M`` for which ``M'M`` inverts ``matrix``, or NaN if there is none.

    Only the lower half of ``matrix`` is read, and it is overwritten.
    """
    if not len(matrix):
        return matrix
    upper, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
    if failed:
        return np.full(matrix.shape, np.nan)
    return lapack.dtrtri(upper, overwrite_c=True)[0].T


class Primal:
    """Works on the Gram matrix of the columns, for a base with no more columns than rows."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._gram = GramRows(design)
        n_test = design.test.shape[1]
        blend = np.random.default_rng(0).normal(size=(n_test, _N_PROBES)) / np.sqrt(n_test)
        self._right = np.hstack([design.moments, design.test @ blend])
        self._diagonal = design.squares + design.alpha
        # A column of zeros gets no coefficient, which any positive pivot brings about.
        inert = design.squares == 0
        self._right[inert] = 0
        self._diagonal[inert] = 1 if inert.all() else np.median(self._diagonal[~inert])

    def move(self, columns: Indices) -> None:
        """Factor the system of these columns."""
        slots = self._gram.slots(columns)
        factor = _inverse_factor(_gather(self._gram.rows, self._diagonal, slots, columns))
        self._columns, self._slots, self._factor = columns, slots, factor
        self._transposed, self._coef, self._inverse_diagonal = _solve(factor, columns, self._right)
        # Several targets share one direction for each flip, but that way rounding breaks ties.
        n_targets, self._values = len(self._design.noise), None
        if n_targets > 1 and not self._design.keep_ties:
            self._values = combine(self._coef[:n_targets], self._design.test, columns)

    def solve(self, flips: Indices) -> Answer:
        """Answer for each flip that surely has no singular value under the design's cut-offs."""
        design, columns = self._design, self._columns
        places, steps, gains, error = _update(
            flips,
            columns,
            self._slots,
            self._gram.rows,
            self._diagonal,
            self._right,
            self._factor,
            self._transposed,
            self._coef,
            self._inverse_diagonal,
            design.extent,
            design.noise,
            design.relative_cutoff**2,
            design.absolute_cutoff**2,
        )
        if self._values is None:
            coef = self._coef[: len(design.noise)]
            values = _from_coefficients(flips, places, steps, gains, coef, design.test, columns)
        else:
            shadows = combine(steps, design.test, columns)
            owners = np.where(places < 0, flips, NO_FLIP)
            values = _from_base(self._values, gains, shadows, design.test, owners)
        return Answer(values, error)


class Dual:
    """Works on the Gram matrix of the rows, for a penalised base with more columns than rows."""

    def __init__(self, design: Design) -> None:
        self._design = design

    def move(self, columns: Indices) -> None:
        """Factor the system of these columns."""
        design = self._design
        chosen = design.X[:, columns]
        gram = chosen @ chosen.T
        gram.flat[:: len(gram) + 1] += design.alpha
        self._trace = gram.trace()
        scale = np.sqrt(gram.diagonal())
        factor = _inverse_factor(gram)
        self._columns = columns
        self._places = np.full(design.X.shape[1] + 1, -1, dtype=np.intp)
        self._places[columns] = np.arange(len(columns))
        self._transposed = factor.T.copy()
        self._cross = factor @ (chosen @ design.test[columns])
        self._targets = factor @ np.asarray(design.Y)
        self._values = self._targets.T @ self._cross
        dual = factor.T @ self._targets
        self._coef = dual.T @ chosen
        self._whitened = factor @ chosen if design.may_tie(columns) else None
        reach = np.sqrt(np.mean((factor.T @ self._cross) ** 2, axis=1) @ scale**2)
        self._error = np.sqrt(scale**2 @ dual**2) * reach
        self._error += np.abs(self._coef) @ design.extent[columns]
        if not np.sum((factor * scale) ** 2) < _MAX_CONDITION:
            self._error[:] = np.inf

    def solve(self, flips: Indices) -> Answer:
        """Answer for each flip."""
        design, every, places = self._design, np.arange(len(self._cross)), self._places[flips]
        signs = np.where(places < 0, flips != NO_FLIP, -1)
        halves = combine(design.X.T[flips], self._transposed, every)
        pivots = 1 + signs * np.sum(halves**2, axis=1)
        # Rounding can use up the pivot of a removed column that alone held up some direction.
        pivots[pivots <= 0] = np.nan
        gains = combine(halves, self._targets, every) * (signs / pivots)[:, None]
        if self._whitened is None:
            shadows = combine(-halves, self._cross, every)
            values = _from_base(self._values, gains, shadows, design.test, flips)
        else:
            steps = combine(-halves, self._whitened, every)
            values = _from_coefficients(
                flips, places, steps, gains, self._coef, design.test, self._columns
            )
        growth = (1 + np.abs(signs) * design.squares[flips] / self._trace) / np.minimum(pivots, 1)
        error = growth[:, None] * self._error + np.abs(gains) * design.extent[flips, None]
        return Answer(values, error)


@kernel
def _gather(gram: Floats, diagonal: Floats, slots: Indices, columns: Indices) -> Floats:
    """Return the lower half of the base's matrix."""
    size = len(columns)
    matrix = np.zeros((size, size))
    for a in range(size):
        for b in range(a):
            matrix[a, b] = gram[slots[a], columns[b]]
        matrix[a, a] = diagonal[columns[a]]
    return matrix


@kernel
def _solve(factor: Floats, columns: Indices, right: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the factor's transpose, the coefficients by target, and the inverse's diagonal."""
    size = len(columns)
    transposed, inverse_diagonal = np.zeros((size, size)), np.zeros(size)
    picked = np.zeros((right.shape[1], size))
    for a in range(size):
        for b in range(a + 1):
            transposed[b, a] = factor[a, b]
            inverse_diagonal[b] += factor[a, b] * factor[a, b]
        for t in range(len(picked)):
            picked[t, a] = right[columns[a], t]
    every = np.arange(size)
    return transposed, combine(combine(picked, transposed, every), factor, every), inverse_diagonal


@kernel
def _update(
    flips: Indices,
    columns: Indices,
    slots: Indices,
    gram: Floats,
    diagonal: Floats,
    right: Floats,
    factor: Floats,
    transposed: Floats,
    coef: Floats,
    inverse_diagonal: Floats,
    extent: Floats,
    noise: Floats,
    relative: float,
    absolute: float,
) -> tuple[Indices, Floats, Floats, Floats]:
    """Return each flip's place in the base or -1, its step, its gain by target, and its error.

    The base's coefficients change by ``gain * step``, and an added column's is ``gain``.
    """
    size, n_flips, n_targets = len(columns), len(flips), len(noise)
    every = np.arange(size)
    # Minus the added column's products with the base, or minus the removed one's unit vector.
    sides, places = np.zeros((n_flips, size)), np.empty(n_flips, dtype=np.intp)
    for f in range(n_flips):
        places[f] = -1
        for a in range(size):
            if columns[a] == flips[f]:
                places[f] = a
        if places[f] >= 0:
            sides[f, places[f]] = -1
        elif flips[f] != NO_FLIP:
            for a in range(size):
                sides[f, a] = -gram[slots[a], flips[f]]
    halves = combine(sides, transposed, every)
    steps = combine(halves, factor, every)

    condition = trace = inverse_trace = 0.0
    norms, terms = np.zeros(len(coef)), np.zeros(len(coef))
    for a in range(size):
        condition += inverse_diagonal[a] * diagonal[columns[a]]
        trace += diagonal[columns[a]]
        inverse_trace += inverse_diagonal[a]
        for t in range(len(coef)):
            norms[t] += coef[t, a] * coef[t, a] * diagonal[columns[a]]
            terms[t] += abs(coef[t, a]) * extent[columns[a]]

    gains, error = np.zeros((n_flips, len(coef))), np.zeros((n_flips, n_targets))
    for f in range(n_flips):
        j, place = flips[f], places[f]
        adds = j != NO_FLIP and place < 0
        explained = 0.0
        length, norm, term = (1.0, diagonal[j], extent[j]) if adds else (0.0, 0.0, 0.0)
        for a in range(size):
            square = steps[f, a] * steps[f, a]
            explained += halves[f, a] * halves[f, a]
            length += square
            norm += square * diagonal[columns[a]]
            term += abs(steps[f, a]) * extent[columns[a]]
        pivot = diagonal[j] - explained if adds else np.inf
        for t in range(len(coef)):
            if adds:
                moment = right[j, t]
                for a in range(size):
                    moment += sides[f, a] * coef[t, a]
                gains[f, t] = moment / pivot
            elif place >= 0:
                gains[f, t] = coef[t, place] / explained
        # The traces bound the extreme eigenvalues, and a removal only draws those closer together.
        cutoff = max(relative * (trace + adds * diagonal[j]), absolute)
        clear = cutoff * (inverse_trace + length / pivot) < 1
        sound = pivot > 0 and clear and condition + norm / pivot < _MAX_CONDITION
        reach = 0.0
        for t in range(n_targets, len(coef)):
            reach += (np.sqrt(norms[t]) + abs(gains[f, t]) * np.sqrt(norm)) / _N_PROBES
        for t in range(n_targets):
            gain = abs(gains[f, t])
            solving = (np.sqrt(norms[t]) + gain * np.sqrt(norm) + noise[t]) * reach
            error[f, t] = solving + terms[t] + gain * term if sound else np.inf
    return places, steps, gains, error


@kernel
def _from_coefficients(
    flips: Indices,
    places: Indices,
    steps: Floats,
    gains: Floats,
    coef: Floats,
    test: Floats,
    columns: Indices,
) -> Floats:
    """Return the values from each flip's own coefficients, where a removed one is exactly 0."""
    n_targets, size = coef.shape
    weights = np.zeros((len(flips) * n_targets, size))
    for f in range(len(flips)):
        for t in range(n_targets):
            for a in range(size):
                weights[f * n_targets + t, a] = coef[t, a] + gains[f, t] * steps[f, a]
            if places[f] >= 0:
                weights[f * n_targets + t, places[f]] = 0
    values = combine(weights, test, columns).reshape(len(flips), n_targets, test.shape[1])
    add_own_columns(values, gains, test, flips, places)
    return values


@kernel
def _from_base(
    base: Floats, gains: Floats, directions: Floats, test: Floats, owners: Indices
) -> Floats:
    """Return ``base + gain * direction``, after adding its owner's column to each direction."""
    n_targets, n_test = base.shape
    values = np.empty((len(gains), n_targets, n_test))
    for f in range(len(gains)):
        direction = directions[f]
        if owners[f] != NO_FLIP:
            own = test[owners[f]]
            for i in range(n_test):
                direction[i] += own[i]
        for t in range(n_targets):
            gain = gains[f, t]
            for i in range(n_test):
                values[f, t, i] = base[t, i] + gain * direction[i]
    return values
