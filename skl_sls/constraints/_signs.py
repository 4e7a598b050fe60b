"""The direction in which each column moves a linear model's prediction."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from .._data import Cutter, is_frame, take_columns, take_rows
from .._process import no_warnings
from .._types import Floats, Indices, Mask
from ..evaluation import Problem, cut_params, model_input
from ._correlations import Columns, Correlations

#: Gives, for some columns, a number with the sign of each one's effect.
Effects = Callable[[Indices], Floats]

#: A trial on so many rows shows whether a model has coefficients.
_TRIAL_ROWS = 200


def fitted_to(problem: Problem, cutter: Cutter, mask: Mask) -> Any:
    """Return the model for some columns, fitted to all rows. It takes just those columns."""
    cut, X = cutter.cut(mask), take_columns(problem.X, np.flatnonzero(mask))
    with no_warnings():
        cut.estimator.fit(cut.padded(X), problem.y, **cut.params)
    return cut.unpadded(cut.estimator)


def linear_part(model: Any) -> Any:
    """Return what holds a fitted model's ``coef_``, behind its Pipeline and wrappers; or None."""
    if isinstance(model, Pipeline):
        return linear_part(model[-1])
    for name in ("best_estimator_", "regressor_", "estimator_"):
        if hasattr(getattr(model, name, None), "fit"):
            return linear_part(getattr(model, name))
    return model if hasattr(model, "coef_") else None


def check_has_signs(problem: Problem, mask: Mask) -> None:
    """Raise unless the model has one coefficient for each of its inputs."""
    y, n_rows = problem.y, problem.X.shape[0]
    if y is None or sparse.issparse(y) or np.size(y) != n_rows:
        raise ValueError("CoefficientSigns needs a target y of one column.")
    labels = np.unique(np.ravel(y), return_index=True)[1]
    if is_classifier(problem.estimator) and len(labels) > 2:
        raise ValueError(
            f"CoefficientSigns needs two classes, and y has {len(labels)}: with more, a column has "
            "a coefficient for each class and no single sign."
        )
    rows = np.union1d(labels[:2], np.arange(n_rows)[:: -(-n_rows // _TRIAL_ROWS)])
    trial = _on_rows(problem, rows)
    try:
        model = fitted_to(trial, _cutter(trial), mask)
    except Exception:
        return  # It may need more rows. `_effects` checks again.
    _check_linear(model)


def exact_effects(problem: Problem) -> Effects:
    """Return the effects in the user's model, fitted to all rows."""
    cutter, columns = cache(lambda: _cutter(problem)), Columns(problem.X)
    return lambda chosen: _effects(problem, cutter(), columns, chosen)


def quick_effects(
    problem: Problem, table: Columns, allowed: Mask, rows: Indices, weights: Floats
) -> Effects:
    """Return the effects on some rows, by least squares on what the model's last step sees."""
    found = model_input(problem, rows, allowed)
    if found is None:
        return exact_effects(_on_rows(problem, rows))
    inputs, sources = Columns(found[0], table.values(-1)[rows]), found[1]
    correlations = Correlations(inputs, None, "filled", weights)

    @cache
    def rise(number: int) -> float:
        """Return how an input changes as its column goes from its lowest value to its highest."""
        values = table.values(sources[number])
        if values is None or np.isnan(values := values[rows]).all():
            return 0.0
        own = inputs.values(number)
        return float(own[np.nanargmax(values)] - own[np.nanargmin(values)]) / (own.std() or 1)

    def effects(chosen: Indices) -> Floats:
        used = np.flatnonzero(np.isin(sources, chosen))
        matrix = correlations(np.append(used, -1))
        slopes = np.linalg.solve(matrix[:-1, :-1] + 1e-6 * np.eye(len(used)), matrix[-1, :-1])
        changes = slopes * np.array([rise(number) for number in used.tolist()])
        return np.bincount(chosen.searchsorted(sources[used]), changes, len(chosen)).astype(float)

    return effects


def _on_rows(problem: Problem, rows: Indices) -> Problem:
    X, y = take_rows(problem.X, rows), take_rows(problem.y, rows)
    params = cut_params(problem.fit_params, rows, problem.X.shape[0])
    return replace(problem, X=X, y=y, fit_params=params)


def _cutter(problem: Problem) -> Cutter:
    return Cutter(problem.estimator, problem.X, problem.y, problem.fit_params)


def _effects(problem: Problem, cutter: Cutter, columns: Columns, chosen: Indices) -> Floats:
    """Return how the prediction changes as each column goes from its lowest to its highest value.

    It is zero for a column that is no number, and for all if the model cannot be fitted.
    """
    try:
        model = fitted_to(problem, cutter, np.isin(range(problem.X.shape[1]), chosen))
    except Exception:
        return np.zeros(len(chosen))  # Its score fails too, and tells the user why.
    _check_linear(model)
    # Two rows for each column, which are like the table's first row in all other columns.
    rows = np.zeros((len(chosen), 2, len(chosen)), dtype=np.intp)
    for place, column in enumerate(chosen.tolist()):
        values = columns.values(column)
        if values is not None and not np.isnan(values).all():
            rows[place, :, place] = np.nanargmin(values), np.nanargmax(values)
    methods = ("decision_function", "predict_proba", "predict")
    method = next(getattr(model, name) for name in methods if hasattr(model, name))
    with no_warnings():
        output = method(_cells(problem.X, rows.reshape(-1, len(chosen)), chosen))
    output = np.asarray(output, dtype=float).reshape(len(chosen), 2, -1)[..., -1]
    changes = output[:, 1] - output[:, 0]
    # Rounding may give two like rows different predictions.
    return np.where(np.abs(changes) > 1e-13 * np.abs(output).max(axis=1), changes, 0)


def _check_linear(model: Any) -> None:
    if linear_part(model) is None:
        last = model[-1] if isinstance(model, Pipeline) else model
        raise TypeError(
            f"CoefficientSigns needs a model with coefficients, and {type(last).__name__} has no "
            "coef_. A booster has monotone constraints of its own."
        )


def _cells(X: Any, rows: Indices, columns: Indices) -> Any:
    """Return a table like ``X`` in which each of ``columns`` has its own ``rows``."""
    needed, places = np.unique(rows, return_inverse=True)
    table, places = take_columns(take_rows(X, needed), columns), places.reshape(rows.shape)
    if not is_frame(X):
        dense = table.toarray() if sparse.issparse(table) else table
        cells = np.take_along_axis(dense, places, axis=0)
        return type(table)(cells) if sparse.issparse(table) else cells
    frame = nw.from_native(table, eager_only=True)
    mixed = (series[own] for series, own in zip(frame.iter_columns(), places.T, strict=True))
    return frame[places[:, 0]].with_columns(*mixed).to_native()
