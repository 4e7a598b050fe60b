"""Fitting and scoring the real estimator, one fold at a time."""

from ._fold_scorer import FoldScorer, cut_params
from ._plain_metrics import Scores, accuracy, r2, row_means, share_right, squared_errors
from ._shortcuts import is_stock, parts
from ._task import Task, run_task, verdict
from ._unwrapped import unwrapped

__all__ = [
    "FoldScorer",
    "Scores",
    "Task",
    "accuracy",
    "cut_params",
    "is_stock",
    "parts",
    "r2",
    "row_means",
    "run_task",
    "share_right",
    "squared_errors",
    "unwrapped",
    "verdict",
]
