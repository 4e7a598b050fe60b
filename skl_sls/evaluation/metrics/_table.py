"""The metrics that this package can work out itself. Any other is left to its scorer."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer

from ..._types import Floats
from . import _by_row as by_row, _by_subset as by_subset
from ._by_subset import Scores, Truth
from ._scorers import default_metric, is_stock_scorer


class Metric(NamedTuple):
    """The forms that one metric has."""

    #: The estimator's methods that it can read, in order of preference.
    methods: tuple[str, ...]
    #: Splits one subset's score among the test rows, which shows its error.
    by_row: by_row.RowScores | None
    #: Scores the predictions of many subsets at once.
    by_subset: Callable[[Truth], Scores | None] | None
    of_classes: bool = True

    def shares_of(self, model: Any, X: Any, y: Any, weights: Any, score: float) -> Floats | None:
        """Return `shares` for a fitted model's output on ``X``."""
        method = next((name for name in self.methods if hasattr(model, name)), None)
        y = np.asarray(y)
        if self.by_row is None or method is None or not y.ndim:  # A sparse y has no axes here.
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
        if self.by_row is None:
            return None
        weights = np.ones(len(y)) if weights is None else np.asarray(weights, dtype=float)
        try:
            with np.errstate(all="ignore"):
                shares = self.by_row(y, values, weights) * weights / weights.sum()
        except ValueError, TypeError, IndexError:
            return None
        return shares if abs(shares.sum() - score) <= 1e-9 + 1e-4 * abs(score) else None


_of_labels = partial(Metric, ("predict",))
_of_confidences = partial(Metric, ("decision_function", "predict_proba"))
_of_probabilities = partial(Metric, ("predict_proba",))
_of_values = partial(Metric, ("predict",), of_classes=False)

#: By the name of scikit-learn's scorer.
METRICS = {
    "accuracy": _of_labels(by_row.accuracy, by_subset.accuracy),
    "balanced_accuracy": _of_labels(by_row.balanced_accuracy, by_subset.balanced_accuracy),
    "f1": _of_labels(by_row.f1, partial(by_subset.f1, average="binary")),
    "f1_macro": _of_labels(None, partial(by_subset.f1, average="macro")),
    "f1_micro": _of_labels(by_row.accuracy, by_subset.accuracy),
    "f1_weighted": _of_labels(None, partial(by_subset.f1, average="weighted")),
    "roc_auc": _of_confidences(by_row.roc_auc, by_subset.roc_auc),
    "average_precision": _of_confidences(by_row.average_precision, None),
    "roc_auc_ovr": _of_probabilities(None, partial(by_subset.roc_auc_ovr, weighted=False)),
    "roc_auc_ovr_weighted": _of_probabilities(None, partial(by_subset.roc_auc_ovr, weighted=True)),
    "neg_log_loss": _of_probabilities(by_row.neg_log_loss, by_subset.neg_log_loss),
    "r2": _of_values(by_row.r2, by_subset.r2),
    "neg_mean_squared_error": _of_values(by_row.neg_mse, by_subset.neg_mse),
    "neg_root_mean_squared_error": _of_values(by_row.neg_rmse, by_subset.neg_rmse),
    "neg_mean_absolute_error": _of_values(by_row.neg_mae, by_subset.neg_mae),
}
_UNKNOWN = Metric((), None, None)


def find_metric(estimator: Any, scoring: Any) -> Metric:
    """Return the metric that ``scoring`` stands for, or that a ``score`` method is likely to be."""
    if scoring is None:
        scoring = default_metric(estimator)
    if isinstance(scoring, str):
        return METRICS.get(scoring, _UNKNOWN)
    if is_stock_scorer(scoring):
        for name, metric in METRICS.items():
            if vars(get_scorer(name)) == vars(scoring):
                # Errors come from the folds for every callable, whatever is behind it.
                return metric._replace(by_row=None)
    return _UNKNOWN
