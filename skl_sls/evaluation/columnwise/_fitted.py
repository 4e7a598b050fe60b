"""Fits the column-wise steps of an estimator on some rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor

from ..._data import Cutter, as_numeric, clone, take_columns, take_rows
from ..._process import no_warnings
from ..._types import Floats, Indices, Mask
from .._family import Unsupported
from .._problem import Problem
from ._conditions import Conditions
from ._demands import Demands
from ._steps import check_columnwise, is_elementwise, step_params, unpack
from ._watched import watched
from ._witnesses import are_same, witnesses


@dataclass(frozen=True)
class Preprocessed:
    """What some steps make of the training and test rows. A subset picks its blocks of columns."""

    train: Any
    test: Any
    #: For each of their columns, the column of ``X`` that it comes from.
    sources: Indices
    conditions: Conditions
    #: The training rows' target, as the next step sees it.
    y: Any
    #: The fitted transformers that changed it, outermost first.
    target_steps: list[Any]


def preprocess(
    problem: Problem, n_steps: int, columns: Mask, train: Indices, test: Indices | None = None
) -> Preprocessed:
    """Fit the first ``n_steps`` of the `unpack`-ed estimator, which must be column-wise.

    With ``test`` rows, it raises `Unsupported` if a subset's own steps give other values.
    """
    cutter = Cutter(problem.estimator, problem.X, problem.y)
    if cutter.stays.any():
        raise Unsupported("a setting keeps unselected columns in their places")
    rows = [train] if test is None else [train, test]
    fit = partial(_fit_steps, problem, cutter, n_steps, rows)
    demands = Demands(len(columns))
    (X, *others), y, target_steps = fit(columns, demands)
    conditions = demands.conditions
    conditions.always_sparse = sparse.issparse(X) and conditions.last is None
    conditions.require(np.flatnonzero(~columns), np.arange(0))
    for mask in witnesses(demands.inputs, demands.beyond) if others else ():
        blocks = np.flatnonzero(mask[demands.sources])
        (passes,), _ = conditions.judge(mask[None] @ conditions.terms)
        shared = (take_columns(part, blocks) for part in (X, *others))
        if passes and blocks.size and not all(map(are_same, shared, fit(mask)[0], strict=False)):
            raise Unsupported("the preprocessing gives a column other values in a subset")
    return Preprocessed(
        X, others[0] if others else None, demands.sources, conditions, y, target_steps
    )


def _fit_steps(
    problem: Problem,
    cutter: Cutter,
    n_steps: int,
    rows: list[Indices],
    columns: Mask,
    demands: Demands | None = None,
) -> tuple[list[Any], Any, list[Any]]:
    """Fit on the first set of rows. Return each set's output, the target and its transformers."""
    sources, train = np.flatnonzero(columns), rows[0]
    table = problem.X if columns.all() else take_columns(problem.X, sources)
    X, *others = [take_rows(table, one) for one in rows]
    del table
    y = None if problem.y is None else take_rows(problem.y, train)
    if demands:
        demands.begin(sources, X, *others)
    estimator, target_steps = cutter.cut(columns).estimator, []
    for unfitted, weights in unpack(estimator, step_params(problem), problem.X.shape[0])[:n_steps]:
        if type(unfitted) is TransformedTargetRegressor:
            y, step = _transform_target(unfitted, y)
            target_steps.append(step)
            continue
        step = watched(unfitted) if demands else unfitted
        params = {} if weights is None else {"sample_weight": weights[train]}
        X = step.fit_transform(X, y, **params)
        if demands:
            demands.advance(step)
        others = [step.transform(part) for part in others]
    return [X, *others], y, target_steps


def model_input(problem: Problem, rows: Indices, columns: Any) -> tuple[Any, Indices] | None:
    """Return the numbers that the final step sees for these rows and columns, and their sources.

    ``columns`` is a mask or positions. The preprocessing is fitted on ``rows`` alone. The result
    is a finite float array or a sparse matrix, and for each of its columns a position in ``X``.
    It is None if the preprocessing is not column-wise, or fails.
    """
    mask = np.zeros(problem.X.shape[1], dtype=bool)
    mask[columns] = True
    try:
        steps = unpack(problem.estimator, {}, 0)[:-1]
        for step in steps:
            check_columnwise(step.estimator)
        with no_warnings():  # The evaluations show them.
            found = preprocess(problem, len(steps), mask, rows)
    except Unsupported, ValueError, TypeError:
        return None
    return as_numeric(found.train), found.sources


def model_target(problem: Problem, rows: Indices) -> Any:
    """Return the target of these rows as the final step sees it, when fitted on them."""
    y = fit_target(problem, rows)[0]
    return y if sparse.issparse(y) else np.asarray(y)


def fit_target(problem: Problem, rows: Indices) -> tuple[Any, list[Any]]:
    """Return the final step's target, and the fitted transformers that changed it."""
    y, target_steps = take_rows(problem.y, rows), []
    for wrapper, _ in unpack(problem.estimator, {}, 0):
        if type(wrapper) is TransformedTargetRegressor:
            y, step = _transform_target(wrapper, y)
            target_steps.append(step)
    return y, target_steps


def restore_target(target_steps: list[Any], predictions: Floats) -> Floats:
    """Take predictions, with one subset's in each row, back to the target's own scale."""
    for step in reversed(target_steps):
        predictions = _inverse(step, predictions)
    return predictions


def _transform_target(wrapper: TransformedTargetRegressor, y: Any) -> tuple[Any, Any]:
    """Return the target that the wrapper's regressor gets, and the fitted transformer."""
    y = np.asarray(y)
    fitted = clone(wrapper).set_params(regressor=DummyRegressor()).fit(np.zeros((len(y), 1)), y)
    changed = np.asarray(fitted.transformer_.transform(y.reshape(len(y), -1)))
    return changed.reshape(y.shape), fitted.transformer_


def _inverse(step: Any, predictions: Floats) -> Floats:
    function: Callable[[Any], Any] | None = getattr(step, "inverse_func", None)
    with np.errstate(all="ignore"):
        if function is not None and is_elementwise(function) and not step.inv_kw_args:
            return function(predictions)
        restored = np.full(predictions.shape, np.nan)
        for subset, values in enumerate(predictions):
            # NaN sends a subset to the real estimator, which reports the error.
            with suppress(ValueError):
                table = step.inverse_transform(values.reshape(len(values), -1))
                restored[subset] = np.asarray(table).reshape(values.shape)
    return restored
