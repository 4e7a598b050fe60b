"""scikit-learn's common metrics, for many subsets' predictions at once.

Each function takes one fold's truth. It returns a function from predictions, with one subset on
each row, to scores; or None for a truth with a special case, which is left to scikit-learn.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernel import kernel
from ..._types import Floats
from .._family import Response
from ..refit import Scores, accuracy, r2, row_means, share_right, squared_errors

#: Decision values this close, relative to the largest, come from equal rows: an update leaves
#: rounding noise between rows that differ only in a column that it removed.
_DECISION_TIE = 1e-12


class Truth(NamedTuple):
    """One fold's test rows."""

    #: Targets, or positions in ``classes``. Labels unseen in training have positions past its end.
    y: NDArray[Any]
    weights: Floats | None
    classes: NDArray[Any] | None
    response: Response

    @property
    def n_classes(self) -> int:
        """How many classes the model can predict."""
        return 0 if self.classes is None else len(self.classes)

    def prediction_bytes(self) -> int:
        """Return the size of one subset's predictions."""
        return 8 * self.y.size * (1 if self.response == "predict" else self.n_classes)

    def row_weights(self) -> Floats:
        """Return the weights, which are all 1 if there are none."""
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def support(self) -> Floats:
        """Return the weight of each class."""
        return np.bincount(self.y, self.row_weights(), self.n_classes).astype(np.float64)

    def has_same_classes(self) -> bool:
        """Tell whether the test rows hold just the classes of the training rows."""
        support = self.support()
        return len(support) == self.n_classes and bool(support.all())


_share_right = kernel(share_right)


@kernel
def _tally(labels: NDArray[Any], y: NDArray[Any], weights: Floats, n: int) -> tuple[Floats, Floats]:
    """Return the weight of the right predictions, and of all predictions, by subset and class."""
    right = np.zeros((len(labels), n))
    predicted = np.zeros((len(labels), n))
    for subset in range(len(labels)):
        for row in range(len(y)):
            label = labels[subset, row]
            predicted[subset, label] += weights[row]
            right[subset, label] += weights[row] * (label == y[row])
    return right, predicted


@kernel
def _area(
    values: Floats, order: NDArray[Any], positive: Floats, negative: Floats, tie: float
) -> Floats:
    """Return the chance that a positive row outranks a negative one, with half for a tie."""
    areas = np.empty(len(values))
    for subset in range(len(values)):
        value, rows = values[subset], order[subset]
        gap = tie * max(abs(value[rows[0]]), abs(value[rows[-1]]))
        area = below = tied_positive = tied_negative = 0.0
        for rank, row in enumerate(rows):
            tied_positive += positive[row]
            tied_negative += negative[row]
            if rank + 1 == len(rows) or value[rows[rank + 1]] - value[row] > gap:
                area += tied_positive * (below + tied_negative / 2)
                below += tied_negative
                tied_positive = tied_negative = 0.0
        # Sorting puts NaN last.
        areas[subset] = area if np.isfinite(gap) and np.isfinite(value[rows[-1]]) else np.nan
    return areas / (positive.sum() * negative.sum())


def _accuracy(truth: Truth) -> Scores:
    return accuracy(truth.y.astype(np.int32), truth.weights, _share_right)


def _balanced_accuracy(truth: Truth) -> Scores:
    support, weights = truth.support(), truth.row_weights()
    present = np.flatnonzero(support)

    def scores(labels: NDArray[Any]) -> Floats:
        right, _ = _tally(labels, truth.y, weights, len(support))
        return (right.take(present, axis=1) / support[present]).sum(axis=1) / len(present)

    return scores


def _f1(truth: Truth, average: str) -> Scores | None:
    support, weights = truth.support(), truth.row_weights()
    classes = [] if truth.classes is None else truth.classes.tolist()
    if not weights.all() or (average == "binary" and (len(support) != 2 or 1 not in classes)):
        return None

    def scores(labels: NDArray[Any]) -> Floats:
        right, predicted = _tally(labels, truth.y, weights, len(support))
        both = predicted + support
        f1 = 2 * right / np.where(both > 0, both, 1)
        if average == "binary":
            return f1[:, classes.index(1)]
        if average == "macro":
            return f1.sum(axis=1) / np.count_nonzero(both, axis=1)
        return (f1 * support).sum(axis=1) / support.sum()

    return scores


