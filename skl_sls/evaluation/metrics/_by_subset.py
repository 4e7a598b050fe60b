"""scikit-learn's common metrics, for many subsets' predictions at once.

Each function takes one fold's truth. It returns a function from predictions, with one subset on
each row, to scores; or None for a truth with a special case, which is left to scikit-learn.
The kernels are imported late, so that a model which is refitted need not load numba.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._types import Floats
from .._family import Response

#: From predictions, with one subset's in each row, to scores.
Scores = Callable[[NDArray[Any]], Floats]

#: Decision values this close, relative to the largest, come from equal rows: an update leaves
#: rounding noise between rows that differ only in a column that it removed.
_DECISION_TIE = 1e-12


class Truth(NamedTuple):
    """One fold's test rows."""

    #: Targets, or positions in any ``classes``. Labels unseen in training come past its end.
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


def _row_means(rows: NDArray[Any], weights: Floats | None) -> Floats:
    """Average each row, adding in NumPy's order for a single one, whatever the layout."""
    if weights is None:
        return np.ascontiguousarray(rows).sum(axis=1, dtype=np.float64) / rows.shape[1]
    return np.multiply(rows, weights, order="C").sum(axis=1) / weights.sum()


def accuracy(truth: Truth) -> Scores:
    y = truth.y if truth.classes is None else truth.y.astype(np.int32)
    if truth.weights is not None or truth.classes is None:
        return lambda labels: _row_means(labels == y, truth.weights)
    from ._kernels import share_right

    return lambda labels: share_right(labels, y)


def balanced_accuracy(truth: Truth) -> Scores:
    from ._kernels import tally

    support, weights = truth.support(), truth.row_weights()
    present = np.flatnonzero(support)

    def scores(labels: NDArray[Any]) -> Floats:
        right, _ = tally(labels, truth.y, weights, len(support))
        return (right.take(present, axis=1) / support[present]).sum(axis=1) / len(present)

    return scores


def f1(truth: Truth, average: str) -> Scores | None:
    from ._kernels import tally

    support, weights = truth.support(), truth.row_weights()
    classes = [] if truth.classes is None else truth.classes.tolist()
    if not weights.all() or (average == "binary" and (len(support) != 2 or 1 not in classes)):
        return None

    def scores(labels: NDArray[Any]) -> Floats:
        right, predicted = tally(labels, truth.y, weights, len(support))
        both = predicted + support
        f1 = 2 * right / np.where(both > 0, both, 1)
        if average == "binary":
            return f1[:, classes.index(1)]
        if average == "macro":
            return f1.sum(axis=1) / np.count_nonzero(both, axis=1)
        return (f1 * support).sum(axis=1) / support.sum()

    return scores


def _class_area(truth: Truth, label: int) -> Scores:
    from ._kernels import ranked_area

    weights = truth.row_weights()
    positive, negative = weights * (truth.y == label), weights * (truth.y != label)
    # Probabilities crowd at 0 and 1, where the last digits do set the order.
    tie = _DECISION_TIE if truth.response == "decision_function" else 0.0

    def scores(values: NDArray[Any]) -> Floats:
        values = np.ascontiguousarray(values, dtype=np.float64)
        return ranked_area(values, values.argsort(axis=1), positive, negative, tie)

    return scores


def roc_auc(truth: Truth) -> Scores | None:
    if truth.n_classes != 2 or not truth.has_same_classes():
        return None
    area = _class_area(truth, 1)
    return lambda values: area(values[..., 1] if values.ndim == 3 else values)


def roc_auc_ovr(truth: Truth, weighted: bool) -> Scores | None:
    if truth.n_classes == 2 or not truth.has_same_classes():
        return roc_auc(truth)
    areas = [_class_area(truth, label) for label in range(truth.n_classes)]
    shares = truth.support() if weighted else np.ones(truth.n_classes)

    def scores(values: NDArray[Any]) -> Floats:
        by_class = np.column_stack([area(values[..., label]) for label, area in enumerate(areas)])
        # scikit-learn refuses such probabilities, which float32 models can give.
        add_up = np.isclose(1, values.sum(axis=2)).all(axis=1)
        return np.where(add_up, (by_class * shares).sum(axis=1) / shares.sum(), np.nan)

    return scores


def neg_log_loss(truth: Truth) -> Scores | None:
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
        return _row_means(np.log(right.clip(eps, 1 - eps)), truth.weights)

    return scores


def _squared_errors(truth: Truth, values: NDArray[Any]) -> Floats:
    errors = np.subtract(values, truth.y, order="C", dtype=np.float64)
    errors *= errors
    if truth.weights is not None:
        errors *= truth.weights
    return errors.sum(axis=1)


def r2(truth: Truth) -> Scores | None:
    (total,) = _squared_errors(truth, _row_means(truth.y[None], truth.weights)[:, None])
    if len(truth.y) < 2 or not total:
        return None
    return lambda values: 1 - _squared_errors(truth, values) / total


def neg_mse(truth: Truth) -> Scores:
    total = truth.row_weights().sum()
    return lambda values: -_squared_errors(truth, values) / total


def neg_rmse(truth: Truth) -> Scores:
    squared = neg_mse(truth)
    return lambda values: -np.sqrt(-squared(values))


def neg_mae(truth: Truth) -> Scores:
    def scores(values: NDArray[Any]) -> Floats:
        errors = values - truth.y
        return -_row_means(np.abs(errors, out=errors), truth.weights)

    return scores
