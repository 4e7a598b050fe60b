"""Common metrics as one number for each test row, whose weighted mean is the score.

The differences between two subsets' rows show how sure a difference in score is, far better than a
handful of fold scores can.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from .._types import Floats

#: Takes the targets, a model's output and the rows' weights. For a classifier's confidences, the
#: targets are positions among its classes.
RowScores = Callable[[Any, Any, Floats], Floats]


class RowMetric(NamedTuple):
    """A metric by row."""

    #: The estimator's methods that it can read, in order of preference.
    methods: tuple[str, ...]
    rows: RowScores

    def of_model(self, model: Any, X: Any, y: Any, weights: Any, score: float) -> Floats | None:
        """Return `shares` for a fitted model's output on ``X``."""
        method = next((name for name in self.methods if hasattr(model, name)), None)
        y = np.asarray(y)
        if method is None or not y.ndim:  # A sparse target.
            return None
        if method != "predict":
            if y.size != len(y):
                return None
            y = pd.Index(model.classes_).get_indexer(pd.Index(y.ravel()))
        try:
            values = np.asarray(getattr(model, method)(X))
        except Exception:  # A score method of the user's own need not predict.
            return None
        return self.shares(y, values, weights, score)

    def shares(self, y: Any, values: Any, weights: Any, score: float) -> Floats | None:
        """Return each row's share of ``score``, or None if the rows do not add up to it.

        That check catches the metric's special cases, and a ``score`` method that is another one.
        """
        weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        try:
            with np.errstate(all="ignore"):
                shares = self.rows(y, values, weights) * weights / weights.sum()
        except (ValueError, TypeError, IndexError):
            return None
        return shares if np.isclose(shares.sum(), score, rtol=1e-4, atol=1e-9) else None


def _hits(y: Any, labels: Any, weights: Floats) -> Floats:
    return (y == labels.reshape(y.shape)).astype(float)


def _balanced(values: Floats, y: Any, weights: Floats, score: float | None = None) -> Floats:
    """Turn values whose class means make up a score into rows, as if classes were not random."""
    classes = np.unique(y, return_inverse=True)[1]
    support = np.bincount(classes, weights)
    means = np.bincount(classes, weights * values) / support
    stretch = weights.sum() / support / (len(support) if score is None else 1)
    return (means.mean() if score is None else score) + (values - means[classes]) * stretch[classes]


def _balanced_hits(y: Any, labels: Any, weights: Floats) -> Floats:
    return _balanced(_hits(y, labels, weights), y, weights)


def _area(y: Any, values: Any, weights: Floats) -> Floats:
    """Split ROC AUC by the share of the other class that each row beats (DeLong et al., 1988)."""
    levels = np.unique(values[:, 1] if values.ndim == 2 else values, return_inverse=True)[1]
    negative, positive = (np.bincount(levels, weights * (y == label)) for label in (0, 1))
    above = (negative.cumsum() - negative / 2) / negative.sum()
    below = 1 - (positive.cumsum() - positive / 2) / positive.sum()
    area = above @ positive / positive.sum()
    return _balanced(np.where(y == 1, above[levels], below[levels]), y, weights, area)


def _precision(y: Any, values: Any, weights: Floats) -> Floats:
    """Split average precision by how it moves with each row's weight."""
    levels = np.unique(-(values[:, 1] if values.ndim == 2 else values), return_inverse=True)[1]
    found, flagged = np.bincount(levels, weights * (y == 1)), np.bincount(levels, weights).cumsum()
    flagged[flagged == 0] = 1
    precision, total = found.cumsum() / flagged, found.sum()
    score = found @ precision / total
    # A row counts towards the precision at its own level and at all later ones.
    gain, loss = ((found * part / flagged)[::-1].cumsum()[::-1][levels] for part in (1, precision))
    influence = (y == 1) * (precision[levels] - score + gain) - loss
    return score + influence * weights.sum() / total


def _f1(y: Any, labels: Any, weights: Floats) -> Floats:
    truth, claimed = y == 1, labels.reshape(y.shape) == 1
    right, counted = 2.0 * (truth & claimed), 1.0 * truth + claimed
    score = right @ weights / (counted @ weights)
    return score + (right - score * counted) / np.average(counted, weights=weights)


def _log_likelihood(y: Any, probabilities: Any, weights: Floats) -> Floats:
    least = np.finfo(probabilities.dtype).eps
    return np.log(probabilities[np.arange(len(y)), y].clip(least, 1 - least))


def _errors(y: Any, values: Any) -> Floats:
    """Return the errors by row and target."""
    return np.subtract(values.reshape(y.shape), y, dtype=float).reshape(len(y), -1)


def _squared(y: Any, values: Any, weights: Floats) -> Floats:
    return -(_errors(y, values) ** 2).mean(axis=1)


def _root_squared(y: Any, values: Any, weights: Floats) -> Floats:
    squares = _errors(y, values) ** 2
    root = np.sqrt(np.average(squares, axis=0, weights=weights))
    return -((root + squares / root) / 2).mean(axis=1)


def _absolute(y: Any, values: Any, weights: Floats) -> Floats:
    return -np.abs(_errors(y, values)).mean(axis=1)


def _r2(y: Any, values: Any, weights: Floats) -> Floats:
    centre = np.broadcast_to(np.average(y, axis=0, weights=weights), y.shape)
    variance = np.average(_errors(y, centre) ** 2, axis=0, weights=weights)
    return 1 - (_errors(y, values) ** 2 / variance).mean(axis=1)


_LABELS, _CONFIDENCES = ("predict",), ("decision_function", "predict_proba")
ROW_METRICS = {
    "accuracy": RowMetric(_LABELS, _hits),
    "f1_micro": RowMetric(_LABELS, _hits),
    "balanced_accuracy": RowMetric(_LABELS, _balanced_hits),
    "f1": RowMetric(_LABELS, _f1),
    "roc_auc": RowMetric(_CONFIDENCES, _area),
    "average_precision": RowMetric(_CONFIDENCES, _precision),
    "neg_log_loss": RowMetric(("predict_proba",), _log_likelihood),
    "r2": RowMetric(_LABELS, _r2),
    "neg_mean_squared_error": RowMetric(_LABELS, _squared),
    "neg_root_mean_squared_error": RowMetric(_LABELS, _root_squared),
    "neg_mean_absolute_error": RowMetric(_LABELS, _absolute),
}


def row_metric(estimator: Any, scoring: Any) -> RowMetric | None:
    """Return the metric that ``scoring`` stands for, or that a ``score`` method is likely to be."""
    if scoring is None and (is_classifier(estimator) or is_regressor(estimator)):
        scoring = "accuracy" if is_classifier(estimator) else "r2"
    return ROW_METRICS.get(scoring) if isinstance(scoring, str) else None
