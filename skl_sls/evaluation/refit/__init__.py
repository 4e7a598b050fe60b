"""Fitting and scoring the real estimator, one fold at a time."""

from ._fold_scorer import FoldScorer, cut_params
from ._importances import unwrapped
from ._shortcuts import is_stock, parts
from ._task import Task, run_task, verdict

__all__ = [
    "FoldScorer",
    "Task",
    "cut_params",
    "is_stock",
    "parts",
    "run_task",
    "unwrapped",
    "verdict",
]
