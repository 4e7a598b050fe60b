"""What a fitted model says of its input columns: gain or coefficients."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from ..._data import Layout, as_numeric, column_names
from ..._types import Floats, Indices

#: The fitted attributes in which a wrapper keeps the one model that does its work.
_WRAPPED = ("best_estimator_", "estimator_", "regressor_")


def importances(model: Any, X: Any) -> Floats | None:
    """Return a number for each column of ``X``, on which ``model`` was fitted, or None.

    They only order the columns, and held-out rows judge that order, so a guess does no harm.
    """
    try:
        values = _of(model, X)
    except (AttributeError, ValueError, TypeError, KeyError, IndexError):
        return None
    return np.nan_to_num(values, posinf=0).clip(0) if values.shape == (X.shape[1],) else None


def unwrapped(estimator: Any) -> Any:
    """Return the unfitted model whose importances `importances` would read."""
    if isinstance(estimator, Pipeline):
        return unwrapped(estimator[-1])
    inner = estimator.get_params(deep=False)
    inner = inner.get(
        "regressor" if isinstance(estimator, TransformedTargetRegressor) else "estimator"
    )
    own = hasattr(type(estimator), "feature_importances_")
    return unwrapped(inner) if hasattr(inner, "fit") and not own else estimator


def _of(model: Any, X: Any) -> Floats:
    if isinstance(model, Pipeline):
        return _behind_steps([step for _, step in model.steps], X)
    library = type(model).__module__.partition(".")[0]
    if hasattr(model, "booster_") and hasattr(model.booster_, "feature_importance"):
        return model.booster_.feature_importance("gain")  # LightGBM counts splits by default.
    if library == "xgboost" and model.booster != "gblinear":
        booster = model.get_booster()  # Its default is the mean gain of a split.
        gains = booster.get_score(importance_type="total_gain")
        names = booster.feature_names or [f"f{column}" for column in range(X.shape[1])]
        return np.array([gains.get(name, 0.0) for name in names])
    if (values := getattr(model, "feature_importances_", None)) is not None:
        return np.asarray(values, dtype=float)
    if (coef := getattr(model, "coef_", None)) is not None:
        coef = np.atleast_2d(coef.toarray() if sparse.issparse(coef) else coef)
        return (coef**2).sum(axis=0) * _variances(as_numeric(X))
    inner = [getattr(model, name) for name in _WRAPPED if hasattr(model, name)]
    return _of(inner[0], X)


def _variances(X: Any) -> Floats:
    if not sparse.issparse(X):
        return X.var(axis=0)
    return np.asarray(X.power(2).mean(axis=0)).ravel() - np.asarray(X.mean(axis=0)).ravel() ** 2


def _behind_steps(steps: list[Any], X: Any) -> Floats:
    """Sum the importances of a Pipeline's last step back to the columns that they came from."""
    step, *later = steps
    if not later:
        return _of(step, X)
    if not hasattr(step, "transform"):  # "passthrough", or a resampler.
        return _behind_steps(later, X)
    values = _behind_steps(later, step.transform(X))
    names = column_names(X) or [f"x{column}" for column in range(X.shape[1])]
    if not isinstance(step, ColumnTransformer):
        return _summed(step, names, values)
    # Part by part, so that one part's outputs are never taken for another's.
    layout, total = Layout.of(X), np.zeros(len(names))
    rest = np.ones(len(names), dtype=bool)
    for name, part, columns in step.transformers_:
        positions = (
            np.flatnonzero(rest).tolist() if name == "remainder" else layout.find(name, columns)
        )
        rest[positions] = False
        if positions and (own := values[step.output_indices_[name]]).size:
            total[positions] += _summed(part, [names[i] for i in positions], own)
    return total


def _summed(step: Any, inputs: list[str], values: Floats) -> Floats:
    """Add up the values of a step's outputs by input."""
    if len(inputs) == 1:
        return values.sum(keepdims=True)
    try:
        outputs = step.get_feature_names_out(inputs)
    except AttributeError:  # Such as a plain function, which most often keeps its columns.
        return values
    return np.bincount(_sources(inputs, outputs), values, len(inputs) + 1)[:-1].astype(float)


def _sources(inputs: list[str], outputs: Any) -> Indices:
    """Return, for each output, the first input name within its own; else one past the last."""
    position = {name: number for number, name in enumerate(inputs)}

    def source(name: str) -> int:
        edges = [i for i, letter in enumerate(name) if not letter.isalnum()]
        starts, ends = [0, *(i + 1 for i in edges)], [len(name), *reversed(edges)]
        found = (position[name[i:j]] for i in starts for j in ends if name[i:j] in position)
        return next(found, len(inputs))

    sources = np.array([source(str(name)) for name in outputs], dtype=np.intp)
    if (sources == len(inputs)).all():
        raise ValueError("The step's outputs, like a PCA's, cannot be traced to its inputs.")
    return sources
