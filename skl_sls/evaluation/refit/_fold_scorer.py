"""The real estimator's score for one subset on one fold."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import wraps
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import is_classifier

from ..._data import (
    Cut,
    Cutter,
    clone,
    is_frame,
    is_tame,
    plain_numbers,
    take_columns,
    take_rows,
)
from ..._types import Indices, Mask, Params
from .._offsets import OFFSETS, offset_key, with_offset
from .._problem import Problem, offsets_of, query_numbers, query_sizes
from .._protocol import FoldResult, OutputRequest, Request
from .._row_scores import row_metric
from ._shortcuts import direct_metric, fit_tree, ignores_labels, is_plain_tree, is_stock


class _PreparedSubset(NamedTuple):
    """What the folds of one subset share."""

    key: bytes
    cut: Cut
    #: As the model gets it.
    X: Any
    #: ``X`` is finite float32 in column order, for `fit_tree`.
    for_tree: bool = False


class FoldScorer:
    """Fits and scores the real estimator. Picklable, so that workers can hold one.

    It keeps the columns of the latest subset, so ask for a subset's folds one after another.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._cutter = Cutter(problem.estimator, problem.X, problem.y, problem.fit_params)
        self._lists_columns = self._cutter.names_columns
        self._is_stock = is_stock(problem.estimator)
        self._metric = direct_metric(problem)
        self._row_metric = (
            None if problem.y is None else row_metric(problem.estimator, problem.scoring)
        )
        # A scorer that is routed the offset adds it by itself.
        routed = {*OFFSETS, offset_key(problem.estimator, problem.fit_params)}
        self._offset = None if routed & problem.score_params.keys() else offsets_of(problem)
        self._latest: _PreparedSubset | None = None
        self._validated = False
        #: Where `run_task` keeps the preprocessing that subsets share.
        self.shared_steps: Any = None
        self._takes_arrays = not self._lists_columns and ignores_labels(problem)
        self._y = np.asarray(problem.y) if self._takes_arrays else problem.y
        self._numbers = None
        if self._takes_arrays and is_plain_tree(problem):
            self._numbers = plain_numbers(problem.X)
            tree = problem.estimator
            # Weighted accuracy may be pooled, and then the predictions must be the labels.
            coded = self._metric is not None and not problem.score_params
            if coded and is_classifier(tree) and tree.class_weight is None:
                self._y = np.unique(self._y, return_inverse=True)[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problem,)

    def __call__(self, mask: Mask, fold: int) -> float:
        """Return the score, or raise what the estimator or the scorer raises."""
        subset, model = self._fitted(mask, fold)
        test = self.problem.folds[fold][1]
        return self._score(subset, self._for_rows(model, test), test, self._rows(subset, test))

    def examine(self, request: Request) -> FoldResult:
        """Return the score and each test row's share of it, and whatever else is requested."""
        subset, fitted = self._fitted(request.mask, request.fold)
        test = self.problem.folds[request.fold][1]
        model = self._for_rows(fitted, test)
        data, score = self._rows(subset, test), 0.0
        shares = outputs = None
        if isinstance(request, OutputRequest):
            outputs = _outputs(model, data[0])
        elif self._row_metric:
            params = cut_params(self.problem.score_params, test, subset.X.shape[0])
            with _predicting_once(model, self._row_metric.methods):
                score = self._score(subset, model, test, data)
                X, y, weights = *data, params.get("sample_weight")
                shares = self._row_metric.of_model(model, X, y, weights, score)
        else:
            score = self._score(subset, model, test, data)
        return FoldResult(score, 0.0, row_scores=shares, outputs=outputs)

    def _for_rows(self, model: Any, rows: Indices) -> Any:
        return model if self._offset is None else with_offset(model, self._offset[rows])

    def _fitted(self, mask: Mask, fold: int) -> tuple[_PreparedSubset, Any]:
        subset = self._latest
        if subset is None or subset.key != mask.tobytes():
            self._latest = subset = None  # Never hold two subsets' columns.
            self._latest = subset = self._subset(mask)
        # Parameters that have passed scikit-learn's checks once would pass them every time.
        with config_context(skip_parameter_validation=self._validated or None):
            model = self._fit(subset, self.problem.folds[fold][0])
        self._validated = self._is_stock and not self._lists_columns
        return subset, model

    def prepare(self, mask: Mask) -> tuple[Cut, Any]:
        """Return an unfitted estimator that suits the columns in ``mask``, and its input."""
        problem = self.problem
        X = take_columns(problem.X, np.flatnonzero(mask))
        if not self._lists_columns:
            return Cut(self._fresh(problem.estimator), problem.fit_params), X
        cut = self._cutter.cut(mask)
        return cut, cut.padded(X)

    def _fresh(self, estimator: Any) -> Any:
        # A copy of an unfitted estimator is a clone that does not inspect every constructor.
        return deepcopy(estimator) if self._is_stock else clone(estimator)

    def _subset(self, mask: Mask) -> _PreparedSubset:
        problem, key = self.problem, mask.tobytes()
        if self._numbers is not None and mask.any() and is_tame(X := self._numbers.T[mask].T):
            X = np.asfortranarray(X, dtype=np.float32)
            return _PreparedSubset(
                key, Cut(problem.estimator, problem.fit_params), X, for_tree=True
            )
        cut, X = self.prepare(mask)
        if self._takes_arrays and mask.any() and (numbers := plain_numbers(X)) is not None:
            X = numbers
        return _PreparedSubset(key, cut, X)

    def _fit(self, subset: _PreparedSubset, rows: Indices) -> Any:
        params = cut_params(subset.cut.params, rows, subset.X.shape[0])
        if subset.for_tree:
            # A tree reads one column at a time, so keep each of them together in memory.
            return fit_tree(
                subset.cut.estimator, subset.X.T.take(rows, 1).T, self._y[rows], **params
            )
        model = self._fresh(subset.cut.estimator)
        model.fit(*self._rows(subset, rows), **params)
        return model

    def _score(self, subset: _PreparedSubset, model: Any, rows: Indices, data: list[Any]) -> float:
        params = cut_params(self.problem.score_params, rows, subset.X.shape[0])
        if self._metric is not None:
            X, y = data
            predicted = model.predict(X, check_input=False) if subset.for_tree else model.predict(X)
            score = self._metric(np.asarray(y), np.asarray(predicted), params.get("sample_weight"))
            if math.isfinite(score):
                return score
        if subset.cut.padding and callable(self.problem.scoring):
            # It may look at the columns, to charge for them, so it must see the selected ones.
            model = subset.cut.unpadded(model)
            data[0] = take_columns(data[0], np.flatnonzero(subset.cut.padding.selected))
        with config_context(skip_parameter_validation=self._validated or None):
            return _number(self.problem.scorer(model, *data, **params))

    def _rows(self, subset: _PreparedSubset, rows: Indices) -> list[Any]:
        X = take_rows(subset.X, rows)
        if isinstance(X, np.ndarray) and is_frame(self.problem.X) and not subset.for_tree:
            # A frame reaches the estimator in column order, which decides how its sums round.
            X = np.asfortranarray(X)
        return [X] if self._y is None else [X, take_rows(self._y, rows)]


