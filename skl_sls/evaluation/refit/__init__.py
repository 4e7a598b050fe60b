"""Fitting and scoring the real estimator, one fold at a time."""

from ._fold_scorer import FoldScorer, cut_params, unscored
from ._stock import is_stock, parts
from ._task import Task, run_task, verdict
from ._unwrapped import unwrapped

__all__ = [
    "FoldScorer",
    "Task",
    "cut_params",
    "is_stock",
    "parts",
    "run_task",
    "unscored",
    "unwrapped",
    "verdict",
]
