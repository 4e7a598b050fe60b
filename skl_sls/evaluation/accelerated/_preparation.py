"""Checks that a family can stand in for the estimator, and builds its model of each fold."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.utils import assert_all_finite

from ..._data import is_frame, take_columns
from ..._process import no_warnings
from ..._types import Indices, Mask
from .._family import Family, FoldData, Unsupported
from .._problem import Problem
from ..columnwise import (
    Conditions,
    Preprocessed,
    check_columnwise,
    column_types,
    fit_target,
    numpy_type,
    preprocess,
    restore_target,
    unpack,
)
from ._fold_model import FoldModel
from ._scoring import Scoring, cut_weights
from ._threads import Threads
from .numerics import Rows

#: About what building the folds costs for each value in ``X``, outside the GIL.
_SECONDS_PER_VALUE = 1e-8
#: The folds may hold this many copies of ``X`` between them, or what fits in ``working_memory``.
_MAX_COPIES = 25
#: A matrix with fewer stored values is worth making dense only up to so many columns.
_VERY_SPARSE, _MOST_DENSE_COLUMNS = 0.1, 1000


class Preparation:
    """What all folds share. Raises `Unsupported`, or the error that the real estimator would."""

    def __init__(self, problem: Problem, family: type[Family], columns: Mask | None) -> None:
        self._problem = problem
        self._family = family
        n_rows, n_columns = problem.X.shape
        #: The columns of ``X`` that are prepared.
        self.columns = np.ones(n_columns, dtype=bool) if columns is None else columns
        self._size = problem.X.nnz if sparse.issparse(problem.X) else n_rows * self.columns.sum()
        *self._steps, (self._model, self._weights) = unpack(
            problem.estimator, problem.fit_params, n_rows
        )
        for step in self._steps:
            check_columnwise(step.estimator)
        for_target = [type(step.estimator) is TransformedTargetRegressor for step in self._steps]
        if any(for_target) and is_classifier(self._model):
            raise Unsupported("a TransformedTargetRegressor holds a classifier")
        self._is_bare = all(for_target)
        if self._is_bare:
            self._tests, self._shared = [test for _, test in problem.folds], dict[Any, Any]()
            assert_all_finite(self._table[0], input_name="X")
        changed = _changed_settings(self._model)
        _check_settings(self._model, changed, family)
        if sparse.issparse(problem.X) and not family.accepts_sparse:
            raise Unsupported(f"sparse X is not supported for {type(self._model).__name__}")
        self._classes, self._y = _targets(self._model, problem.y, family)
        if self._classes is not None and len(self._classes) > family.most_classes:
            raise Unsupported(f"with over {family.most_classes} classes, refitting is as quick")
        self._scoring = Scoring(problem, self._model, self._classes)
        self._memory = int(get_config()["working_memory"] * 2**20) // len(problem.folds)
        copies = sum(len(train) for train, _ in problem.folds) / n_rows
        too_large = 8 * self._size * copies > self._memory * len(problem.folds)
        if family.keeps_rows and copies > _MAX_COPIES and too_large:
            raise Unsupported(f"{len(problem.folds)} folds do not fit in working_memory")
        if changed or self._weights is not None:
            self._try_model()

    @cached_property
    def _further(self) -> dict[str, Scoring]:
        """The further metrics that the predictions for the first one serve."""
        served = {}
        for name, problem in self._problem.further.items():
            if problem.pooled:  # On one fold it would warn that it is undefined.
                continue
            with suppress(Unsupported, ValueError, TypeError, AttributeError):
                if self._scoring.serves(scoring := Scoring(problem, self._model, self._classes)):
                    served[name] = scoring
        return served

    def _try_model(self) -> None:
        """Fit a few made-up rows, so that the estimator itself judges its parameters."""
        y = np.tile(np.arange(3.0) if self._classes is None else self._classes, 3)
        X = np.random.default_rng(0).random((len(y), 2))
        params = {} if self._weights is None else {"sample_weight": np.ones(len(y))}
        with no_warnings():
            clone(self._model).fit(
                sparse.csr_matrix(X) if sparse.issparse(self._problem.X) else X, y, **params
            )

    def threads_that_fit(self, threads: Threads) -> int:
        """Return how many folds to build at once: each holds a copy of ``X`` while it is built."""
        size = int(self._size)
        room = self._memory * len(self._problem.folds) // (16 * size + 1)
        return max(1, min(room, threads.worthwhile(size * _SECONDS_PER_VALUE)))

    @cached_property
    def _table(self) -> tuple[Any, Conditions]:
        """The prepared columns as numbers, for a model that gets them as they are."""
        X, sources = self._problem.X, np.flatnonzero(self.columns)
        conditions = Conditions(len(self.columns))
        conditions.require(np.flatnonzero(~self.columns), sources[:0])
        if not self.columns.all():
            X = take_columns(X, sources)
        if is_frame(X):
            conditions.keep_type(column_types(X), sources)
        return _numbers(X), conditions

    def _as_given(self, train: Indices, test: Indices) -> Preprocessed:
        X, conditions = self._table
        if self._family.reads_rows:
            X_train: Any = Rows(X, train, self._tests, self._shared)
        else:
            X_train = _floating(X[train])
        y, target_steps = fit_target(self._problem, train) if self._steps else (None, [])
        sources = np.flatnonzero(self.columns)
        return Preprocessed(X_train, _floating(X[test]), sources, conditions, y, target_steps)

    def _preprocessed(self, train: Indices, test: Indices) -> tuple[Preprocessed, bool]:
        """Return the last step's input as numbers, and whether its own is in Fortran order."""
        found = preprocess(self._problem, len(self._steps), self.columns, train, test)
        if is_frame(found.train):
            found.conditions.keep_type(column_types(found.train), found.sources)
        # Numbers that a ColumnTransformer passes on beside booleans arrive as objects.
        X_train, X_test = (
            X.astype(float) if getattr(X, "dtype", None) == np.dtype(object) else _numbers(X)
            for X in (found.train, found.test)
        )
        if sparse.issparse(X_train) and not self._family.accepts_sparse:
            size = X_train.shape[0] * X_train.shape[1]
            is_large = X_train.shape[1] > _MOST_DENSE_COLUMNS or 8 * size > self._memory
            if is_large and X_train.nnz < _VERY_SPARSE * size:
                raise Unsupported("the preprocessed columns are too many to be made dense")
            X_train, X_test = X_train.toarray(), X_test.toarray()
        column_major = not sparse.issparse(X_train) and not X_train.flags.c_contiguous
        X_train, X_test = _floating(X_train), _floating(X_test)
        for part in (X_train, X_test):
            assert_all_finite(part, input_name="X")
        return replace(found, train=X_train, test=X_test), column_major

    def build(self, fold: int) -> FoldModel:
        """Return the fold's model."""
        train, test = self._problem.folds[fold]
        if self._is_bare:
            found, column_major = self._as_given(train, test), is_frame(self._problem.X)
        else:
            found, column_major = self._preprocessed(train, test)
        y_train, y_test, classes = self._y[train], self._y[test], self._classes
        if found.target_steps:
            y_train = _targets(self._model, found.y, self._family)[1]
        if classes is not None:
            seen = np.bincount(y_train, minlength=len(classes)) > 0
            if seen.sum() < 2:
                raise Unsupported("a fold trains on one class")
            # Classes that the fold never saw come last, where no prediction can match them.
            position = np.argsort(np.argsort(~seen, kind="stable"))
            y_train, y_test, classes = position[y_train], position[y_test], classes[seen]
        data = FoldData(
            found.train,
            found.test,
            y_train,
            classes,
            cut_weights(self._weights, train),
            self._scoring.response,
            self._memory,
            column_major,
            self._scoring.ranked,
        )
        further = {}
        with suppress(Unsupported):
            further = {k: one.metric(y_test, classes, test) for k, one in self._further.items()}
        return FoldModel(
            self._family(self._model, data),
            self._scoring.metric(y_test, classes, test),
            further,
            found.sources,
            found.conditions,
            partial(restore_target, found.target_steps),
        )


def _floating(X: Any) -> Any:
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    return X.astype(dtype, copy=False) if sparse.issparse(X) else np.ascontiguousarray(X, dtype)


def _numbers(X: Any) -> Any:
    """Return a table as an array or a CSR matrix, if possible without a copy."""
    if not is_frame(X):
        _check_dtype(X.dtype)
        return X.tocsr() if sparse.issparse(X) else np.asarray(X)
    dtypes = set(column_types(X))
    for dtype in dtypes:
        _check_dtype(numpy_type(dtype) if hasattr(dtype, "numpy_dtype") else dtype)
    common = np.result_type(*map(numpy_type, dtypes))
    if all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return X.to_numpy(common) if isinstance(X, pd.DataFrame) else np.asarray(X, common)
    return X.to_numpy(common, na_value=np.nan)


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
