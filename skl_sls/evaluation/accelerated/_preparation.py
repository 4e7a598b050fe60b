"""Checks that a family can stand in for the estimator, and builds its model of each fold."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.utils import assert_all_finite

from ..._data import each_column, is_frame
from ..._types import Floats, Indices, Mask
from .._family import Family, FoldData, Unsupported
from .._preprocessing import check_columnwise, only_weights, preprocess, unpack
from .._problem import Problem
from ..refit import FoldScorer
from ._coverage import Covered
from ._metrics import Truth
from ._scoring import Metric, Scoring
from ._threads import Threads

#: About what building the folds costs for each value in ``X``, outside the GIL.
_SECONDS_PER_VALUE = 1e-8
#: The folds may hold this many copies of ``X`` between them, or what fits in ``working_memory``.
_MAX_COPIES = 25


class Preparation:
    """What all folds share. Raises `Unsupported`, or the error that the real estimator would."""

    def __init__(self, problem: Problem, family: type[Family]) -> None:
        self._problem = problem
        self._family = family
        self._X, self._needed = _numeric(problem.X)
        n_rows = self._X.shape[0]
        *self._steps, (self._model, self._weights) = unpack(
            problem.estimator, problem.fit_params, n_rows
        )
        for step in self._steps:
            check_columnwise(step.estimator)
        if not self._steps:
            assert_all_finite(self._X, input_name="X")
        changed = _changed_settings(self._model)
        _check_settings(self._model, changed, family)
        if sparse.issparse(self._X) and not family.accepts_sparse:
            raise Unsupported(f"sparse X is not supported for {type(self._model).__name__}")
        self._score_weights = only_weights(problem.score_params, n_rows)
        self._classes, self._y = _targets(self._model, problem.y, family)
        self._scoring = Scoring(problem, self._model, self._classes)
        self._memory = int(get_config()["working_memory"] * 2**20) // len(problem.folds)
        copies = sum(len(train) for train, _ in problem.folds) / n_rows
        too_large = 8 * self._X.size * copies > self._memory * len(problem.folds)
        if family.keeps_rows and copies > _MAX_COPIES and too_large:
            raise Unsupported(f"{len(problem.folds)} folds do not fit in working_memory")
        if changed or self._weights is not None:
            self._try_model()

    def _try_model(self) -> None:
        """Fit a few made-up rows, so that the estimator itself judges its parameters."""
        y = np.tile(np.arange(3.0) if self._classes is None else self._classes, 3)
        X = np.random.default_rng(0).random((len(y), 2))
        params = {} if self._weights is None else {"sample_weight": np.ones(len(y))}
        with warnings.catch_warnings(action="ignore"):
            clone(self._model).fit(
                sparse.csr_matrix(X) if sparse.issparse(self._X) else X, y, **params
            )

    def threads_that_fit(self, threads: Threads) -> int:
        """Return how many folds to build at once: each holds a copy of ``X`` while it is built."""
        size = self._X.size
        room = self._memory * len(self._problem.folds) // (16 * size + 1)
        return max(1, min(room, threads.worthwhile(size * _SECONDS_PER_VALUE)))

    def _transformed(self, fold: int, column_major: bool) -> tuple[Any, Any, Mask, bool]:
        """Return the last step's training and test rows, the dropped columns, and the order."""
        train, test = self._problem.folds[fold]
        X_train, X_test = self._rows(train), self._rows(test)
        dropped = np.zeros_like(self._needed)
        if self._steps:
            if column_major:
                X_train, X_test = np.asfortranarray(X_train), np.asfortranarray(X_test)
            X_train, X_test, dropped = preprocess(self._steps, X_train, X_test, train)
            column_major = not sparse.issparse(X_train) and not X_train.flags.c_contiguous
            X_train, X_test = _floating(X_train), _floating(X_test)
            for part in (X_train, X_test):
                assert_all_finite(part, input_name="X")
        return X_train, X_test, dropped, column_major

    def last_step(self, fold: int, alone: bool) -> FoldScorer | None:
        """Return a scorer of the bare last step on this fold's transformed columns, as its fold 0.

        It gives the Pipeline's score, or is None where the transformed columns would depend on the
        subset. NumPy adds up a column that is ``alone`` as it does those of a frame.
        """
        weighted = any(step.sample_weight is not None for step in self._steps)
        too_large = 32 * self._X.size > self._memory
        if not self._steps or weighted or too_large or sparse.issparse(self._X):
            return None
        X_train, X_test, dropped, _ = self._transformed(fold, alone or is_frame(self._problem.X))
        if dropped.any() or not self._needed.all():
            return None
        rows = np.concatenate(self._problem.folds[fold])
        fit_params, score_params = (
            {} if weights is None else {"sample_weight": weights[rows]}
            for weights in (self._weights, self._score_weights)
        )
        train, test = np.split(np.arange(len(rows)), [len(X_train)])
        problem = replace(
            self._problem,
            estimator=self._model,
            X=np.vstack([X_train, X_test]),
            y=np.asarray(self._problem.y)[rows],
            folds=[(train, test)],
            fit_params=fit_params,
            score_params=score_params,
        )
        return FoldScorer(problem)

    def build(self, fold: int) -> tuple[Family, Metric]:
        """Return the fold's model, and the metric that scores its predictions."""
        train, test = self._problem.folds[fold]
        X_train, X_test, dropped, column_major = self._transformed(fold, is_frame(self._problem.X))
        y_train, y_test, classes = self._y[train], self._y[test], self._classes
        if classes is not None:
            seen = np.bincount(y_train, minlength=len(classes)) > 0
            if seen.sum() < 2:
                raise Unsupported("a fold trains on one class")
            # Classes that the fold never saw come last, where no prediction can match them.
            position = np.argsort(np.argsort(~seen, kind="stable"))
            y_train, y_test, classes = position[y_train], position[y_test], classes[seen]
        data = FoldData(
            X_train,
            X_test,
            y_train,
            classes,
            _cut(self._weights, train),
            self._scoring.response,
            self._memory,
            column_major,
            self._scoring.ranked,
        )
        truth = Truth(y_test, _cut(self._score_weights, test), classes, self._scoring.response)
        model = self._family(self._model, data)
        if dropped.any() or not self._needed.all():
            model = Covered(model, self._needed, dropped)
        return model, self._scoring.metric(truth, test)

    def _rows(self, rows: Indices) -> Any:
        return _floating(self._X[rows])


