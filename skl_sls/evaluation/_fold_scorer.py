"""The real estimator's score for one subset on one fold."""

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from ..search._objective import Mask
from ._problem import Problem


class FoldScorer:
    """Fits and scores the real estimator. Picklable, so that workers can hold one."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def __call__(self, mask: Mask, fold: int) -> float:
        """Return the score, or raise what the estimator or the scorer raises."""
        problem = self.problem
        train, test = problem.folds[fold]
        X = _safe_indexing(problem.X, np.flatnonzero(mask), axis=1)
        model = clone(problem.estimator)
        model.fit(_safe_indexing(X, train), _safe_indexing(problem.y, train))
        return problem.scorer(model, _safe_indexing(X, test), _safe_indexing(problem.y, test))
