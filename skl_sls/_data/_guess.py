"""Settings of no known form: cut them by their looks, if the step itself bears that out."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .._checks import is_integer
from .._process import no_warnings
from .._types import Mask
from ._layout import Layout
from ._settings import has_entries, leaves, mentioned
from ._table import take_columns
from ._trial import Rows, contents, is_transformer


def cut_by_looks(value: Any, layout: Layout, kept: Mask) -> Any:
    """Return a setting without the names, positions or entries of the columns that are not kept."""
    dropped = set(compress(layout.names, ~kept)) - {""}

    def survives(item: Any) -> bool:
        return not any(isinstance(leaf, str) and leaf in dropped for leaf in leaves(item))

    if isinstance(value, Mapping):  # Such as a FunctionTransformer's ``kw_args``.
        if not mentioned(list(value), layout):
            return {key: cut_by_looks(part, layout, kept) for key, part in value.items()}
        return dict(filter(survives, value.items()))
    if not isinstance(value, list | tuple | set | np.ndarray | pd.Index | pd.Series):
        return value
    items = list(value)
    if mentioned(items, layout):
        items = list(filter(survives, items))
    elif not layout.is_exact:
        return value
    elif _are_positions(items, len(kept)):
        items = [int(kept[:item].sum()) for item in items if kept[item]]
    elif has_entries(value, len(kept)):
        if isinstance(value, np.ndarray):
            return value[..., kept]
        if isinstance(value, pd.Series):
            return value[kept]
        items = list(compress(items, kept))
    else:
        return value
    return (
        np.array(items, dtype=value.dtype) if isinstance(value, np.ndarray) else type(value)(items)
    )


def _are_positions(items: list[Any], n_columns: int) -> bool:
    in_range = all(is_integer(item) and 0 <= item < n_columns for item in items)
    return in_range and len(set(items)) == len(items)


def follows_subsets(
    step: Any, written_for: Callable[[Mask], Any], rows: Rows, layout: Layout, values: list[Any]
) -> bool:
    """Tell whether a step works on subsets, in the form that ``written_for`` gives it.

    A transformer must make only columns that it makes of the whole table too. ``values`` are the
    settings in doubt, and ``layout`` is that of the ``rows``.
    """
    everything, named = np.arange(len(layout.sources)), mentioned(values, layout)
    numbers = [leaf for leaf in leaves(values) if _are_positions([leaf], len(everything))]
    doubtful = np.array(named) if named else everything
    masks = [~np.isin(everything, out) for out in (doubtful[::2], doubtful[1::2], named or numbers)]
    with suppress(Exception), no_warnings():
        made: set[bytes] = set()
        for mask in (mask for mask in masks if mask.any() and not mask.all()):
            part = Rows(take_columns(rows.X, np.flatnonzero(mask)), rows.y)
            if is_transformer(step):
                made.update(contents(part.through([written_for(mask)]).X))
            else:
                part.predictions(written_for(mask))
        if not is_transformer(step):
            return bool(named)
        whole = set(contents(rows.through([step]).X))
        # A position that has moved to another column shows in what is missing, if not otherwise.
        return made <= whole if named else made == whole
    return False
