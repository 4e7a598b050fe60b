"""Bernoulli and multinomial naive Bayes, whose costs are linear in a row's counts."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ...._types import Floats, Indices, Mask
from ..._family import FoldData, Unsupported
from ._bayes import BayesFamily
from ._bayes_kernels import Labels, discrete_move, discrete_predict


class _DiscreteFamily(BayesFamily):
    """Keeps the test rows as sparse columns, however they came."""

    supported: ClassVar = dict.fromkeys(["alpha", "force_alpha", "fit_prior", "class_prior"])
    accepts_sparse = same_when_sparse = True
    _multinomial: ClassVar[bool]

    def __init__(self, estimator: Any, fold: FoldData) -> None:
        super().__init__(estimator, fold)
        if np.ndim(estimator.alpha):
            raise Unsupported("alpha has a value for each column")
        alpha = estimator.alpha if estimator.force_alpha else max(estimator.alpha, 1e-10)
        X_train, X_test = self._counts(estimator, fold)
        members = (fold.y_train[:, None] == np.arange(self._n_classes)).astype(np.float64)
        if fold.sample_weight is not None:
            members *= fold.sample_weight[:, None]
        class_counts = members.sum(axis=0)
        with np.errstate(all="ignore"):
            self._log_prior = _log_prior(estimator, class_counts)
            self._table = self._tabulate((members.T @ X_train).T + alpha, class_counts + 2 * alpha)
        if not np.isfinite(self._table).all():
            raise Unsupported(f"with alpha={estimator.alpha!r} a column has no probability")
        self._table = np.ascontiguousarray(self._table)
        self._prior_cost = -self._log_prior
        self._steepest = float(np.abs(self._table[0]).max())
        # For labels the margin is wider, to cover inputs that a scaler has rounded differently.
        self._rounding = 1e-13 if self._wants_labels else 1e-15
        self._ranked = fold.ranked

        self._layout = None if sparse.issparse(X_test) else "F" if fold.column_major else "C"
        self._X = X = sparse.csc_array(X_test, dtype=np.float64)
        X.sum_duplicates()
        self._columns = X.indptr.astype(np.intp), X.indices.astype(np.int32, copy=False), X.data
        filled = np.flatnonzero(np.diff(X.indptr))
        self._peaks = np.zeros(X.shape[1])
        self._peaks[filled] = np.maximum.reduceat(np.abs(X.data), X.indptr[filled])
        self._sums = np.zeros((2, self._n_classes + 1, self._n_rows))
        self._totals = np.zeros((2, self._n_classes))
        self._longest_row = np.zeros(1)
        # Loads numba's runtime now, rather than within the first subset's time.
        self.move(self._base.copy())

    @abstractmethod
    def _counts(self, estimator: Any, fold: FoldData) -> tuple[Any, Any]:
        """Return the training and test rows as the model counts them."""

    @abstractmethod
    def _tabulate(self, counts: Floats, trials: Floats) -> Floats:
        """Return the kernels' table, from smoothed counts by column and class."""

    def move(self, base: Mask) -> None:
        discrete_move(
            *self._columns,
            self._table,
            base,
            self._base,
            self._sums,
            self._totals,
            self._longest_row,
        )

    def _fill(self, flips: Indices, labels: Labels | None, probabilities: Floats | None) -> Mask:
        if self._ranked and probabilities is not None:
            # Different rows often have the same probability, so that rounding sets their order.
            probabilities.fill(np.nan)
            return np.ones(len(flips), dtype=bool)
        return discrete_predict(
            *self._columns,
            self._peaks,
            self._table,
            self._prior_cost,
            self._base,
            self._sums,
            self._totals,
            self._longest_row,
            self._multinomial,
            self._rounding,
            self._steepest,
            flips,
            labels,
            probabilities,
        )

    def _log_likelihood(self, chosen: Indices, rows: Indices) -> NDArray[Any]:
        slopes, totals = -self._table[0, chosen], np.ascontiguousarray(self._table[1, chosen].T)
        if self._multinomial:
            slopes, offsets = slopes - np.log(totals.sum(axis=1)), self._log_prior
        else:
            offsets = self._log_prior - totals.sum(axis=1)
        # All rows, laid out as scikit-learn has them: how BLAS rounds a row depends on both.
        X = self._X[:, chosen]
        X = X if self._layout is None else X.toarray(order=self._layout)
        return (X @ np.asfortranarray(slopes))[rows] + offsets


class BernoulliNBFamily(_DiscreteFamily):
    """A column costs its class something when absent, and the difference when present."""

    name = "bernoulli_nb"
    supported: ClassVar = {**_DiscreteFamily.supported, "binarize": None}
    _multinomial = False

    def _counts(self, estimator: Any, fold: FoldData) -> tuple[Any, Any]:
        if estimator.binarize is None:
            return fold.X_train, fold.X_test
        return fold.X_train > estimator.binarize, fold.X_test > estimator.binarize

    def _tabulate(self, counts: Floats, trials: Floats) -> Floats:
        present = np.log(counts) - np.log(trials)
        absent = np.log(1 - np.exp(present))
        return np.stack([absent - present, -absent])


class MultinomialNBFamily(_DiscreteFamily):
    """Each count costs its column's term, plus the log of the class's total over the subset."""

    name = "multinomial_nb"
    _multinomial = True

    def _counts(self, estimator: Any, fold: FoldData) -> tuple[Any, Any]:
        if fold.X_train.min() < 0:
            raise Unsupported("X has negative values, which MultinomialNB refuses")
        return fold.X_train, fold.X_test

    def _tabulate(self, counts: Floats, trials: Floats) -> Floats:
        return np.stack([-np.log(counts), counts])


def _log_prior(estimator: Any, class_counts: Floats) -> Floats:
    if estimator.class_prior is not None:
        if len(estimator.class_prior) != len(class_counts):
            raise Unsupported("a fold lacks a class that has a prior")
        return np.log(np.asarray(estimator.class_prior, dtype=np.float64))
    if estimator.fit_prior:
        return np.log(class_counts) - np.log(class_counts.sum())
    return np.full(len(class_counts), -np.log(len(class_counts)))
