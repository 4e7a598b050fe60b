"""Intervals for a nested score and its gain. benchmarks/interval_coverage.py checks them."""

import numpy as np
from scipy import stats

from ..evaluation import FoldResult, Problem, row_parts
from ..strategy import Estimate, ScoreError

Interval = tuple[float, float]

#: Metrics from 0 to 1 that count rows, or pairs of them.
_SHARES = ("accuracy", "F1", "AUC", "precision", "recall", "jaccard")


def intervals(
    problem: Problem, selected: list[FoldResult], whole: list[FoldResult], metric: str
) -> tuple[Interval, Interval]:
    """Return 95% intervals for the mean of ``selected``, and for its gain over ``whole``."""
    errors, folds = ScoreError(problem), problem.folds
    tested = np.unique(np.concatenate([test for _, test in folds]))
    n_parts = len(np.unique(row_parts(problem)[tested]))
    # The folds share training rows, so their scores err together (Nadeau and Bengio, 2003).
    overlap = 1 + len(tested) / np.mean([len(train) for train, _ in folds])
    is_share = any(word in metric.split() for word in _SHARES)
    # No mistake in n rows still leaves room for a rate of 3 / n.
    least = 3 / len(tested) * is_share

    def around(estimate: Estimate) -> Interval:
        by_row = np.isfinite(estimate.by_part).all()
        quantile = stats.t.ppf(0.975, (n_parts if by_row else len(folds)) - 1)
        margin = float(np.hypot(quantile * np.sqrt(overlap) * estimate.error, least))
        return estimate.score - margin, estimate.score + margin

    score = errors(selected)
    top = 1 if is_share or metric == "R²" else np.inf
    top = 0 if metric.startswith("negative") and metric.endswith(("error", "loss")) else top
    low, high = np.clip(around(score), 0 if is_share else -np.inf, top).tolist()
    # A scorer of the user's own may have such a name and another range.
    ends = (low, high) if low <= score.score <= high else around(score)
    return ends, around(score - errors(whole))
