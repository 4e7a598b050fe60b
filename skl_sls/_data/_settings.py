"""Which of a step's settings refer to columns.

A few settings are known well enough to be rewritten for a subset. No list of all the aliases and
text forms would be complete, so any other setting is judged by its looks, and if it may refer to
columns, those stay in their places. A false alarm costs time, and leaves the setting right.
"""

import os
import re
from ast import literal_eval
from collections.abc import Iterator, Mapping
from contextlib import suppress
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from pandas.api.types import is_list_like

from .._checks import is_integer, is_number
from ._layout import Layout, listed

BOOSTERS = ("lightgbm", "xgboost", "catboost")

#: In the order in which LightGBM heeds them.
_ALIASES = {
    "objective": ("objective_type", "app", "application", "loss", "objective"),
    "boosting": ("boosting", "boost", "boosting_type"),
    "metric": ("metric", "metrics", "metric_types"),
    "is_unbalance": ("is_unbalance", "unbalance", "unbalanced_sets"),
}

#: Settings with one entry per column, in a list or a dict.
_PER_COLUMN = (
    *("categories", "drop", "n_bins", "min_categories", "monotonic_cst"),
    *("monotone_constraints", "feature_types", "feature_weights", "feature_name"),
)
_LISTS = (
    *("categorical_features", "categorical_feature"),
    *("cat_features", "text_features", "embedding_features"),
)
#: By library: settings that list the columns, each of which a step treats by itself.
_LABELS = {"feature_engine": ("variables", "features_to_drop"), "category_encoders": ("cols",)}

#: scikit-learn's own settings that can refer to columns, beside those that are rewritten.
_IN_SKLEARN = re.compile(r"metric_params|kw_args|kernel|knots|(^|(coef|means|precisions)_)init$")
_ABOUT_OTHER_THINGS = re.compile(
    r"class|label|prior|metric(?!_params)|objective|loss|quantile|range|device|callback|eval|_val$"
    r"|^group$|^new_|base_score|_dir$"
)
_ABOUT_COLUMNS = re.compile(
    r"(^|_)(feat(ure)?|col(umn)?|var(iable)?|ind(ex|ice)|idx|mask|constraint|categorical)s?(_|$)"
)
_COUNTS = re.compile(r"(^|_)(n|num|max|min|top|count|size|seed|threshold|fraction|select)(_|$)")


class Reference(NamedTuple):
    """The columns of a step's input that a setting needs."""

    positions: list[int]
    #: Whether they must also keep their positions.
    by_position: bool


def library(step: Any) -> str:
    """Return the package whose constructor a step uses. A booster's subclass is a booster."""
    packages = [kind.__module__.partition(".")[0] for kind in type(step).__mro__]
    owners = (p for p, k in zip(packages, type(step).__mro__, strict=True) if "__init__" in vars(k))
    return next((package for package in packages if package in BOOSTERS), None) or next(owners)


def lightgbm_setting(booster: Any, name: str) -> Any:
    """Return one of LightGBM's settings, under whichever of its names it is set."""
    settings = booster.get_params(deep=False)
    values = (settings.get(alias) for alias in _ALIASES.get(name, (name,)))
    return next((value for value in values if value is not None), None)


def is_search(step: Any) -> bool:
    """Tell whether a step tunes an estimator, as GridSearchCV does."""
    return all(hasattr(step, name) for name in ("estimator", "refit", "cv"))


def written_out(step: Any, name: str, value: Any, n_columns: int) -> Any:
    """Return XGBoost's constraints as whole lists, however they are given.

    Its draws of columns for a tree would count constants, so these two must be rewritten.
    """
    if (
        name not in ("monotone_constraints", "interaction_constraints")
        or library(step) != "xgboost"
    ):
        return value
    with suppress(ValueError, SyntaxError):
        value = literal_eval(value) if isinstance(value, str) else value
    if name == "monotone_constraints" and (is_integer(value) or isinstance(value, list | tuple)):
        return (*listed(value), *[0] * (n_columns - len(listed(value))))
    return value


def known_form(step: Any, name: str, value: Any) -> str | None:
    """Tell how a setting can be rewritten: as a "list", "labels", "entries" or "sets".

    Columns in none of the sets may interact with each other, unless they are "closed sets".
    """
    package = library(step)
    if name in _LABELS.get(package, ()) and value is not None:
        # These combine or compare their columns.
        return (
            None
            if re.search(r"\.(creation|selection\.(?!drop_features))", type(step).__module__)
            else "labels"
        )
    if not is_list_like(value):
        return None
    if name in _LISTS:
        return "list"
    if name == "interaction_constraints" and package == "xgboost" and len(value):
        return "closed sets"
    if name == "interaction_cst":
        return "sets"
    return "entries" if name in _PER_COLUMN and package in ("sklearn", *BOOSTERS) else None


