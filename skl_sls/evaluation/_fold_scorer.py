"""The real estimator's score for one subset on one fold."""

from copy import deepcopy
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier

from ..search._objective import Indices, Mask
from ._layout import Layout
from ._lean import direct_metric, fit_tree, is_plain_tree, is_stock
from ._problem import Params, Problem
from ._restrict import restrict, restrict_params, survey
from ._table import is_tame, plain_numbers, take_columns, take_rows


class _Subset(NamedTuple):
    """What the folds of one subset share."""

    key: bytes
    estimator: Any
    X: Any
    fit_params: Params
    #: ``X`` is finite float32, with one row per column, for `fit_tree`.
    for_tree: bool = False


class FoldScorer:
    """Fits and scores the real estimator. Picklable, so that workers can hold one.

    It keeps the columns of the latest subset, so ask for a subset's folds one after another.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._layout = Layout.of(problem.X)
        self._lists_columns = survey(problem.estimator, self._layout)[1]
        self._is_stock = is_stock(problem.estimator)
        self._metric = direct_metric(problem)
        self._latest: _Subset | None = None
        self._validated = False
        self._targets = np.asarray(problem.y) if self._metric else None
        self._tree_data = self._prepare_trees() if self._metric else None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem,)

    def __call__(self, mask: Mask, fold: int) -> float:
        """Return the score, or raise what the estimator or the scorer raises."""
        subset = self._latest
        if subset is None or subset.key != mask.tobytes():
            self._latest = subset = None  # Never hold two subsets' columns.
            self._latest = subset = self._subset(mask)
        # Parameters that have passed scikit-learn's checks once would pass them every time.
        with config_context(skip_parameter_validation=self._validated or None):
            score = self._score_tree(subset, fold) if subset.for_tree else self._score(subset, fold)
        self._validated = self._is_stock and not self._lists_columns
        return score

    def prepare(self, mask: Mask) -> tuple[Any, Any]:
        """Return an unfitted estimator that suits the columns in ``mask``, and those columns."""
        problem = self.problem
        X = take_columns(problem.X, np.flatnonzero(mask))
        if self._lists_columns:
            return restrict(problem.estimator, self._layout, mask), X
        return self._fresh(problem.estimator), X

    def _fresh(self, estimator: Any) -> Any:
        # A copy of an unfitted estimator is a clone that does not inspect every constructor.
        return deepcopy(estimator) if self._is_stock else clone(estimator)

    def _prepare_trees(self) -> tuple[Any, Any] | None:
        problem = self.problem
        if sparse.issparse(problem.X) or not is_plain_tree(problem):
            return None
        numbers, y = plain_numbers(problem.X), self._targets
        if is_classifier(problem.estimator) and problem.estimator.class_weight is None:
            y = np.unique(np.asarray(y), return_inverse=True)[1]
        return None if numbers is None else (numbers, y)

    def _subset(self, mask: Mask) -> _Subset:
        problem, key = self.problem, mask.tobytes()
        if self._tree_data is not None and mask.any():
            columns = self._tree_data[0].T[mask]
            if is_tame(columns):
                columns = columns.astype(np.float32, order="C", copy=False)
                return _Subset(key, problem.estimator, columns, problem.fit_params, for_tree=True)
        fit_params = restrict_params(problem.fit_params, self._layout, mask)
        return _Subset(key, *self.prepare(mask), fit_params)

    def _score(self, subset: _Subset, fold: int) -> float:
        problem = self.problem
        train, test = problem.folds[fold]
        n_rows = problem.X.shape[0]
        model = self._fresh(subset.estimator)
        model.fit(*self._rows(subset.X, train), **cut_params(subset.fit_params, train, n_rows))
        if self._metric is not None:
            predicted = np.asarray(model.predict(take_rows(subset.X, test)))
            score = self._metric(take_rows(self._targets, test), predicted, self._weights(test))
            if np.isfinite(score):
                return score
        score_params = cut_params(problem.score_params, test, n_rows)
        return _number(problem.scorer(model, *self._rows(subset.X, test), **score_params))

    def _score_tree(self, subset: _Subset, fold: int) -> float:
        assert self._tree_data is not None
        assert self._metric is not None
        y = self._tree_data[1]
        train, test = self.problem.folds[fold]
        fit_params = cut_params(subset.fit_params, train, len(y))
        model = fit_tree(subset.estimator, subset.X.take(train, 1).T, y[train], **fit_params)
        predicted = model.predict(subset.X.take(test, 1).T, check_input=False)
        score = self._metric(y[test], predicted, self._weights(test))
        return score if np.isfinite(score) else self._score(subset._replace(X=subset.X.T), fold)

    def _rows(self, X: Any, rows: Indices) -> list[Any]:
        return [take_rows(part, rows) for part in (X, self.problem.y) if part is not None]

    def _weights(self, rows: Indices) -> Any:
        weights = self.problem.score_params.get("sample_weight")
        return np.asarray(weights, dtype=float)[rows] if np.ndim(weights) else None


def _number(score: Any) -> float:
    value = score.item() if getattr(score, "size", None) == 1 else score
    if not isinstance(value, Real):
        raise TypeError(f"scoring must return one number, got {score!r}.")
    return float(value)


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
