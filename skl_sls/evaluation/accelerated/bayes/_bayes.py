"""What the naive Bayes families share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._types import Floats, Indices, Mask
from ....search import NO_FLIP, flipped
from ..._family import Family, FoldData, Prediction
from ._bayes_kernels import ROUGH, Labels


class BayesFamily(Family):
    """Adds up per-column terms in a kernel, then settles the rows that rounding could change."""

    tolerance = 1e-9
    keeps_rows = False

    def __init__(self, estimator: Any, fold: FoldData) -> None:
        assert fold.classes is not None
        self._n_rows, n_columns = fold.X_test.shape
        self._n_classes = len(fold.classes)
        self._wants_labels = fold.response == "predict"
        self._base = np.zeros(n_columns, dtype=bool)
        self._sums = np.zeros((2, self._n_classes, self._n_rows))
        #: The type of the real estimator's probabilities.
        self._dtype: np.dtype[Any] = np.dtype(np.float64)

    @abstractmethod
    def _fill(self, flips: Indices, labels: Labels | None, probabilities: Floats | None) -> Mask:
        """Fill whichever array is given, and tell which flips have rough rows."""

    @abstractmethod
    def _log_likelihood(self, chosen: Indices, rows: Indices) -> NDArray[Any] | None:
        """Return scikit-learn's joint log likelihood of these rows, or None if it is unknown."""

    def predict(self, flips: Indices) -> Prediction:
        values, unsure = self._estimate(flips)
        for i in unsure.nonzero()[0]:
            rows = np.flatnonzero(self._rough(values[i]))
            with np.errstate(all="ignore"):
                joint = self._log_likelihood(np.flatnonzero(flipped(self._base, flips[i])), rows)
            if joint is not None and np.isfinite(joint.max(axis=1)).all():
                values[i, rows] = joint.argmax(axis=1) if self._wants_labels else _softmax(joint)
                unsure[i] = False
        return Prediction(values, unsure)

    def undecided(self) -> Mask | None:
        if not self._wants_labels:
            return None
        labels, _ = self._estimate(np.array([NO_FLIP], dtype=np.intp))
        return self._rough(labels[0])

    def _estimate(self, flips: Indices) -> tuple[NDArray[Any], Mask]:
        if self._wants_labels:
            labels = np.empty((len(flips), self._n_rows), dtype=np.int32)
            return labels, self._fill(flips, labels, None)
        probabilities = np.empty((len(flips), self._n_rows, self._n_classes))
        rough = self._fill(flips, None, probabilities)
        return probabilities.astype(self._dtype, copy=False), rough

    def _rough(self, values: NDArray[Any]) -> Mask:
        return values == ROUGH if self._wants_labels else np.isnan(values[:, 0])


def _softmax(joint: NDArray[Any]) -> NDArray[Any]:
    """Normalise in the order that scikit-learn does, with the largest terms set apart."""
    top = joint.max(axis=1, keepdims=True)
    is_top = joint == top
    n_top = is_top.sum(axis=1, keepdims=True, dtype=joint.dtype)
    rest = np.where(is_top, 0, np.exp(joint - top)).sum(axis=1, keepdims=True)
    return np.exp(joint - (np.log1p(rest / n_top) + np.log(n_top) + top))
