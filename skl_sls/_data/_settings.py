"""Which of a step's settings refer to columns.

A few settings are known well enough to be rewritten for a subset. No list of all the aliases and
text forms would be complete, so any other setting is judged by its looks. If it may refer to
columns, `_guess` tries to cut it, and failing that the columns stay in their places.
"""

import os
import re
from ast import literal_eval
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from inspect import signature
from typing import Any, NamedTuple

import numpy as np
from pandas.api.types import is_list_like

from .._checks import is_integer, is_number
from ._layout import Layout, are_names, listed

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
LABELS = {"feature_engine": ("variables", "features_to_drop"), "category_encoders": ("cols",)}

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


def known_form(step: Any, name: str, value: Any, layout: Layout) -> str | None:
    """Tell how a setting can be rewritten: as a "list", "labels", "entries" or "sets".

    Columns in none of the sets may interact with each other, unless they are "closed sets".
    "Options" are a dict whose lists have an entry for each column.
    """
    package = library(step)
    if name in LABELS.get(package, ()) and value is not None:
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
    if name == "metric_params" and isinstance(value, Mapping) and value.keys() & {"w", "V"}:
        return "options"
    if name in _PER_COLUMN and package in ("sklearn", *BOOSTERS):
        return "entries"
    may_be_keyed = package != "sklearn" and not _is_about_other_things(name)
    return "entries" if may_be_keyed and _is_keyed_by_columns(value, layout) else None


def reference(step: Any, name: str, value: Any, layout: Layout) -> Reference | None:
    """Return the columns that a setting of no `known_form` may refer to."""
    package = library(step)
    if value is None or (package == "sklearn" and not _IN_SKLEARN.search(name)):
        return None
    if _is_about_other_things(name):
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
        # XGBoost has no aliases, so its own classes' settings for columns all have a known form.
        is_open = not (type(step).__module__.startswith("xgboost.") or is_number(value))
        # Elsewhere a word is one of a few options, however a column is spelt.
        names = layout.names if about_columns else ()
        hints = (_is_hint(leaf, names) for leaf in leaves(value))
        found = name.endswith("_model") or (is_open and any(hints))
        return Reference(everything, True) if found else None
    if isinstance(value, str) and not about_columns and _is_default(step, name, value):
        return None
    named = mentioned(value, layout)
    if about_columns and is_list_like(value) and len(value) and not named:
        return Reference(everything, not any(isinstance(leaf, str) for leaf in leaves(value)))
    if isinstance(value, slice) or has_entries(value, len(everything)):
        return Reference(everything, True)
    if isinstance(value, Mapping):  # Such as a FunctionTransformer's ``kw_args``.
        inner = (reference(None, str(key), part, layout) for key, part in value.items())
        if found_inside := next((one for one in inner if one and one.by_position), None):
            return found_inside
    return Reference(named, False) if named else None


def mentioned(value: Any, layout: Layout) -> list[int]:
    """Return the positions of the columns whose names are anywhere in a setting."""
    words = {leaf for leaf in leaves(value) if isinstance(leaf, str)}
    return [position for position, name in enumerate(layout.names) if name and name in words]


def _is_about_other_things(name: str) -> bool:
    return bool(_ABOUT_OTHER_THINGS.search(name)) and not _ABOUT_COLUMNS.search(name)


def _is_keyed_by_columns(value: Any, layout: Layout) -> bool:
    """Tell whether a dict says something about each of some columns, and of no other."""
    if not (isinstance(value, Mapping) and are_names(list(value))):
        return False
    n_known = len(mentioned(list(value), layout))
    # Behind a step that derives columns, the other keys may be their names.
    are_columns = n_known > 0 and (n_known == len(value) or not layout.is_exact)
    return are_columns and not mentioned(list(value.values()), layout)


def leaves(value: Any) -> Iterator[Any]:
    """Yield the plain values in any nest of lists and dicts, keys too."""
    if isinstance(value, Mapping):
        value = list(value.items())
    if not is_list_like(value) or isinstance(value, Iterator):
        yield value
        return
    for part in value:
        yield from leaves(part)


def _is_hint(leaf: Any, columns: Sequence[str]) -> bool:
    """Tell whether part of a setting is a position, a list as text, a name or a file."""
    if isinstance(leaf, os.PathLike) or is_number(leaf):
        return True
    if not isinstance(leaf, str):
        return False
    names = (name for name in columns if name and name in leaf)
    return bool(
        re.match(r"\s*[-\d(\[{]|name:", leaf)
        or any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", leaf) for name in names)
        or os.path.isfile(leaf)
    )


def has_entries(value: Any, n_columns: int) -> bool:
    """Tell whether a value holds a number for each column. Tuples are for shapes and sizes."""
    if hasattr(value, "get_params") and not hasattr(value, "fit") and not isinstance(value, type):
        return any(has_entries(part, n_columns) for part in value.get_params().values())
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
