"""A table's columns as the boosted stand-in reads them: bins, or levels of a category."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

from ..._data import as_floats, column_kind, each_column, take_columns
from ..._types import Floats, Indices
from ._boosting import BINS, PRIOR_ROWS, Bytes

#: Bins as bytes, where 0 is a missing value; or a category's levels, as wider integers.
Codes = NDArray[Any]

#: The words of free text are hashed into this many counts.
_WORDS = 256


class Bins:
    """Bins each column when it is first asked for. No target is looked at."""

    def __init__(self, X: Any) -> None:
        self._X = X
        self._known: dict[int, list[Codes]] = {}

    def __call__(self, columns: Indices) -> Iterator[tuple[int, Codes]]:
        """Yield each column's position and codes. A date or a text has several sets of codes."""
        new = np.array([column for column in columns.tolist() if column not in self._known], int)
        if new.size:
            X = take_columns(self._X, new)
            series = each_column(X.toarray() if sparse.issparse(X) else X)
            self._known.update(zip(new.tolist(), map(_views, series), strict=True))
        return ((column, codes) for column in columns.tolist() for codes in self._known[column])


def binned(values: Floats) -> Bytes:
    """Return bins of about equal counts. A common value has one to itself."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    edges = distinct[:-1]
    if len(distinct) >= BINS:
        below = np.minimum(counts, counts.sum() / BINS).cumsum()
        places = np.unique(below.searchsorted(below[-1] * np.arange(1, BINS - 1) / (BINS - 1)))
        edges = distinct[places]
    return np.where(np.isnan(values), 0, 1 + edges.searchsorted(values)).astype(np.uint8)


def by_effect(levels: Codes, target: Floats, weights: Floats, half: Indices) -> Bytes:
    """Return bins that order a category's levels by their mean target in the training rows.

    ``half`` is 0 or 1 for a training row, and 2 for the others. Where levels must share bins, a
    training row goes by the other half's means. By its own, an identifier would fit the training
    rows and hide every other column.
    """
    count, prior = levels.max() + 1, PRIOR_ROWS / 2
    sums, sizes = (
        np.bincount(half * count + levels, values, 3 * count).reshape(3, count)[:2]
        for values in (target * weights, weights)
    )
    effects = sums.sum(axis=0) / (sizes.sum(axis=0) + prior)
    if count <= BINS:
        return effects.argsort(kind="stable").argsort().astype(np.uint8)[levels]
    return binned(np.vstack([(sums / (sizes + prior))[::-1], effects])[half, levels])


def _views(column: pd.Series) -> list[Codes]:
    values, kind = as_floats(column), column_kind(column)
    if kind == "unordered" and 1 < values.max() < len(values) / 2:
        return [values.astype(np.int32)]
    if kind == "unordered" and values.max() >= BINS:
        # Mostly distinct cells: an identifier, or text that a Pipeline may split into words.
        texts = [str(cell) for cell in column]
        if not any(" " in text for text in texts):
            return [values.astype(np.int32)]
        words = HashingVectorizer(n_features=_WORDS, alternate_sign=False, norm=None)
        return [values.astype(np.int32), *map(binned, words.transform(texts).T.toarray())]
    if column.dtype.kind == "M":  # A Pipeline may take the seasons from it.
        seasons = (column.dt.month, column.dt.day, column.dt.day_of_week, column.dt.hour)
        return [binned(values), *(binned(as_floats(season)) for season in seasons)]
    return [binned(values)]
