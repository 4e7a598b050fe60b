"""Correlations among a few columns at a time, so that a wide table needs no full matrix."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata

from .._data import as_floats, column_kind, each_column, take_columns
from .._types import Floats, Indices

#: Each cache of columns holds about this many cells, or else this many columns.
_CELLS, _COLUMNS = 2**24, 32


def _cached(function: Any, n_rows: int) -> Any:
    return lru_cache(max(_CELLS // n_rows, _COLUMNS))(function)


class Columns:
    """Reads a table's columns when they are first asked for. ``y`` is the column -1."""

    def __init__(self, X: Any, y: Floats | None = None) -> None:
        self._X, self._y = X.tocsc() if sparse.issparse(X) else X, y
        self.n_rows = X.shape[0]
        #: Gives a column's numbers, with NaN for any that is not finite; or None for other kinds.
        self.values = _cached(self._read, self.n_rows)

    def _read(self, column: int) -> Floats | None:
        if column < 0:
            return self._y
        table = take_columns(self._X, np.array([column]))
        (cells,) = each_column(table.toarray() if sparse.issparse(table) else table)
        if column_kind(cells) != "number":
            return None
        values = as_floats(cells)
        return np.where(np.isfinite(values), values, np.nan)


class Correlations:
    """Gives correlation matrices on some rows. A column that is no number correlates with none.

    The ``method`` "filled" is Pearson's, with the mean in place of a missing value.
    """

    def __init__(self, columns: Columns, rows: Indices | None, method: str) -> None:
        self._columns, self._method = columns, method
        self._rows = slice(None) if rows is None else rows
        self._unit = _cached(self._standardised, columns.n_rows if rows is None else len(rows))
        self._last: tuple[dict[int, int], Floats] = {}, np.zeros((1, 1))

    def __call__(self, columns: Indices) -> Floats:
        """Return the matrix. It is quick if most of the columns were in the last one."""
        (places, last), numbers = self._last, columns.tolist()
        known = np.array([places.get(column, -1) for column in numbers], dtype=np.intp)
        matrix, done = last[known][:, known], np.flatnonzero(known >= 0).tolist()
        for new in np.flatnonzero(known < 0).tolist():
            row = [self._pair(numbers[new], numbers[other]) for other in done]
            matrix[new, done] = matrix[done, new] = row
            matrix[new, new] = 1
            done.append(new)
        if numbers:
            self._last = dict(zip(numbers, range(len(numbers)), strict=True)), matrix
        return matrix

    def _pair(self, one: int, other: int) -> float:
        (first, whole), (second, also_whole) = self._unit(one), self._unit(other)
        if first is None or second is None:
            return 0.0
        if not (whole and also_whole):
            both = ~np.isnan(first + second)
            first, second = self._scaled(first[both]), self._scaled(second[both])
        return 0.0 if first is None or second is None else float(first @ second)

    def _standardised(self, column: int) -> tuple[Floats | None, bool]:
        """Return a column as a unit vector and True, or with its missing values and False."""
        values = self._columns.values(column)
        if values is None or (missing := np.isnan(values := values[self._rows])).all():
            return None, True
        if self._method == "filled":
            known = values[~missing]
            values = np.where(missing, known.mean().clip(known.min(), known.max()), values)
        elif missing.any():
            return values, False
        return self._scaled(values), True

    def _scaled(self, values: Floats) -> Floats | None:
        if not values.size or values.min() == values.max():
            return None
        values = rankdata(values) if self._method == "spearman" else values
        values = values - values.mean()
        values /= np.abs(values).max()
        return values / np.linalg.norm(values)


def inflation(correlations: Floats) -> Floats:
    """Return each column's variance inflation factor, which is huge if the others determine it."""
    values, vectors = np.linalg.eigh(correlations)
    return vectors**2 @ (1 / np.maximum(values, np.finfo(float).eps))


def target_numbers(y: Any, classifies: bool) -> Floats:
    """Return a target of one output as numbers, which are 0 and 1 for two classes."""
    values = np.ravel(y)
    return (pd.factorize(values, sort=True)[0] if classifies else values).astype(float)
