"""`LinearRegression`, `Ridge` and `RidgeClassifier`."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.utils.class_weight import compute_sample_weight

from ...._types import Floats, Mask
from ..._family import UNSURE, FoldData, Prediction, Unsupported
from ..numerics import combine
from ._design import Answer, precision, regression_design
from ._least_squares import Count, Decisions, LeastSquaresFamily
from ._sparse import stopped_coefficients

#: For a sparse matrix: about how far, in units of ``tol``, rounding moves the solver's result.
_SPARSE_SCATTER = 100
#: With fewer test rows, one label is much of the tolerance.
_MANY_ROWS = 150


class RidgeFamily(LeastSquaresFamily):
    """Least squares on centred, weighted columns, with or without a penalty."""

    name = "ridge"
    accepts_several_targets = True
    supported: ClassVar[dict[str, tuple[Any, ...] | None]] = {
        "alpha": None,
        "class_weight": None,
        "copy_X": None,
        "fit_intercept": None,
        "max_iter": None,
        "n_jobs": None,
        "random_state": None,
        "solver": ("auto", "cholesky", "svd"),
        "tol": None,
    }

    def __init__(self, estimator: Any, fold: FoldData) -> None:
        self._response = None if fold.classes is None else fold.response
        self._flat = fold.y_train.ndim == 1 or (
            fold.y_train.shape[1] == 1 and not isinstance(estimator, LinearRegression)
        )
        weights = _weights(estimator, fold)
        alpha, cutoff = _regularisation(estimator, fold)
        design, self._intercept = regression_design(
            fold, _targets(fold), weights, centre=estimator.fit_intercept, exact=cutoff > 0
        )
        scale = design.noise / np.sqrt(design.n_rows if weights is None else weights.sum())
        self._prepare(replace(design, alpha=alpha, relative_cutoff=cutoff), scale)
        self._estimator, self._tol = estimator, float(getattr(estimator, "tol", 1e-6))
        self.sparse_tolerance = max(1e-2, _SPARSE_SCATTER * self._tol)

    def predict_sparse(self, mask: Mask) -> Prediction:
        """Predict as the iterative solver does that scikit-learn picks for a sparse matrix."""
        design, columns = self._design, mask.nonzero()[0]
        # In float32 its steps are mostly rounding's, and the direct solvers refuse such a matrix.
        if design.epsilon > 1e-10 or getattr(self._estimator, "solver", "auto") != "auto":
            return UNSURE
        max_iter = getattr(self._estimator, "max_iter", None)
        coef = stopped_coefficients(design, self._gram, columns, self._tol, max_iter)
        if coef is None or not np.isfinite(coef).all():
            return UNSURE
        values = combine(coef, design.test, columns)[None]
        margin = _SPARSE_SCATTER * self._tol if values.shape[2] < _MANY_ROWS else 1e-9
        return self._respond(Decisions(values, self._intercept[None], np.array([margin])))

    def _decide(self, answer: Answer, count: Count) -> Decisions:
        offsets = self._intercept[None].repeat(len(answer.values), axis=0)
        return Decisions(answer.values, offsets, self._margin * (answer.error.max(axis=1) + 1))

    def _respond(self, decisions: Decisions) -> Prediction:
        if self._response is not None:
            return super()._respond(decisions)
        values, _, margin = decisions
        values += self._intercept[:, None]
        return Prediction(
            values[:, 0] if self._flat else values.transpose(0, 2, 1), margin == np.inf
        )


def _targets(fold: FoldData) -> Floats:
    """Return a new array with a column for each target."""
    if fold.classes is None:
        return np.array(fold.y_train.reshape(len(fold.y_train), -1), float, order="C")
    if len(fold.classes) < 2:
        raise Unsupported("a training fold has a single class")
    coded = [1] if len(fold.classes) == 2 else np.arange(len(fold.classes))
    return np.where(fold.y_train[:, None] == coded, 1.0, -1.0)


def _weights(estimator: Any, fold: FoldData) -> Floats | None:
    weights = fold.sample_weight
    if fold.classes is not None and estimator.class_weight:
        by_class = compute_sample_weight(estimator.class_weight, fold.classes[fold.y_train])
        weights = by_class if weights is None else weights * by_class
    if weights is not None and not (weights.min() >= 0 and weights.max() > 0):
        raise Unsupported("the weights of a training fold are negative or all zero")
    return weights


def _regularisation(estimator: Any, fold: FoldData) -> tuple[float, float]:
    """Return the penalty, and the share of the largest singular value that counts as zero."""
    if isinstance(estimator, LinearRegression):
        # Too low a cut-off is safe: a tiny singular value that it keeps makes the flip unsure.
        return 0.0, max(estimator.tol, precision(fold))
    alphas = np.unique(estimator.alpha)
    if len(alphas) > 1:
        raise Unsupported("alpha differs between the targets")
    return float(alphas[0]), 0.0
