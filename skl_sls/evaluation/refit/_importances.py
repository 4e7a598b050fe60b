"""What a fitted model says of its input columns: gain or coefficients."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from ..._data import as_numeric, column_names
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
    output = step.transform(X)
    values = _behind_steps(later, output)
    names = column_names(X) or [f"x{column}" for column in range(X.shape[1])]
    if not hasattr(step, "get_feature_names_out"):
        return values
    sources = _sources(names, step.get_feature_names_out())
    return np.bincount(sources, values, len(names) + 1)[:-1].astype(float)


def _sources(inputs: list[str], outputs: Any) -> Indices:
    """Return, for each output, the longest input name within its own; else one past the last."""
    position = {name: number for number, name in enumerate(inputs)}

    def source(name: str) -> int:
        edges = [i for i, letter in enumerate(name) if not letter.isalnum()]
        starts, ends = [0, *(i + 1 for i in edges)], [*edges, len(name)]
        found = (part for i in starts for j in ends if (part := name[i:j]) in position)
        return position.get(max(found, key=len, default=None), len(inputs))  # type: ignore[arg-type]

    sources = np.array([source(str(name)) for name in outputs], dtype=np.intp)
    if (sources == len(inputs)).all():
        raise ValueError("The step's outputs, like a PCA's, cannot be traced to its inputs.")
    return sources