@contextmanager
def _predicting_once(model: Any, methods: tuple[str, ...]) -> Iterator[None]:
    """Let the scorer and the row metric share one prediction, which may cost more than the fit."""
    name = next((name for name in methods if hasattr(model, name)), "")
    own = getattr(model, "__dict__", {})
    if not name or name in own:
        yield
        return
    method, latest = getattr(model, name), list[Any]()

    @wraps(method)
    def remembered(X: Any, *arguments: Any, **options: Any) -> Any:
        if not latest or latest[0] is not X:
            latest[:] = X, method(X, *arguments, **options)
        return latest[1]

    own[name] = remembered
    try:
        yield
    finally:
        del own[name]


def _outputs(model: Any, X: Any) -> dict[str, Any]:
    methods = ("predict", "predict_proba", "decision_function")
    found = {name: getattr(model, name)(X) for name in methods if hasattr(model, name)}
    classes = getattr(model, "classes_", None)
    # For several targets the probabilities and the classes come in lists, one for each target.
    if isinstance(found.get("predict_proba"), list):
        found["predict_proba"] = np.column_stack([part[:, -1] for part in found["predict_proba"]])
        classes = np.arange(len(classes))  # type: ignore[arg-type]
    found = {
        name: v.toarray() if sparse.issparse(v) else np.asarray(v) for name, v in found.items()
    }
    return found if classes is None or isinstance(classes, list) else found | {"classes_": classes}


def _number(score: Any) -> float:
    value = score.item() if getattr(score, "size", None) == 1 else score
    if not isinstance(value, Real):
        raise TypeError(f"scoring must return one number, got {score!r}.")
    return float(value)


def cut_params(params: Params, rows: Indices, n_rows: int) -> dict[str, Any]:
    """Cut the parameters that have one entry per row, or per query, to ``rows``."""
    cut = {name: _cut(value, rows, n_rows) for name, value in params.items()}
    for name, value in params.items():
        if (queries := query_numbers(name, value, n_rows)) is not None:
            cut[name] = query_sizes(queries[rows])
    return cut


def _cut(value: Any, rows: Indices, n_rows: int) -> Any:
    if isinstance(value, list | tuple):
        return [value[row] for row in rows] if len(value) == n_rows else value
    if hasattr(value, "__array__") and not hasattr(value, "shape"):
        value = np.asarray(value)
    if getattr(value, "shape", ())[:1] != (n_rows,):
        return value
    return take_rows(value.tocsr() if sparse.issparse(value) else value, rows)
