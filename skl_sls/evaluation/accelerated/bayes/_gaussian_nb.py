"""GaussianNB: class statistics once for each fold, then one column's term for each neighbour."""

from functools import cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.naive_bayes import GaussianNB

from ...._types import Floats, Indices, Mask
from ..._family import FoldData, Unsupported
from ._bayes import BayesFamily
from ._bayes_kernels import Labels, add_up_moments, gaussian_move, gaussian_predict

#: Temporary arrays hold about this many values, which keeps them in the processor's cache.
_CHUNK = 2**18


class GaussianNBFamily(BayesFamily):
    """The statistics are scikit-learn's to the last bit, and so are the rough rows' answers."""

    name = "gaussian_nb"
    supported: ClassVar = {"priors": None, "var_smoothing": None}

    def __init__(self, estimator: GaussianNB, fold: FoldData) -> None:
        super().__init__(estimator, fold)
        X = fold.X_train
        self._dtype = _parameter_dtype(X.dtype)
        self._column_major = fold.column_major
        weights, y = fold.sample_weight, fold.y_train
        if weights is None:
            counts = np.bincount(y).astype(self._dtype)
        else:
            weights = weights.astype(self._dtype)
            counts = np.array([weights[y == label].sum() for label in range(self._n_classes)])
        if counts.min() <= 1e-8:
            raise Unsupported("a class has no weight in a fold")
        priors = counts / counts.sum() if estimator.priors is None else estimator.priors
        if len(priors) != self._n_classes:
            raise Unsupported("a fold lacks a class that has a prior")
        with np.errstate(all="ignore"):
            self._log_prior = np.log(np.asarray(priors, dtype=self._dtype))
            spread = _spread(X, fold.column_major)
        self._moments = _moments(X, y, weights, counts).astype(np.float64, order="C")
        self._prior_cost = -self._log_prior.astype(np.float64)
        #: What smoothing adds to every variance when this column has the subset's largest.
        self._epsilons = (estimator.var_smoothing * spread).astype(np.float64)
        self._columns = np.ascontiguousarray(fold.X_test.T)
        self._chosen = self._base.nonzero()[0]
        self._offsets = np.zeros(self._n_classes)
        self._state = np.full(2, np.nan)
        self._bound_errors(len(X), X.dtype)

    def _bound_errors(self, n_train: int, dtype: np.dtype[Any]) -> None:
        mean, variance = self._moments
        # Between these, no term can overflow.
        limit = float(np.finfo(self._dtype).max) ** 0.24
        largest = max(map(float, (np.abs(mean).max(), self._columns.max(), -self._columns.min())))
        if not (largest < limit and variance.max() < limit**2):
            raise Unsupported("X has values so large that GaussianNB may overflow")
        #: With less smoothing, a subset may divide by a variance of zero.
        self._least_epsilon = float(limit**-2 - variance.min())
        if self._epsilons.max() < self._least_epsilon:
            raise Unsupported("var_smoothing leaves a variance of zero")

        sizes = np.arange(len(mean) + 1.0)
        # NumPy adds along a row in pairs, but across Fortran-ordered columns one by one.
        depth = np.sqrt(sizes) if self._column_major else np.log2(sizes + 1) / 2
        self._roundings = np.finfo(self._dtype).eps * (2 + depth)
        if self._wants_labels:
            # Behind a scaler, inputs may differ in their last bits from the real estimator's.
            self._roundings = np.maximum(self._roundings, 1e-13)
        # NumPy adds up a lone column in another order, so its statistics differ from ours.
        with np.errstate(all="ignore"):
            offset = (np.abs(mean) / np.sqrt(variance + self._epsilons[:, None])).max(axis=1)
        self._lone_roundings = np.finfo(dtype).eps * np.sqrt(n_train) * (4 + offset)

    def move(self, base: Mask) -> None:
        self._chosen = base.nonzero()[0]
        gaussian_move(
            self._columns,
            self._moments,
            self._prior_cost,
            self._epsilons,
            base,
            self._chosen,
            self._base,
            self._sums,
            self._offsets,
            self._state,
        )

    def _fill(self, flips: Indices, labels: Labels | None, probabilities: Floats | None) -> Mask:
        return gaussian_predict(
            self._columns,
            self._moments,
            self._prior_cost,
            self._epsilons,
            self._base,
            self._chosen,
            self._sums,
            self._offsets,
            self._state,
            self._roundings,
            self._lone_roundings,
            self._least_epsilon,
            flips,
            labels,
            probabilities,
        )

    def _log_likelihood(self, chosen: Indices, rows: Indices) -> NDArray[Any] | None:
        epsilon = self._epsilons[chosen].max()
        if len(chosen) == 1 or epsilon < self._least_epsilon:
            return None
        mean, variance = self._moments.take(chosen, axis=1).astype(self._dtype).transpose(0, 2, 1)
        variance = np.ascontiguousarray(variance + self._dtype.type(epsilon))
        norms = -0.5 * np.log(2.0 * np.pi * variance).sum(axis=1)
        distances = np.empty((len(rows), self._n_classes), dtype=self._dtype)
        step = max(1, _CHUNK // variance.size)
        for start in range(0, len(rows), step):
            X = self._columns[chosen, rows[start : start + step, None]]
            terms = np.subtract(X[:, None], np.ascontiguousarray(mean), order="C")
            terms *= terms
            terms /= variance
            if self._column_major and self._n_rows > 1:
                distances[start : start + step] = terms.cumsum(axis=2)[..., -1]
            else:
                distances[start : start + step] = terms.sum(axis=2)
        return self._log_prior + (norms - 0.5 * distances)


@cache
def _parameter_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the type that GaussianNB works in for such data, which varies between releases."""
    found: np.dtype[Any] = GaussianNB().fit(np.eye(2, dtype=dtype), [0, 1]).theta_.dtype
    return found


def _moments(
    X: NDArray[Any], labels: Indices, weights: NDArray[Any] | None, counts: NDArray[Any]
) -> NDArray[Any]:
    """Return the means and the variances, by column and class."""
    weights = np.ones(len(X), dtype=X.dtype) if weights is None else weights
    moments = np.zeros((2, len(counts), X.shape[1]), dtype=weights.dtype)
    add_up_moments(X, labels, weights, counts.astype(weights.dtype), moments)
    return moments.transpose(0, 2, 1)


def _spread(X: NDArray[Any], column_major: bool) -> NDArray[Any]:
    """Return each column's variance over all classes, rounded as ``np.var`` would round it."""
    if not column_major:
        return _moments(X, np.zeros(len(X), dtype=np.intp), None, np.array([len(X)]))[1, :, 0]
    parts = np.array_split(X, max(1, min(X.size // _CHUNK, X.shape[1] // 8)), axis=1)
    return np.concatenate([np.asfortranarray(part).var(axis=0) for part in parts])
