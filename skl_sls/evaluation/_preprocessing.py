"""Pipeline steps that treat each column by itself, and so can be fitted once for all subsets."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.metadata_routing import process_routing

from .._types import Floats, Indices, Mask
from ._family import Unsupported

_SCALERS = (StandardScaler, MinMaxScaler, RobustScaler, MaxAbsScaler)


class Step(NamedTuple):
    """An estimator, with the weights that its ``fit`` gets for all rows."""

    estimator: Any
    sample_weight: Floats | None


def unpack(estimator: Any, params: Mapping[str, Any], n_rows: int) -> list[Step]:
    """Flatten nested Pipelines into their steps, each with its share of the fit parameters."""
    if type(estimator) is not Pipeline:
        return [Step(estimator, only_weights(params, n_rows))]
    steps = [(name, step) for name, step in estimator.steps if step not in (None, "passthrough")]
    shares = _share(estimator, [name for name, _ in steps], params)
    return [inner for name, step in steps for inner in unpack(step, shares[name], n_rows)]


def _share(pipeline: Pipeline, names: list[str], params: Mapping[str, Any]) -> dict[str, Any]:
    if params and get_config()["enable_metadata_routing"]:
        routed = process_routing(pipeline, "fit", **params)
        return {
            name: {**routed[name].get("fit", {}), **routed[name].get("fit_transform", {})}
            for name in names
        }
    shares: dict[str, Any] = {name: {} for name in names}
    for key, value in params.items():
        name, _, parameter = key.partition("__")
        if name not in shares:
            raise Unsupported(f"the fit parameter {key!r} names no step of the Pipeline")
        shares[name][parameter] = value
    return shares


def only_weights(params: Mapping[str, Any], n_rows: int) -> Floats | None:
    """Return the sample weights, which must be all that ``params`` holds."""
    for name in params:
        if name != "sample_weight":
            raise Unsupported(f"the parameter {name!r} is not supported")
    if params.get("sample_weight") is None:
        return None
    weights = np.asarray(params["sample_weight"], dtype=np.float64)
    if weights.shape != (n_rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise Unsupported("sample_weight is not one finite, non-negative number for each row")
    return weights


def check_columnwise(step: Any) -> None:
    """Raise `Unsupported` unless each of the step's columns depends on that input column alone."""
    if type(step) in _SCALERS:
        return
    # Imported late: it brings in the neighbours package, which most runs never need.
    from sklearn.impute import SimpleImputer

    if type(step) is not SimpleImputer:
        raise Unsupported(f"the Pipeline step {type(step).__name__} is not supported")
    if step.add_indicator or callable(step.strategy):
        raise Unsupported("SimpleImputer has add_indicator=True or a function as its strategy")


def preprocess(
    steps: list[Step], X_train: Any, X_test: Any, train: Indices
) -> tuple[Any, Any, Mask]:
    """Fit the steps on the training rows, and transform both parts.

    Also returns the columns that an imputer would drop as empty. They are filled in instead.
    """
    dropped = np.zeros(X_train.shape[1], dtype=bool)
    for estimator, weights in steps:
        step = clone(estimator)
        params = {} if weights is None else {"sample_weight": weights[train]}
        step.fit(X_train, **params)
        if type(step) not in _SCALERS and np.isnan(step.statistics_.astype(float)).any():
            dropped |= np.isnan(step.statistics_.astype(float))
            step.set_params(keep_empty_features=True).fit(X_train)
        X_train, X_test = _unframed(step.transform(X_train)), _unframed(step.transform(X_test))
    return X_train, X_test, dropped


def _unframed(X: Any) -> Any:
    """Undo ``set_output``."""
    return X if sparse.issparse(X) else np.asarray(X)
