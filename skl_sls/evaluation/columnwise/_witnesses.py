"""A few small subsets, on which shared preprocessing is compared with the subset's own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ..._data import as_numeric, column_kind, each_column, plain_numbers
from ..._types import Floats, Indices, Mask
from ._watched import column_types


def overshoot(train: Any, test: Any) -> Floats:
    """Return how far each column's test rows lie below and above its training rows, in ranges."""
    (low, high), (least, most) = _extremes(train), _extremes(test)
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.array([low - least, most - high]) / (high - low))


def _extremes(X: Any) -> Floats:
    """Return the least and the greatest value of each column; NaN for all but dense numbers."""
    if sparse.issparse(X):
        return np.full((2, X.shape[1]), np.nan)
    if (numbers := plain_numbers(X)) is not None:
        return np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)], dtype=float)
    columns = (
        column.to_numpy(float, na_value=np.nan) if column_kind(column) == "number" else [np.nan]
        for column in each_column(X)
    )
    return np.array([(np.fmin.reduce(one), np.fmax.reduce(one)) for one in columns]).T


def witnesses(inputs: list[Indices], beyond: Floats) -> Iterator[Mask]:
    """Yield subsets with one of each set of columns that pass through the same steps.

    ``inputs`` has each step's columns, and ``beyond`` is the `overshoot`. A witness changes its
    place in the steps, and makes them extrapolate as far as any column does.
    """
    n_columns = beyond.shape[1]
    paths, is_first = np.zeros(n_columns, dtype=np.intp), np.zeros(n_columns, dtype=bool)
    for sources in inputs:
        paths = np.unique(2 * paths + np.isin(range(n_columns), sources), return_inverse=True)[1]
        is_first[sources[0]] = True
    later = np.setdiff1d(np.concatenate([*inputs, []]).astype(np.intp), np.flatnonzero(is_first))
    sets = [later[paths[later] == path] for path in np.unique(paths[later])]
    for chosen in {tuple(one[side[one].argmax()] for one in sets) for side in beyond} - {()}:
        yield np.isin(range(n_columns), chosen)


def are_same(first: Any, second: Any) -> bool:
    """Tell whether two tables hold the same values, apart from rounding."""
    if first.shape != second.shape:
        return False
    rounding = 1e-3 if np.dtype(np.float32) in column_types(first) else 1e-6
    if sparse.issparse(first) or sparse.issparse(second):
        # A random sum of the columns stands for a table that may be too wide to be made dense.
        weights = np.random.default_rng(0).random((first.shape[1], 1))
        first, second = (
            (X if sparse.issparse(X) else np.asarray(X, float)) @ weights for X in (first, second)
        )
    one, other = (as_numeric(X, missing_apart=True) for X in (first, second))
    return np.allclose(one, other, rtol=rounding, atol=rounding)
