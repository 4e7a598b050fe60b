"""A linear model's coefficients, each under the name of the input that it multiplies."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import FitFailedWarning
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder

from .._data import Cutter, Layout, Padding, column_names, origins
from .._types import Mask
from ..constraints import fitted_to, linear_part
from ..evaluation import Problem

INTERCEPT = "(intercept)"


class _Term(NamedTuple):
    """An input of some step, and the table's column that it comes from, if that is one."""

    name: str
    column: str | None = None


def linear_model(problem: Problem, support: Mask) -> Any:
    """Return the model fitted to all rows of the selected columns, or None if it is not linear."""
    cutter = Cutter(problem.estimator, problem.X, problem.y, problem.fit_params)
    try:
        model = fitted_to(problem, cutter, support)
    except Exception as error:
        text = f"The fit to all rows failed, so there are no coefficients: {error!r:.300}"
        warnings.warn(text, FitFailedWarning, stacklevel=4)
        return None
    return None if linear_part(model) is None else model


def coefficients(model: Any, names: Any, support: Mask) -> pd.DataFrame | None:
    """Return `Explanation.coefficients`."""
    if model is None:
        return None
    linear = linear_part(model)
    values = np.atleast_2d(
        linear.coef_.toarray() if sparse.issparse(linear.coef_) else linear.coef_
    )
    terms = _inputs(model, linear, [_Term(name, name) for name in names[support]])
    if terms is None or len(terms) != values.shape[1]:
        numbered = (f"input {number + 1}" for number in range(values.shape[1]))
        terms = [_Term(str(name)) for name in getattr(linear, "feature_names_in_", numbered)]
    intercept = np.ravel(getattr(linear, "intercept_", ()))
    if len(intercept) in (1, len(values)):
        values = np.column_stack([values, np.broadcast_to(intercept, len(values))])
        terms = [*terms, _Term(INTERCEPT)]
    index = pd.Index([term.name for term in terms], dtype=object, name="input")
    table = pd.DataFrame(values.T.astype(float), index, _headings(linear, len(values)))
    table.insert(0, "column", pd.Series([term.column for term in terms], index, dtype=object))
    return table


def _headings(linear: Any, n_outputs: int) -> list[str]:
    if n_outputs == 1:
        return ["coefficient"]
    labels = list(getattr(linear, "classes_", ()))
    if hasattr(linear, "decision_function_shape"):  # An SVC has a model for each pair of classes.
        labels = [f"{one} vs {other}" for i, one in enumerate(labels) for other in labels[i + 1 :]]
    if len(labels) != n_outputs:
        labels = list(range(n_outputs))
    return [f"coefficient {label}" for label in labels]


def _inputs(model: Any, linear: Any, terms: list[_Term] | None) -> list[_Term] | None:
    """Follow a model's inputs to its ``linear`` part. None stands for unknown ones."""
    if model is linear:
        return terms
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:
            terms = _outputs(step, terms)
        return _inputs(model[-1], linear, terms)
    if hasattr(model, "get_support"):  # RFE passes on only some of its inputs.
        terms = _outputs(model, terms)
    inner = (one for one in vars(model).values() if hasattr(one, "fit"))
    return next((_inputs(one, linear, terms) for one in inner if linear_part(one) is linear), None)


def _outputs(step: Any, terms: list[_Term] | None) -> list[_Term] | None:
    """Return what a fitted step makes of its inputs."""
    if terms is None or not hasattr(step, "transform"):  # Such as "passthrough", or a resampler.
        return terms
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            terms = _outputs(inner, terms)
        return terms
    if isinstance(step, FunctionTransformer):
        if isinstance(step.func, Padding):
            return _padded(step.func, terms)
        if step.func is None:
            return terms
        if isinstance(step.func, np.ufunc):
            return [_Term(f"{step.func.__name__}({name})", column) for name, column in terms]
    if getattr(step, "n_features_in_", len(terms)) != len(terms):
        return None
    if isinstance(step, ColumnTransformer):
        return _by_branch(step, terms)
    return _by_name(step, terms)


def _padded(padding: Padding, terms: list[_Term]) -> list[_Term]:
    names = column_names(padding.row) or ["a column"] * len(padding.selected)
    given = iter(terms)
    return [
        next(given) if is_selected else _Term(f"{name} (not selected, held constant)")
        for name, is_selected in zip(names, padding.selected, strict=True)
    ]


def _by_branch(step: ColumnTransformer, terms: list[_Term]) -> list[_Term]:
    names = list(getattr(step, "feature_names_in_", [""] * len(terms)))
    layout, result = Layout(range(len(terms)), names), list[_Term]()
    for name, inner, columns in step.transformers_:
        place = step.output_indices_[name]
        if width := place.stop - place.start:
            own = [terms[position] for position in layout.find(name, columns) or ()]
            found = _outputs(inner, own)
            if found is None or len(found) != width:
                found = [_Term(f"{name} {i + 1}", _only_column(own)) for i in range(width)]
            result += found
    return result


def _by_name(step: Any, terms: list[_Term]) -> list[_Term] | None:
    given = list(getattr(step, "feature_names_in_", [term.name for term in terms]))
    try:
        names = [str(name) for name in step.get_feature_names_out(given)]
    except Exception:  # Many steps cannot name their outputs, and each says so in its own way.
        return None
    if type(step) not in (OneHotEncoder, KBinsDiscretizer, SimpleImputer, MissingIndicator):
        same, column = dict(zip(given, terms, strict=True)), _only_column(terms)
        return [same.get(name) or _Term(_renamed(name, same), column) for name in names]
    result = []
    for name, source in zip(names, origins(step, len(terms), len(names)).tolist(), strict=True):
        term, level = terms[source], name.removeprefix(f"{given[source]}_")
        if name == given[source]:
            result.append(term)
        elif isinstance(step, KBinsDiscretizer):
            result.append(term._replace(name=_bin(term.name, step.bin_edges_[source], level)))
        elif isinstance(step, OneHotEncoder) and not _is_missing(step.categories_[source], level):
            level = "a rare value" if level == "infrequent_sklearn" else level
            result.append(term._replace(name=f"{term.name} = {level}"))
        else:
            result.append(term._replace(name=f"{term.name} is missing"))
    return result


def _renamed(name: str, terms: dict[str, _Term]) -> str:
    """Take a ColumnTransformer's prefixes out of a name such as "scale__a^2"."""
    return re.sub(r"[\w-]+__\w+", lambda word: terms.get(word[0], _Term(word[0])).name, name)


def _is_missing(categories: Any, level: str) -> bool:
    # An encoder puts None and NaN last.
    return any(pd.isna(category) and str(category) == level for category in categories[-2:])


def _bin(name: str, edges: Any, level: str) -> str:
    """Name one of a column's bins. The outer ones have no end."""
    number = int(float(level))
    lower = f" from {edges[number]:.6g}" if number else ""
    upper = f" below {edges[number + 1]:.6g}" if number + 2 < len(edges) else ""
    return name + (f"{lower},{upper}" if lower and upper else lower + upper)


def _only_column(terms: list[_Term]) -> str | None:
    columns = {term.column for term in terms}
    return columns.pop() if len(columns) == 1 else None
