"""Whether constants in place of unselected columns change a model. The model itself is asked."""

from collections.abc import Iterator, Mapping, Sequence
from inspect import signature
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._types import Floats
from ._clone import clone
from ._layout import Layout
from ._restrict import GRIDS, members
from ._settings import is_search, known_form, library, lightgbm_setting, reference
from ._survey import Survey
from ._table import take_columns
from ._trial import Rows, contents, is_transformer, varies

#: The same rows twice, with other constants.
Pair = tuple[Rows, Rows]


class Harm(Exception):
    """Says which step is changed by constants, or fails on them."""


def follow_constants(step: Any, pair: Pair) -> Pair:
    """Return a step's output, or raise `Harm` if it differs from that without the constants."""
    if step is None or isinstance(step, str):
        return pair
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            pair = follow_constants(inner, pair)
        return pair
    name = type(step).__name__
    try:
        if is_transformer(step):
            made = pair[0].through([step]), pair[1].through([step])
            if _names_columns(step, pair[0]) or _alike(made[0], _bare(pair[0]).through([step])):
                return made
        elif _is_unmoved(step, pair):
            return pair
    except Harm:
        raise
    except Exception as error:
        raise Harm(f"{name} failed on them ({type(error).__name__}: {error})") from error
    raise Harm(f"they change what {name} learns")


def _is_unmoved(model: Any, pair: Pair) -> bool:
    rows, other = pair
    if _ignores_constants(model):
        return _alike(rows, other) or _close(rows.predictions(model), other.predictions(model))
    if inner := list(_variants(model)) if _names_columns(model, rows) else []:
        for member in inner:
            follow_constants(member, pair)
        return getattr(model, "max_features", 1.0) == 1.0  # Bagging draws among the columns.
    # Its own settings for columns would not suit the table without the constants.
    plain = _without_column_settings(model, Layout.of(rows.X))
    return _close(rows.predictions(plain), _bare(rows).predictions(plain)) and _close(
        rows.predictions(model), other.predictions(model)
    )


def _ignores_constants(model: Any) -> bool:
    """Tell whether a model sets constant columns aside before it draws or counts any."""
    if library(model) == "lightgbm":
        return lightgbm_setting(model, "feature_pre_filter") in (None, True)
    return library(model) == "catboost"


def _variants(wrapper: Any) -> Iterator[Any]:
    """Yield the models inside a wrapper: for a search, one for each value in its grid."""
    yield from members(wrapper.get_params(deep=False))
    for grids in (getattr(wrapper, name, []) for name in GRIDS if is_search(wrapper)):
        for grid in [grids] if isinstance(grids, Mapping) else grids:
            values = {
                key: list(given)
                if isinstance(given, Sequence | np.ndarray)
                else [given.rvs(random_state=0)]
                for key, given in grid.items()
            }
            for number in range(max(map(len, values.values()), default=0)):
                chosen = {key: clone(one[number % len(one)]) for key, one in values.items()}
                yield clone(wrapper.estimator).set_params(**chosen)


def _names_columns(step: Any, rows: Rows) -> bool:
    survey = Survey(Layout.of(rows.X), {})
    survey.run(clone(step))
    return survey.names_columns


def _without_column_settings(model: Any, layout: Layout) -> Any:
    parameters = signature(type(model).__init__).parameters
    defaults = {
        name: parameters[name].default if name in parameters else None
        for name, value in model.get_params(deep=False).items()
        if known_form(model, name, value, layout) or reference(model, name, value, layout)
    }
    return clone(model).set_params(**defaults)


def _bare(rows: Rows) -> Rows:
    """Return the rows without their constant columns."""
    return Rows(take_columns(rows.X, np.flatnonzero(varies(rows.X))), rows.y)


def _alike(first: Rows, second: Rows) -> bool:
    return contents(_bare(first).X) == contents(_bare(second).X)


def _close(first: Floats, second: Floats) -> bool:
    rounding = max(1e-6, np.sqrt(np.finfo(first.dtype).eps)) * np.abs(first).max()
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=rounding)
