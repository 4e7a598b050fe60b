"""Neighbours of a well-posed least-squares problem, by updates of a Cholesky factor.

The base is factored afresh, so nothing drifts and no answer depends on the path that led to it.
"""

import numpy as np
from scipy.linalg import lapack

from ...._kernel import kernel, kernel_with
from ...._types import Floats, Indices
from ....search import NO_FLIP
from ..numerics import add_own_columns, combine
from ._design import Answer, Design, Gram, pick

# A rounding error in the coefficients matters most for test rows that are unlike the training rows.
# To measure that, a few random mixtures of the test rows are solved for, like extra targets.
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

    def __init__(self, design: Design, gram: Gram) -> None:
        self._design, self._gram = design, gram
        n_test = design.test.shape[1]
        blend = np.random.default_rng(0).normal(size=(n_test, _N_PROBES)) / np.sqrt(n_test)
        self._right = np.hstack([design.moments, design.test @ blend.astype(design.test.dtype)])
        self._diagonal = design.squares + design.alpha
        # A column of zeros gets no coefficient, which any positive pivot brings about.
        inert = design.squares == 0
        self._right[inert] = 0
        self._diagonal[inert] = 1 if inert.all() else np.median(self._diagonal[~inert])

    def move(self, columns: Indices) -> None:
        """Factor the system of these columns."""
        factor = _inverse_factor(self._gram.among(columns, self._diagonal))
        self._columns, self._factor = columns, factor
        self._chosen: Floats | None = None
        self._transposed, self._coef, self._inverse_diagonal = _solve(factor, columns, self._right)
        # With several targets it is quicker to update the base's values than to work out each
        # flip's own. But equal rows then get values that differ by rounding.
        n_targets, self._values = len(self._design.noise), None
        if n_targets > 1 and not self._design.keep_ties:
            self._values = combine(self._coef[:n_targets], self._design.test, columns)

    def solve(self, flips: Indices) -> Answer:
        """Answer for each flip that surely has no singular value under the design's cut-offs."""
        design, columns = self._design, self._columns
        places, steps, gains, error = _update(
            flips,
            columns,
            self._products(flips),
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

    def solve_block(self, block: Indices) -> tuple[Floats, Floats] | None:
        """Return the values and the errors, by target, with a block of columns added or removed."""
        design, columns, coef = self._design, self._columns, self._coef
        size, places = len(columns), columns.searchsorted(block)
        removes = places[0] < size and columns[places[0]] == block[0]
        if removes:
            halves = self._transposed[places]
            inner = _inverse_factor(halves @ halves.T)
            steps, gains = inner @ halves @ self._factor, coef[:, places] @ -inner.T
            inverse_diagonal = self._inverse_diagonal
        else:
            halves = self._products(block) @ self._transposed
            inner = _inverse_factor(self._gram.among(block, self._diagonal) - halves @ halves.T)
            columns = np.concatenate([columns, block])
            steps = np.concatenate([-inner @ halves @ self._factor, inner], axis=1)
            gains = (steps @ self._right[columns]).T
            coef = np.concatenate([coef, np.zeros((len(coef), len(block)))], axis=1)
            inverse_diagonal = np.einsum("ij,ij->j", steps, steps)
            inverse_diagonal[:size] += self._inverse_diagonal
        change, error = gains @ steps, np.empty(len(design.noise))
        _estimate(
            np.abs(coef) + np.abs(change),
            self._diagonal[columns],
            inverse_diagonal,
            design.extent[columns],
            design.noise,
            design.relative_cutoff**2,
            design.absolute_cutoff**2,
            error,
        )
        if not error.max() < np.inf:
            return None
        coef = (coef + change)[: len(error)]
        if removes:
            coef[:, places] = 0
        return combine(coef, design.test, columns), error

    def _products(self, others: Indices) -> Floats:
        """Return the products of some columns, one in each row, with the base's."""
        if self._gram.whole is not None:
            return pick(self._gram.whole, others, self._columns)
        if self._chosen is None:
            self._chosen = self._design.columns(self._columns).T.copy()
        return combine(self._design.columns(others), self._chosen, np.arange(len(self._chosen)))


class Dual:
    """Works on the Gram matrix of the rows, for a penalised base with more columns than rows."""

    def __init__(self, design: Design) -> None:
        self._design = design

    def move(self, columns: Indices) -> None:
        """Factor the system of these columns."""
        design = self._design
        chosen = design.columns(columns).T
        gram = chosen @ chosen.T
        gram.flat[:: len(gram) + 1] += design.alpha
        self._trace = gram.trace()
        scale = np.sqrt(gram.diagonal())
        factor = _inverse_factor(gram)
        self._columns = columns
        self._places = np.full(len(design.squares) + 1, -1, dtype=np.intp)
        self._places[columns] = np.arange(len(columns))
        self._transposed = factor.T.copy()
        self._cross = factor @ (chosen @ design.test[columns])
        self._targets = factor @ design.Y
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
        halves = combine(design.columns(flips), self._transposed, every)
        pivots = 1 + signs * np.sum(halves**2, axis=1)
        # If only the removed column tells some rows apart, its pivot is tiny and may round to 0.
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
    products: Floats,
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
                sides[f, a] = -products[f, a]
    halves = combine(sides, transposed, every)
    steps = combine(halves, factor, every)

    # The base's columns and then the added one, as `_estimate` takes them.
    sizes, own = np.zeros((len(coef), size + 1)), np.zeros((3, size + 1))
    for a in range(size):
        own[0, a], own[2, a] = diagonal[columns[a]], extent[columns[a]]
    gains, error = np.zeros((n_flips, len(coef))), np.zeros((n_flips, n_targets))
    for f in range(n_flips):
        j, place = flips[f], places[f]
        adds = j != NO_FLIP and place < 0
        explained = 0.0
        for a in range(size):
            explained += halves[f, a] * halves[f, a]
        pivot = diagonal[j] - explained if adds else np.inf
        for t in range(len(coef)):
            if adds:
                moment = right[j, t]
                for a in range(size):
                    moment += sides[f, a] * coef[t, a]
                gains[f, t] = moment / pivot
            elif place >= 0:
                gains[f, t] = coef[t, place] / explained
            for a in range(size):
                sizes[t, a] = abs(coef[t, a]) + abs(gains[f, t] * steps[f, a])
            sizes[t, size] = abs(gains[f, t]) * adds
        # A removal only makes the inverse's diagonal smaller, so the base's will do for it.
        for a in range(size):
            own[1, a] = inverse_diagonal[a] + steps[f, a] * steps[f, a] / pivot
        own[0, size], own[2, size] = diagonal[j] * adds, extent[j]
        own[1, size] = 1 / pivot if pivot > 0 else np.nan
        _estimate(sizes, own[0], own[1], own[2], noise, relative, absolute, error[f])
    return places, steps, gains, error


@kernel_with(_nrt=False)
def _estimate(
    sizes: Floats,
    diagonal: Floats,
    inverse_diagonal: Floats,
    extent: Floats,
    noise: Floats,
    relative: float,
    absolute: float,
    error: Floats,
) -> None:
    """Fill in one subset's ``error`` by target, from its coefficients' ``sizes``, probes last."""
    condition = trace = inverse_trace = reach = 0.0
    for a in range(len(diagonal)):
        condition += inverse_diagonal[a] * diagonal[a]
        trace += diagonal[a]
        inverse_trace += inverse_diagonal[a]
    # The two traces bound the largest and the smallest eigenvalue.
    sound = max(relative * trace, absolute) * inverse_trace < 1 and condition < _MAX_CONDITION
    for t in range(len(sizes) - 1, -1, -1):
        square = terms = 0.0
        for a in range(len(diagonal)):
            square += sizes[t, a] * sizes[t, a] * diagonal[a]
            terms += sizes[t, a] * extent[a]
        if t >= len(noise):
            reach += np.sqrt(square) / _N_PROBES
        else:
            error[t] = (np.sqrt(square) + noise[t]) * reach + terms if sound else np.inf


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