def reference(step: Any, name: str, value: Any, layout: Layout) -> Reference | None:
    """Return the columns that a setting of no `known_form` may refer to."""
    package = library(step)
    if value is None or (package == "sklearn" and not _IN_SKLEARN.search(name)):
        return None
    if _ABOUT_OTHER_THINGS.search(name) and not _ABOUT_COLUMNS.search(name):
        return None
    everything = list(range(len(layout.sources)))
    about_columns = bool(_ABOUT_COLUMNS.search(name)) and not _COUNTS.search(name)
    if is_integer(value):
        return (
            Reference(everything, True) if about_columns and 0 <= value < len(everything) else None
        )
    if package == "lightgbm" and re.match("fs$|forced_?splits", name) and value:
        # On a constant LightGBM would crash the interpreter.
        raise ValueError(
            f"{name} forces splits on columns that a subset may lack. Select without it."
        )
    if package in BOOSTERS:
        # Trees never split on a constant, so here a false alarm does not even change the model.
        continues = name.endswith("_model")
        found = continues or (
            not is_number(value) and any(_is_hint(leaf, layout) for leaf in _leaves(value))
        )
        return Reference(everything, True) if found else None
    if isinstance(value, str) and not about_columns and _is_default(step, name, value):
        return None
    words = {leaf for leaf in _leaves(value) if isinstance(leaf, str)}
    if about_columns and is_list_like(value) and len(value) and not words & set(layout.names):
        return Reference(everything, not words)
    if isinstance(value, slice) or _has_entries(value, len(everything)):
        return Reference(everything, True)
    if isinstance(value, Mapping):  # Such as a FunctionTransformer's ``kw_args``.
        inner = (reference(None, str(key), part, layout) for key, part in value.items())
        if found_inside := next((one for one in inner if one and one.by_position), None):
            return found_inside
    named = [position for position, column in enumerate(layout.names) if column and column in words]
    return Reference(named, False) if named else None


def needed_kinds(step: Any, settings: Mapping[str, Any]) -> list[str]:
    """Return the kinds of column that a step looks for by dtype, and fails without."""
    module = type(step).__module__
    if library(step) == "imblearn" and isinstance(settings.get("categorical_features"), str):
        return ["unordered", "number"]
    if library(step) != "feature_engine" or settings.get("variables", ()) is not None:
        return []
    if ".encoding." in module or module.endswith(".categorical"):
        return ["unordered"]
    # Steps for outliers refuse a constant.
    return ["time"] if ".datetime." in module else [] if ".outliers." in module else ["number"]


def is_idle(step: Any) -> bool:
    """Tell whether a step is left with none of the columns that it lists."""
    lists = (getattr(step, name, None) for name in _LABELS.get(library(step), ()))
    return any(isinstance(columns, list) and not columns for columns in lists)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = list(value.items())
    if not is_list_like(value) or isinstance(value, Iterator):
        yield value
        return
    for part in value:
        yield from _leaves(part)


def _is_hint(leaf: Any, layout: Layout) -> bool:
    """Tell whether part of a setting is a position, a list as text, a name or a file."""
    if isinstance(leaf, os.PathLike) or is_number(leaf):
        return True
    if not isinstance(leaf, str):
        return False
    names = (name for name in layout.names if name and name in leaf)
    return bool(
        re.match(r"\s*[-\d(\[{]|name:", leaf)
        or any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", leaf) for name in names)
        or os.path.isfile(leaf)
    )


def _has_entries(value: Any, n_columns: int) -> bool:
    """Tell whether a value holds a number for each column. Tuples are for shapes and sizes."""
    if hasattr(value, "get_params") and not hasattr(value, "fit") and not isinstance(value, type):
        return any(_has_entries(part, n_columns) for part in value.get_params().values())
    if isinstance(value, tuple) or not (isinstance(value, list) or hasattr(value, "__array__")):
        return False
    entries = np.asarray(value, dtype=object)
    numbers = all(is_number(entry) or isinstance(entry, bool | np.bool_) for entry in entries.flat)
    return numbers and entries.shape[-1:] == (n_columns,)


def _is_default(step: Any, name: str, value: str) -> bool:
    parameter = signature(type(step).__init__).parameters.get(name)
    return (
        parameter is not None and isinstance(parameter.default, str) and parameter.default == value
    )
