"""One fold's least-squares problem over all columns, in the form that its solvers share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...._types import Floats, Indices
from ..numerics import combine

# One long sum over a tall table's rows would lose two more digits than runs of this many.
_RUN = 256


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

    #: Centred and weighted training rows.
    X: Floats
    #: The test rows, centred alike, with one row here for each column of ``X``.
    test: Floats
    #: By column and target.
    moments: Floats
    #: By column: its size on the test rows before centring, which scikit-learn's rounding follows.
    extent: Floats
    #: By target: the rounding error of its moments, over the norm of a column and the epsilon.
    noise: Floats
    #: Of the type in which scikit-learn computes.
    epsilon: float
    #: The bytes to spend on the Gram matrix and scratch space.
    memory: int
    #: Whether rows that agree on a subset need equal values to the last bit, as ranks do.
    keep_ties: bool
    #: Where ``moments`` is ``X'Y``.
    Y: Floats | None = None
    alpha: float = 0.0
    #: A subset's singular values count as 0 up to this share of the largest, or up to this size.
    relative_cutoff: float = 0.0
    absolute_cutoff: float = 0.0

    @cached_property
    def squares(self) -> Floats:
        """The diagonal of ``X'X``."""
        runs = (self.X[first : first + _RUN] for first in range(0, len(self.X), _RUN))
        return np.sum([np.einsum("ij,ij->j", run, run) for run in runs], axis=0)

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


class GramRows:
    """Rows of ``X'X``, computed when first needed. An entry never depends on when that was."""

    def __init__(self, design: Design) -> None:
        self._X = design.X
        n_rows, n_columns = design.X.shape
        # As many as there are training rows cost one copy of the data, and any base then fits.
        capacity = min(n_columns, max(n_rows, design.memory // (16 * n_columns)))
        self.rows = np.empty((capacity, n_columns))
        self._slot = np.full(n_columns, -1, dtype=np.intp)
        self._used = 0

    def slots(self, columns: Indices) -> Indices:
        """Return where ``rows`` holds these columns' rows, until the next call."""
        slots = self._slot[columns]
        missing = columns[slots < 0]
        if not len(missing):
            return slots
        if self._used + len(missing) > len(self.rows):
            self._slot[:], self._used, missing = -1, 0, columns
        fresh = np.arange(self._used, self._used + len(missing))
        products = np.zeros((len(missing), self._X.shape[1]))
        for first in range(0, len(self._X), _RUN):
            run = self._X[first : first + _RUN]
            products += combine(run.T[missing], run, np.arange(len(run)))
        self.rows[fresh] = products
        self._slot[missing] = fresh
        self._used += len(missing)
        return self._slot[columns]
