"""What scikit-learn's iterative solvers make of a sparse matrix.

They stop short of the optimum, on unscaled columns by far, and the user's scores are those of where
they stop. Conjugate gradients on the Gram matrix take the same steps as both of them.

References
----------
C. C. Paige and M. A. Saunders, LSQR: An algorithm for sparse linear equations and sparse least
squares, ACM Trans. Math. Softw. 8, 1982.
"""

import numpy as np

from ...._kernel import kernel
from ...._types import Floats, Indices
from ..numerics import dot
from ._design import Design, Gram


def stopped_coefficients(
    design: Design, gram: Gram, columns: Indices, tol: float, max_iter: int | None
) -> Floats | None:
    """Return the coefficients by target: `Ridge`'s, or without a penalty `LinearRegression`'s."""
    size, is_lsqr = len(columns), design.relative_cutoff > 0
    chosen = None
    if size <= len(design.Y):
        matrix, sides = gram.among(columns), design.moments[columns]
        limit = 2 * size if is_lsqr else max_iter or 10 * size
    elif is_lsqr:
        return None
    else:
        chosen = design.columns(columns)
        matrix, sides, limit = chosen.T @ chosen, design.Y, 10 * len(design.Y)
    matrix.flat[:: len(matrix) + 1] += design.alpha
    coef = np.empty(sides.shape[::-1])
    for target, norm in enumerate(design.noise):
        coef[target] = _iterate(matrix, sides[:, target].copy(), tol, limit, norm * is_lsqr)
    return coef if chosen is None else coef @ chosen.T


@kernel
def _iterate(matrix: Floats, residual: Floats, tol: float, limit: int, y_norm: float) -> Floats:
    """Stop as SciPy's ``cg`` does or, given the target's norm, as its ``lsqr`` does."""
    size = len(residual)
    coef, direction, product = np.zeros(size), residual.copy(), np.empty(size)
    square = dot(residual, residual)
    enough = tol * tol * square
    # What lsqr keeps track of: the squared norms of the errors, and of the matrix as far as seen.
    loss, seen, carried = y_norm * y_norm, 0.0, 0.0
    for _ in range(limit):
        if square == 0 or (y_norm == 0 and square < enough):
            break
        np.dot(matrix, direction, product)
        step = square / dot(direction, product)
        for i in range(size):
            coef[i] += step * direction[i]
            residual[i] -= step * product[i]
        previous, square = square, dot(residual, residual)
        ratio = square / previous
        for i in range(size):
            direction[i] = residual[i] + ratio * direction[i]
        if y_norm > 0:
            loss -= step * previous
            seen, carried = seen + 1 / step + carried, ratio / step
            fits = loss <= (tol * (y_norm + np.sqrt(seen * dot(coef, coef)))) ** 2
            if fits or square <= tol * tol * seen * loss:
                break
    return coef
