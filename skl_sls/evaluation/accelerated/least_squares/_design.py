"""One fold's least-squares problem over all columns, in the form that its solvers share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._kernel import kernel
from ...._types import Floats, Indices
from ..._family import FoldData
from ..numerics import Rows, combine, runs, stored_type
from ._centring import centred

#: The whole Gram matrix is kept up to this many columns, in all and for each training row.
_GRAM_COLUMNS, _GRAM_COLUMNS_PER_ROW = 2048, 4


class Answer(NamedTuple):
    """The fitted values on the test rows, without an intercept."""

    #: By flip, target and test row.
    values: Floats
    #: By flip and target: about how far rounding moves a value, in units of the machine epsilon.
    #: It is infinite or NaN where there is no answer.
    error: Floats


@dataclass(frozen=True)
class Design:
    """The systems ``(X'X + alpha I) coef = moments``, one for each subset of the columns."""

    #: Returns some columns of ``X``, the `Centred` training rows, as the rows of an array.
    columns: Callable[[Indices], Floats]
    #: The targets, with as many rows as ``X``.
    Y: Floats
    #: How many training rows those stand for.
    n_rows: int
    #: The diagonal of ``X'X``.
    squares: Floats
    #: The test rows, centred alike, with one row here for each column of ``X``.
    test: NDArray[Any]
    #: By column and target: ``X'Y``, if there is a ``Y``.
    moments: Floats
    #: By column: its size on the test rows before centring, which scikit-learn's rounding follows.
    extent: Floats
    #: By target: the rounding error of its moments, over the norm of a column and the epsilon.
    noise: Floats
    #: The machine epsilon of the type in which scikit-learn computes.
    epsilon: float
    #: The bytes to spend on scratch space.
    memory: int
    #: Whether rows that agree on a subset need equal values to the last bit, as ranks do.
    keep_ties: bool
    alpha: float = 0.0
    #: A subset's singular values count as 0 up to this share of the largest, or up to this size.
    relative_cutoff: float = 0.0
    absolute_cutoff: float = 0.0

    def may_tie(self, columns: Indices) -> bool:
        """Tell whether ties matter, and two test rows may differ in at most one of the columns."""
        if not self.keep_ties:
            return False
        # Such rows agree on one half of the columns, and so on any weighted sum over that half.
        for half in (columns[::2].copy(), columns[1::2].copy()):
            sums = combine(np.sqrt(half + np.pi)[None], self.test, half)
            if len(np.unique(sums)) < sums.size:
                return True
        return False


def precision(fold: FoldData) -> float:
    """Return the machine epsilon of the type in which the real estimator computes."""
    return float(np.finfo(fold.X_train.dtype).eps)


def regression_design(
    fold: FoldData, Y: Floats, weights: Floats | None, *, centre: bool, exact: bool = False
) -> tuple[Design, Floats]:
    """Return the design for these targets, and the targets' means."""
    data = centred(Rows.of(fold.X_train), Y, weights, centre=centre, exact=exact)
    squares, moments = products(data.columns, fold.X_test.shape[1], data.Y)
    test, extent = by_column(fold.X_test, data.X_means[0], stored_type(fold.X_test))
    design = Design(
        columns=data.columns,
        Y=data.Y,
        n_rows=len(Y),
        squares=squares,
        test=test,
        moments=moments,
        extent=extent,
        noise=np.linalg.norm(data.Y, axis=0),
        epsilon=precision(fold),
        memory=fold.memory,
        keep_ties=fold.ranked,
    )
    return design, data.Y_means


def products(
    columns: Callable[[Indices], Floats], n_columns: int, Y: Floats
) -> tuple[Floats, Floats]:
    """Return each column's product with itself, and with each target."""
    squares, moments = np.empty(n_columns), np.empty((n_columns, Y.shape[1]))
    for run in runs(n_columns, len(Y), least=64):
        part = columns(np.arange(*run.indices(n_columns)))
        squares[run], moments[run] = np.einsum("ij,ij->i", part, part), part @ Y
    return squares, moments


def by_column(rows: NDArray[Any], centre: Floats, dtype: Any) -> tuple[NDArray[Any], Floats]:
    """Return the transpose of ``rows - centre``, and each column's largest size in ``rows``."""
    result, extent = np.empty(rows.shape[::-1], dtype), np.zeros(len(centre))
    for run in runs(len(rows), len(centre), least=16):
        result[:, run] = (rows[run] - centre).T
        np.maximum(extent, np.abs(rows[run]).max(axis=0), out=extent)
    return result, extent


class Gram:
    """Entries of ``X'X``: looked up if the whole matrix is small, and else worked out each time."""

    def __init__(self, design: Design) -> None:
        self._columns, n_columns = design.columns, len(design.squares)
        #: The whole matrix, if it is kept.
        self.whole: Floats | None = None
        if n_columns <= min(_GRAM_COLUMNS, _GRAM_COLUMNS_PER_ROW * len(design.Y)):
            self.whole = self.among(np.arange(n_columns))

    def among(self, columns: Indices, diagonal: Floats | None = None) -> Floats:
        """Return a new matrix for these columns, with their entries of ``diagonal`` on its own."""
        if self.whole is None:
            chosen = self._columns(columns)
            matrix = chosen @ chosen.T
        else:
            matrix = pick(self.whole, columns, columns)
        if diagonal is not None:
            matrix.flat[:: len(columns) + 1] = diagonal[columns]
        return matrix


@kernel
def pick(matrix: Floats, rows: Indices, columns: Indices) -> Floats:
    """Return ``matrix[np.ix_(rows, columns)]``, which takes NumPy several times as long."""
    result = np.empty((len(rows), len(columns)))
    for a in range(len(rows)):
        row = matrix[rows[a]]
        for b in range(len(columns)):
            result[a, b] = row[columns[b]]
    return result
