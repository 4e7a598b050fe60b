"""The real estimator's score for one subset on one fold."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from ..search._objective import Indices, Mask
from ._problem import Params, Problem
from ._table import take_columns, take_rows


class FoldScorer:
    """Fits and scores the real estimator. Picklable, so that workers can hold one."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def __call__(self, mask: Mask, fold: int) -> float:
        """Return the score, or raise what the estimator or the scorer raises."""
        problem = self.problem
        train, test = problem.folds[fold]
        X = take_columns(problem.X, np.flatnonzero(mask))
        model = clone(problem.estimator)
        model.fit(*self._data(X, train), **cut_params(problem.fit_params, train, X.shape[0]))
        score_params = cut_params(problem.score_params, test, X.shape[0])
        return float(problem.scorer(model, *self._data(X, test), **score_params))

    def _data(self, X: Any, rows: Indices) -> list[Any]:
        return [take_rows(part, rows) for part in (X, self.problem.y) if part is not None]


def cut_params(params: Params, rows: Indices, n_rows: int) -> dict[str, Any]:
    """Cut the parameters that have one entry per row to ``rows``; pass the others on whole."""
    return {name: _cut(value, rows, n_rows) for name, value in params.items()}


def _cut(value: Any, rows: Indices, n_rows: int) -> Any:
    if isinstance(value, list | tuple):
        return [value[row] for row in rows] if len(value) == n_rows else value
    if hasattr(value, "__array__") and not hasattr(value, "shape"):
        value = np.asarray(value)
    if getattr(value, "shape", ())[:1] != (n_rows,):
        return value
    return take_rows(value.tocsr() if sparse.issparse(value) else value, rows)
