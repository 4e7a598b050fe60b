"""Whether folds are too small for the metric to be taken on each of them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..._types import Fold

#: With fewer test rows, the expected R^2 of a fold is minus infinity.
MIN_ROWS = 4

#: Metrics that are a plain mean over the rows, and so take folds of any size.
_ROW_MEANS = (
    *("accuracy_score", "zero_one_loss", "hamming_loss"),
    *("mean_squared_error", "mean_absolute_error", "mean_absolute_percentage_error"),
    *("mean_squared_log_error", "mean_pinball_loss"),
    *("mean_poisson_deviance", "mean_gamma_deviance", "mean_tweedie_deviance"),
)


def are_too_small(
    folds: list[Fold], estimator: Any, scorer: Any, y: Any, *, weighted: bool
) -> bool:
    """Tell whether some fold has too few test rows, or too few values of ``y``, for the metric."""
    if len(folds) < 2 or y is None or not hasattr(estimator, "predict"):
        return False
    metric = getattr(getattr(scorer, "_score_func", None), "__name__", None)
    smallest = min(len(test) for _, test in folds)
    if metric in _ROW_MEANS:
        return weighted and smallest == 1  # A single row's weight would cancel out.
    if smallest < MIN_ROWS:
        return True
    # A metric of probabilities or decision values has a column for each class, and needs them all.
    needs_every_class = getattr(scorer, "_response_method", "predict") != "predict"
    values = np.asarray(y)
    if needs_every_class and values.ndim == 2 and values.shape[1] > 1:  # Several labels.
        return any((values[test] == values[test[0]]).all(axis=0).any() for _, test in folds)
    if values.size != y.shape[0] or values.dtype.names:
        return False
    if not is_classifier(estimator):
        numbers = values.dtype.kind in "biuf"
        return numbers and any((values[test] == values[test[0]]).all() for _, test in folds)
    codes, classes = pd.factorize(values.ravel())
    fewest = min(len(pd.unique(codes[test])) for _, test in folds)
    return smallest < len(classes) or fewest < (len(classes) if needs_every_class else 2)
