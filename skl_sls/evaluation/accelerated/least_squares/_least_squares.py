"""What the families that come down to least squares have in common."""

from abc import abstractmethod

import numpy as np

from ...._types import Floats, Indices, Mask
from ..._family import Family, FoldData, Prediction
from ._cholesky import Dual, Primal
from ._design import Answer, Design
from ._spectral import Spectral

_FLOAT32_TOLERANCE = 1e-4
# A block of values this large is still in the processor's cache when it is read again.
_BLOCK_BYTES = 2**22
_MIN_BLOCK = 16


def precision(fold: FoldData) -> float:
    """Return the machine epsilon of the type in which the real estimator computes."""
    return float(np.finfo(fold.X_train.dtype).eps)


class LeastSquaresFamily(Family):
    """A model whose answers follow from the values of a `Design` on the test rows."""

    def _prepare(self, design: Design, scale: Floats) -> None:
        """Set up for ``design``, where each target's errors count relative to its ``scale``."""
        self._design = design
        self._primal, self._dual, self._spectral = Primal(design), Dual(design), Spectral(design)
        self._truncates = design.relative_cutoff > 0 or design.absolute_cutoff > 0
        single = design.epsilon > 1e-10
        if single:
            self.tolerance = _FLOAT32_TOLERANCE
        # The estimates are of a typical row, and the worst can be ten times as far off. A score
        # averages over rows, but in float64 there is room to cover the worst one all the same.
        self._max_error = self.tolerance * scale / design.epsilon / (1 if single else 10)
        self._berth = design.epsilon * (8 if single else 256)
        n_targets, (n_rows, n_columns) = len(scale), design.X.shape
        output = 8 * n_targets * design.test.shape[1]
        scratch = 4 * output + 32 * (n_rows + n_targets * n_columns)
        self._block = min(max(_BLOCK_BYTES // output, _MIN_BLOCK), design.memory // scratch + 1)

    def move(self, base: Mask) -> None:
        """Make ``base`` the base subset."""
        columns = base.nonzero()[0]
        self._spectral.move(columns)
        self._solver: Primal | Dual | Spectral = self._primal
        if len(columns) > len(self._design.X):
            self._solver = self._spectral if self._truncates else self._dual
        self._solver.move(columns)

    def predict(self, flips: Indices) -> Prediction:
        """Predict for the base with each flip in turn."""
        if len(flips) <= self._block:
            return self._predict_block(flips)
        starts = range(0, len(flips), self._block)
        blocks = [self._predict_block(flips[start : start + self._block]) for start in starts]
        return Prediction(*map(np.concatenate, zip(*blocks, strict=True)))

    def _predict_block(self, flips: Indices) -> Prediction:
        values, error = self._solver.solve(flips)
        within = error <= self._max_error
        if np.count_nonzero(within) < within.size:
            sound = within.all(axis=1)
            if self._truncates and self._solver is self._primal:
                values[~sound], error[~sound] = self._spectral.solve(flips[~sound])
                sound = (error <= self._max_error).all(axis=1)
            values[~sound], error[~sound] = 0, np.inf
        return self._respond(Answer(values, error), flips)

    @abstractmethod
    def _respond(self, answer: Answer, flips: Indices) -> Prediction:
        """Turn the design's values into the estimator's response."""
