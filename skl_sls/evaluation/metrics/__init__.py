"""From ``scoring`` to scorers, and the metrics that need no scorer."""

from ._by_subset import Scores, Truth
from ._scorers import (
    TRAIN_SCORE,
    Scorer,
    checked_scorer,
    first_name,
    is_stock_scorer,
    metric_name,
    own_scorer,
    split_scoring,
)
from ._small_folds import are_too_small
from ._table import METRICS, Metric, find_metric

__all__ = [
    "METRICS",
    "TRAIN_SCORE",
    "Metric",
    "Scorer",
    "Scores",
    "Truth",
    "are_too_small",
    "checked_scorer",
    "find_metric",
    "first_name",
    "is_stock_scorer",
    "metric_name",
    "own_scorer",
    "split_scoring",
]