def _class_area(truth: Truth, label: int) -> Scores:
    weights = truth.row_weights()
    positive, negative = weights * (truth.y == label), weights * (truth.y != label)
    # Probabilities crowd at 0 and 1, where the last digits do set the order.
    tie = _DECISION_TIE if truth.response == "decision_function" else 0.0

    def scores(values: NDArray[Any]) -> Floats:
        values = np.ascontiguousarray(values, dtype=np.float64)
        return _area(values, values.argsort(axis=1), positive, negative, tie)

    return scores


def _roc_auc(truth: Truth) -> Scores | None:
    if truth.n_classes != 2 or not truth.has_same_classes():
        return None
    area = _class_area(truth, 1)
    return lambda values: area(values[..., 1] if values.ndim == 3 else values)


def _roc_auc_ovr(truth: Truth, weighted: bool) -> Scores | None:
    if truth.n_classes == 2 or not truth.has_same_classes():
        return _roc_auc(truth)
    areas = [_class_area(truth, label) for label in range(truth.n_classes)]
    shares = truth.support() if weighted else np.ones(truth.n_classes)

    def scores(values: NDArray[Any]) -> Floats:
        by_class = np.column_stack([area(values[..., label]) for label, area in enumerate(areas)])
        # scikit-learn refuses such probabilities, which float32 models can give.
        add_up = np.isclose(1, values.sum(axis=2)).all(axis=1)
        return np.where(add_up, (by_class * shares).sum(axis=1) / shares.sum(), np.nan)

    return scores


def _neg_log_loss(truth: Truth) -> Scores | None:
    if not truth.has_same_classes():
        return None
    rows = np.arange(len(truth.y))

    def scores(values: NDArray[Any]) -> Floats:
        if truth.n_classes == 2:
            # The scorer passes on the second column alone, which loses a tiny first one.
            right = np.where(truth.y == 1, values[..., 1], 1 - values[..., 1])
        else:
            right = values[:, rows, truth.y]
        eps = np.finfo(values.dtype).eps
        return row_means(np.log(right.clip(eps, 1 - eps)), truth.weights)

    return scores


def _neg_mse(truth: Truth) -> Scores:
    errors, total = squared_errors(truth.y, truth.weights), truth.row_weights().sum()
    return lambda values: -errors(values) / total


def _neg_rmse(truth: Truth) -> Scores:
    neg_mse = _neg_mse(truth)
    return lambda values: -np.sqrt(-neg_mse(values))


def _neg_mae(truth: Truth) -> Scores:
    def scores(values: NDArray[Any]) -> Floats:
        errors = values - truth.y
        return -row_means(np.abs(errors, out=errors), truth.weights)

    return scores


_Table = dict[str, Callable[[Truth], Scores | None]]

#: By scorer name: those that read a classifier's labels, its confidences, and a regressor's values.
OF_LABELS: _Table = {
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "f1": partial(_f1, average="binary"),
    "f1_macro": partial(_f1, average="macro"),
    "f1_micro": _accuracy,
    "f1_weighted": partial(_f1, average="weighted"),
}
OF_CONFIDENCES: _Table = {
    "roc_auc": _roc_auc,
    "roc_auc_ovr": partial(_roc_auc_ovr, weighted=False),
    "roc_auc_ovr_weighted": partial(_roc_auc_ovr, weighted=True),
    "neg_log_loss": _neg_log_loss,
}
OF_VALUES: _Table = {
    "r2": lambda truth: r2(truth.y, truth.weights),
    "neg_mean_squared_error": _neg_mse,
    "neg_root_mean_squared_error": _neg_rmse,
    "neg_mean_absolute_error": _neg_mae,
}
