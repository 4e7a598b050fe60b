"""Correlations and variance inflation among the selected columns, as the rules measure them."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._types import Indices, Mask
from ..constraints import (
    Columns,
    Correlations,
    MaxCorrelation,
    MaxVIF,
    constraint_list,
    inflation,
)

#: The time grows with the square of the number of columns, and nobody reads so long a table.
_MAX_COLUMNS = 500


def correlation_method(constraints: Any) -> str:
    """Return the method of the first limit on correlations, or else Pearson's."""
    limits = (one for one in constraint_list(constraints) if isinstance(one, MaxCorrelation))
    return next((limit.method for limit in limits), "pearson")


class Overlap:
    """The figures for the selected numeric columns that vary. Each is computed once."""

    def __init__(self, X: Any, support: Mask, names: Any) -> None:
        self._table, self._strongest = Columns(X), dict[str, pd.DataFrame]()
        varying = [column for column in np.flatnonzero(support).tolist() if self._varies(column)]
        self._columns: Indices = np.array(varying, dtype=np.intp)
        #: Their names.
        self.index = pd.Index(names[self._columns], dtype=object, name="column")

    def strongest(self, method: str) -> pd.DataFrame:
        """Return each column's strongest correlation and its partner, given two or more columns."""
        if method not in self._strongest:
            matrix = Correlations(self._table, None, method)(self._columns)
            sizes = np.abs(matrix)
            np.fill_diagonal(sizes, -1)
            partners = sizes.argmax(axis=1)
            found = {
                "correlation": matrix[np.arange(len(matrix)), partners].clip(-1, 1),
                "partner": pd.Series(self.index[partners], self.index, dtype=object),
            }
            self._strongest[method] = pd.DataFrame(found, self.index)
        return self._strongest[method]

    @cached_property
    def vif(self) -> pd.Series:
        """Each column's variance inflation factor."""
        matrix = Correlations(self._table, None, "filled")(self._columns)
        return pd.Series(inflation(matrix), self.index)

    def table(self, constraints: Any, *, linear: bool) -> pd.DataFrame | None:
        """Return `Explanation.correlations`."""
        if not 2 <= len(self._columns) <= _MAX_COLUMNS:
            return None
        table = self.strongest(correlation_method(constraints))
        if linear or any(isinstance(one, MaxVIF) for one in constraint_list(constraints)):
            return table.assign(vif=self.vif.to_numpy())
        return table

    def _varies(self, column: int) -> bool:
        values = self._table.values(column)
        return values is not None and bool(np.fmin.reduce(values) < np.fmax.reduce(values))
