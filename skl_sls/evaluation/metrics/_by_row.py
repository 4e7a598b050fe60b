"""Common metrics as one number for each test row, whose weighted mean is the score.

The differences between two subsets' rows show how sure a difference in score is, far better than a
handful of fold scores can.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._types import Floats

#: Takes the targets, a model's output and the rows' weights. For a classifier's confidences, the
#: targets are positions among its classes.
RowScores = Callable[[Any, Any, Floats], Floats]


def accuracy(y: Any, labels: Any, weights: Floats) -> Floats:
    return (y == labels.reshape(y.shape)).astype(float)


def _balanced(values: Floats, y: Any, weights: Floats, score: float | None = None) -> Floats:
    """Turn values whose class means make up a score into rows, as if classes were not random."""
    classes = np.unique(y, return_inverse=True)[1]
    support = np.bincount(classes, weights)
    means = np.bincount(classes, weights * values) / support
    stretch = weights.sum() / support / (len(support) if score is None else 1)
    return (means.mean() if score is None else score) + (values - means[classes]) * stretch[classes]


def balanced_accuracy(y: Any, labels: Any, weights: Floats) -> Floats:
    return _balanced(accuracy(y, labels, weights), y, weights)


def roc_auc(y: Any, values: Any, weights: Floats) -> Floats:
    """Split ROC AUC by the share of the other class that each row beats (DeLong et al., 1988)."""
    levels = np.unique(values[:, 1] if values.ndim == 2 else values, return_inverse=True)[1]
    negative, positive = (np.bincount(levels, weights * (y == label)) for label in (0, 1))
    above = (negative.cumsum() - negative / 2) / negative.sum()
    below = 1 - (positive.cumsum() - positive / 2) / positive.sum()
    area = above @ positive / positive.sum()
    return _balanced(np.where(y == 1, above[levels], below[levels]), y, weights, area)


def average_precision(y: Any, values: Any, weights: Floats) -> Floats:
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


def f1(y: Any, labels: Any, weights: Floats) -> Floats:
    truth, claimed = y == 1, labels.reshape(y.shape) == 1
    right, counted = 2.0 * (truth & claimed), 1.0 * truth + claimed
    score = right @ weights / (counted @ weights)
    return score + (right - score * counted) / np.average(counted, weights=weights)


def neg_log_loss(y: Any, probabilities: Any, weights: Floats) -> Floats:
    least = np.finfo(probabilities.dtype).eps
    return np.log(probabilities[np.arange(len(y)), y].clip(least, 1 - least))


def _errors(y: Any, values: Any) -> Floats:
    """Return the errors by row and target."""
    return np.subtract(values.reshape(y.shape), y, dtype=float).reshape(len(y), -1)


def neg_mse(y: Any, values: Any, weights: Floats) -> Floats:
    return -(_errors(y, values) ** 2).mean(axis=1)


def neg_rmse(y: Any, values: Any, weights: Floats) -> Floats:
    squares = _errors(y, values) ** 2
    root = np.sqrt(np.average(squares, axis=0, weights=weights))
    return -((root + squares / root) / 2).mean(axis=1)


def neg_mae(y: Any, values: Any, weights: Floats) -> Floats:
    return -np.abs(_errors(y, values)).mean(axis=1)


def r2(y: Any, values: Any, weights: Floats) -> Floats:
    centre = np.broadcast_to(np.average(y, axis=0, weights=weights), y.shape)
    variance = np.average(_errors(y, centre) ** 2, axis=0, weights=weights)
    return 1 - (_errors(y, values) ** 2 / variance).mean(axis=1)