def _cut(weights: Floats | None, rows: Indices) -> Floats | None:
    if weights is None:
        return None
    if not weights[rows].any():
        raise Unsupported("all of a fold's weights are zero")
    return weights[rows]


def _floating(X: Any) -> Any:
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    return X.astype(dtype, copy=False) if sparse.issparse(X) else np.ascontiguousarray(X, dtype)


def _numeric(X: Any) -> tuple[Any, Mask]:
    """Return ``X`` as an array or CSR matrix, and the columns that set its precision.

    In a frame that mixes float32 with other types, a subset with none of those has another one.
    """
    needed = np.ones(X.shape[1], dtype=bool)
    if not is_frame(X):
        _check_dtype(X.dtype)
        return X.tocsr() if sparse.issparse(X) else X, needed
    if isinstance(X, pd.DataFrame):
        # scikit-learn reads nullable numbers as float64.
        nullable = [hasattr(dtype, "numpy_dtype") and dtype.kind in "biuf" for dtype in X.dtypes]
        dtypes = [np.dtype(float) if n else d for n, d in zip(nullable, X.dtypes, strict=True)]
    else:
        nullable, dtypes = [], [column.dtype for column in each_column(X)]
    for dtype in set(dtypes):
        _check_dtype(dtype)
    common = np.result_type(*set(dtypes))
    if common == np.float32:
        needed = np.array([dtype == np.float32 for dtype in dtypes])
    elif np.dtype(np.float32) in dtypes:
        needed = np.array([np.result_type(dtype, np.float32) == common for dtype in dtypes])
    values = X.to_numpy(common, na_value=np.nan) if any(nullable) else np.asarray(X)
    return np.ascontiguousarray(values, common), needed


def _check_dtype(dtype: Any) -> None:
    if not isinstance(dtype, np.dtype) or not (dtype.kind in "biu" or dtype.char in "fd"):
        raise Unsupported(f"X has values of type {dtype}")


def _targets(model: Any, y: Any, family: type[Family]) -> tuple[Any, Any]:
    """Return a classifier's labels and each row's position in them, or None and the targets."""
    y = np.asarray(y)
    several = y.ndim == 2 and family.accepts_several_targets and not is_classifier(model)
    if y.ndim != 1 and not (several and y.shape[1] > 1):
        raise Unsupported("y is not one-dimensional")
    if is_classifier(model):
        classes, positions = np.unique(y, return_inverse=True)
        return classes, positions
    if y.dtype.kind not in "biuf":
        raise Unsupported(f"y has values of type {y.dtype}")
    assert_all_finite(y, input_name="y")
    return None, y.astype(np.float64)


def _changed_settings(model: Any) -> dict[str, Any]:
    defaults = type(model)().get_params(deep=False)
    return {
        name: value
        for name, value in model.get_params(deep=False).items()
        # Every run fixes the seed. A family leaves out the settings that would use it.
        if name != "random_state"
        and not (type(value) is type(defaults[name]) and value == defaults[name])
    }


def _check_settings(model: Any, changed: dict[str, Any], family: type[Family]) -> None:
    for name, value in changed.items():
        allowed = family.supported.get(name, ())
        if allowed is None:
            continue
        if np.ndim(value) or value not in (getattr(type(model)(), name), *allowed):
            raise Unsupported(f"{type(model).__name__}({name}={value!r}) is not supported")
