"""The steps of an estimator, and which of them treat each column by itself."""

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config, preprocessing
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from ..._types import Floats
from .._family import Unsupported
from .._problem import Problem
from .._routing import group_params

#: Exact classes: a subclass may do anything.
_COLUMNWISE = (
    MissingIndicator,
    SimpleImputer,
    preprocessing.Binarizer,
    preprocessing.FunctionTransformer,
    preprocessing.KBinsDiscretizer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.SplineTransformer,
    preprocessing.StandardScaler,
    preprocessing.TargetEncoder,
)


class Step(NamedTuple):
    """An estimator, with the weights that its ``fit`` gets for all rows."""

    estimator: Any
    sample_weight: Floats | None


def unpack(estimator: Any, params: Mapping[str, Any], n_rows: int) -> list[Step]:
    """Flatten an estimator into its steps, each with its share of the fit parameters.

    A `TransformedTargetRegressor` is a step that changes the target, before those of its regressor.
    """
    if type(estimator) is TransformedTargetRegressor:
        if params and get_config()["enable_metadata_routing"]:
            params = process_routing(estimator, "fit", **params).regressor.fit
        return [Step(estimator, None), *unpack(_regressor(estimator), params, n_rows)]
    if type(estimator) is not Pipeline:
        return [Step(estimator, only_weights(params, n_rows))]
    steps = [(name, step) for name, step in estimator.steps if step not in (None, "passthrough")]
    shares = _share(estimator, [name for name, _ in steps], params)
    return [inner for name, step in steps for inner in unpack(step, shares[name], n_rows)]


def last_model(estimator: Any) -> Any:
    """Return the model behind any nest of Pipelines and `TransformedTargetRegressor`."""
    return (unpack(estimator, {}, 0) or [Step(estimator, None)])[-1].estimator


def final_step(problem: Problem) -> Any:
    """Return the `last_model` of the problem's estimator."""
    return last_model(problem.estimator)


def step_params(problem: Problem) -> dict[str, Any]:
    """Return the fit parameters, but for the groups that only the model gets."""
    ignored = group_params(problem.estimator, ())
    return {name: value for name, value in problem.fit_params.items() if name not in ignored}


def count_shared_steps(problem: Problem) -> int:
    """Return how many of the first steps can be fitted once for all subsets, ahead of the rest."""
    count = 0
    with suppress(Unsupported):
        steps = unpack(problem.estimator, step_params(problem), problem.X.shape[0])
        for number, (step, weights) in enumerate(steps[:-1], 1):
            check_columnwise(step)
            if weights is not None:
                break  # The rest would be given a parameter that none of its steps takes.
            if type(step) is not TransformedTargetRegressor:
                count = number
    return count


def without_steps(estimator: Any, n_steps: int, keep_names: bool) -> Any:
    """Return an estimator without the transformers among its first `unpack`-ed steps."""
    if n_steps <= 0:
        return estimator
    rest = copy(estimator)
    if type(estimator) is TransformedTargetRegressor:
        rest.regressor = without_steps(_regressor(estimator), n_steps - 1, keep_names)
        return rest
    rest.steps = []
    for name, step in estimator.steps:
        length = 0 if step in (None, "passthrough") else len(unpack(step, {}, 0))
        if length > max(n_steps, 0):
            rest.steps.append((name, without_steps(step, n_steps, keep_names)))
        n_steps -= length
    return rest if keep_names or len(rest.steps) > 1 else rest.steps[0][1]


def _regressor(wrapper: TransformedTargetRegressor) -> Any:
    return LinearRegression() if wrapper.regressor is None else wrapper.regressor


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
    """Raise `Unsupported` unless each of the step's outputs depends on one input column alone."""
    kind = type(step)
    if step is None or kind in (str, TransformedTargetRegressor):
        return
    if kind is Pipeline:
        for _, inner in step.steps:
            check_columnwise(inner)
    elif kind is ColumnTransformer:
        check_columnwise(step.remainder)
        for name, inner, columns in step.transformers:
            if callable(columns) and type(columns) is not make_column_selector:
                raise Unsupported(f"a function picks the columns of the transformer {name!r}")
            # Whatever gets a single column, as a text vectorizer does, has none to mix it with.
            if not np.isscalar(columns):
                check_columnwise(inner)
    elif kind not in _COLUMNWISE:
        raise Unsupported(f"the Pipeline step {kind.__name__} may mix columns")
    elif kind is preprocessing.FunctionTransformer and not (
        step.func is None or (is_elementwise(step.func) and not step.kw_args)
    ):
        raise Unsupported("a FunctionTransformer's function may mix columns")


def is_elementwise(function: Any) -> bool:
    """Tell whether a function is one such as ``np.log1p``."""
    return isinstance(function, np.ufunc) and function.nin == 1 and function.signature is None
