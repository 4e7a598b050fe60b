"""Correlations among a few columns at a time, so that a wide table needs no full matrix."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpotri

from .._data import as_floats, column_kind, each_column, take_columns
from .._types import Floats, Indices

#: Each cache of columns holds about this many cells, or else this many columns.
_CELLS, _COLUMNS = 2**24, 32
#: The correlations among about this many columns are remembered.
_KEPT = 1000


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


class _Column(NamedTuple):
    """A column on some rows. Both are None if it is no number, or constant."""

    #: Its values, or for ranks its places among its distinct values. NaN marks a missing one.
    values: Floats | None
    #: Centred and of length 1, unless values are missing.
    unit: Floats | None


class Correlations:
    """Gives correlation matrices on some rows. A column that is no number correlates with none.

    The ``method`` "filled" is Pearson's, with the mean in place of a missing value. Only it takes
    ``weights``.
    """

    def __init__(
        self, columns: Columns, rows: Indices | None, method: str, weights: Floats | None = None
    ) -> None:
        self._columns, self._method, self._weights = columns, method, weights
        self._rows = slice(None) if rows is None else rows
        self._n_rows = columns.n_rows if rows is None else len(rows)
        self._column = _cached(self._read, self._n_rows)
        #: The pairs among the columns that have been asked for, or NaN, and each column's place.
        self._known, self._places = np.zeros((0, 0)), dict[int, int]()

    def __call__(self, columns: Indices) -> Floats:
        numbers = columns.tolist()
        places = self._make_room(numbers)
        matrix = self._known[places[:, None], places]
        firsts, seconds = np.nonzero(np.triu(np.isnan(matrix), 1))
        if len(firsts) > 4 * len(numbers) and len(numbers) * self._n_rows <= _CELLS:
            # One product is far quicker than so many pairs.
            units = [self._column(number).unit for number in numbers]
            if whole := [place for place, unit in enumerate(units) if unit is not None]:
                table = np.array([units[place] for place in whole])
                matrix[np.ix_(whole, whole)] = table @ table.T
            firsts, seconds = np.nonzero(np.triu(np.isnan(matrix), 1))
        pairs = map(self._pair, columns[firsts].tolist(), columns[seconds].tolist(), strict=False)
        matrix[firsts, seconds] = matrix[seconds, firsts] = list(pairs)
        np.fill_diagonal(matrix, 1)
        self._known[places[:, None], places] = matrix
        return matrix

    def _make_room(self, numbers: list[int]) -> Indices:
        if len(self._places) > _KEPT + len(numbers):
            self._known, self._places = np.zeros((0, 0)), {}
        places = [self._places.setdefault(number, len(self._places)) for number in numbers]
        if (lacking := len(self._places) - len(self._known)) > 0:
            self._known = np.pad(self._known, (0, lacking + _COLUMNS), constant_values=np.nan)
        return np.array(places, dtype=np.intp)

    def _pair(self, one: int, other: int) -> float:
        first, second = self._column(one), self._column(other)
        if first.values is None or second.values is None:
            return 0.0
        units = first.unit, second.unit
        if first.unit is None or second.unit is None:
            both = ~np.isnan(first.values + second.values)
            units = self._unit(first.values[both]), self._unit(second.values[both])
        return 0.0 if units[0] is None or units[1] is None else float(units[0] @ units[1])

    def _read(self, column: int) -> _Column:
        values = self._columns.values(column)
        if values is None:
            return _Column(None, None)
        missing = np.isnan(values := values[self._rows])
        if missing.all() or (known := values[~missing]).min() == known.max():
            return _Column(None, None)
        if self._method == "spearman":
            values = np.where(missing, np.nan, np.unique(known).searchsorted(values))
        if self._method == "filled":
            values = np.where(missing, known.mean(), values)
        elif missing.any():
            return _Column(values, None)
        return _Column(values, self._unit(values))

    def _unit(self, values: Floats) -> Floats | None:
        if not values.size or values.min() == values.max():
            return None
        if self._method == "spearman":
            counts = np.bincount(codes := values.astype(np.intp))
            values = (counts.cumsum() - counts / 2)[codes]
        values = values - np.average(values, weights=self._weights)
        values /= np.abs(values).max()
        if self._weights is not None:
            values *= np.sqrt(self._weights)
        return values / np.linalg.norm(values)


def inflation(correlations: Floats) -> Floats:
    """Return each column's variance inflation factor, which is huge if the others determine it."""
    if not correlations.size:
        return np.ones(0)
    ridge = np.eye(len(correlations)) * len(correlations) * 1e-15
    factor, failed = dpotrf(correlations + ridge)
    return np.full(len(factor), np.inf) if failed else dpotri(factor)[0].diagonal()


def target_numbers(y: Any, classifies: bool) -> Floats:
    """Return a target of one output as numbers, which are 0 and 1 for two classes."""
    values = np.ravel(y)
    return (pd.factorize(values, sort=True)[0] if classifies else values).astype(float)
