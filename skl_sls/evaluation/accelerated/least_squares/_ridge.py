"""`LinearRegression`, `Ridge` and `RidgeClassifier`."""

from typing import Any, ClassVar

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.utils.class_weight import compute_sample_weight

from ...._types import Floats, Indices
from ..._family import FoldData, Prediction, Unsupported
from ..numerics import SKLEARN_VERSION, classify
from ._design import Answer, Design
from ._least_squares import LeastSquaresFamily, precision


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
        X, test = (
            np.array(fold.X_train, float, order="C"),
            np.array(fold.X_test.T, float, order="C"),
        )
        Y, weights = _targets(fold), _weights(estimator, fold)
        extent = np.abs(test).max(axis=1)
        self._intercept = np.zeros(Y.shape[1])
        if estimator.fit_intercept:
            centre = np.average(X, axis=0, weights=weights)
            self._intercept = np.average(Y, axis=0, weights=weights)
            X -= centre
            test -= centre[:, None]
            Y -= self._intercept
        scale = np.sqrt(np.average(Y**2, axis=0, weights=weights))
        if weights is not None:
            X *= np.sqrt(weights)[:, None]
            Y *= np.sqrt(weights)[:, None]
        alpha, cutoff = _regularisation(estimator, fold)
        design = Design(
            X=X,
            test=test,
            moments=X.T @ Y,
            extent=extent,
            noise=np.linalg.norm(Y, axis=0),
            epsilon=precision(fold),
            memory=fold.memory,
            keep_ties=fold.ranked,
            Y=Y,
            alpha=alpha,
            relative_cutoff=cutoff,
        )
        self._prepare(design, scale)

    def _respond(self, answer: Answer, flips: Indices) -> Prediction:
        values, error = answer.values, answer.error.max(axis=1)
        if self._response is not None:
            offsets = np.repeat(self._intercept[None], len(values), axis=0)
            return classify(values, offsets, self._berth * (error + 1), self._response)
        values += self._intercept[:, None]
        return Prediction(
            values[:, 0] if self._flat else values.transpose(0, 2, 1), error == np.inf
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
        # A cut-off too low errs on the safe side: what it keeps too much makes the flip unsure.
        if SKLEARN_VERSION < (1, 9):
            return 0.0, precision(fold) * len(fold.X_train)
        return 0.0, max(estimator.tol, precision(fold))
    alphas = np.unique(estimator.alpha)
    if len(alphas) > 1:
        raise Unsupported("alpha differs between the targets")
    return float(alphas[0]), 0.0
