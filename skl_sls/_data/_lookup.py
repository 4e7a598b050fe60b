"""Find the columns that a user names, and suggest the nearest name for a misspelt one."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.compose import make_column_selector

from .._checks import nearest
from .._types import Indices
from ._table import is_frame

_MAX_NAMED = 10


class ColumnFinder:
    """Finds the columns that a user's parameter refers to."""

    def __init__(self, n_columns: int, names: Iterable[str] | None) -> None:
        self.n_columns = n_columns
        self._names = [] if names is None else [str(name) for name in names]
        self._by_name = {name: position for position, name in enumerate(self._names)}

    def label(self, position: int) -> str:
        """Return how a message refers to a column."""
        return repr(self._names[position]) if self._names else str(position)

    def some(self, positions: Indices) -> str:
        """Return how a message refers to several columns."""
        labels = [self.label(position) for position in positions[:_MAX_NAMED]]
        more = f" and {len(positions) - _MAX_NAMED} more" if len(positions) > _MAX_NAMED else ""
        noun = "columns" if len(positions) > 1 else "column"
        return f"{noun} {', '.join(labels)}{more}"

    def positions(
        self, parameter: str, value: Any, groups: Mapping[Any, Indices] | None = None
    ) -> Indices:
        """Read one name or position, several, or a boolean mask. A name may be a group's."""
        if value is None:
            value = []
        items = list(value) if is_list_like(value) else [value]
        if items and all(isinstance(item, bool | np.bool_) for item in items):
            if len(items) != self.n_columns:
                raise ValueError(
                    f"{parameter} is a mask of length {len(items)}, "
                    f"but X has {self.n_columns} columns."
                )
            return np.flatnonzero(items)
        found = [column for item in items for column in self._find(parameter, item, groups or {})]
        return np.array(found, dtype=np.intp)

    def _find(self, parameter: str, item: Any, groups: Mapping[Any, Indices]) -> Iterable[int]:
        if isinstance(item, Integral) and not isinstance(item, bool):
            if not -self.n_columns <= int(item) < self.n_columns:
                raise ValueError(
                    f"{parameter} has position {item}, but X has {self.n_columns} columns."
                )
            return [int(item) % self.n_columns]
        if not isinstance(item, str):
            raise ValueError(f"{parameter} takes column names or positions, got {item!r}.")
        if item in self._by_name:
            return [self._by_name[item]]
        if item in groups:
            return groups[item]
        known = [*self._names, *(name for name in groups if isinstance(name, str))]
        problem = "which is not a column of X" if self._names else "but X has no column names"
        raise ValueError(f"{parameter} has {str(item)!r}, {problem}.{nearest(item, known)}")


def picked_columns(parameter: str, value: Any, X: Any) -> Any:
    """Return the columns that a function picks from ``X``, and any other value as it is."""
    if not callable(value):
        return value
    if not isinstance(value, make_column_selector):
        picked = value(X)
        if picked is None:
            raise ValueError(f"{parameter} returned None, not names, positions or a mask.")
        return list(picked) if is_list_like(picked) else picked
    if not is_frame(X):
        raise ValueError(
            f"{parameter} is a make_column_selector, which needs a data frame, but X is a "
            f"{type(X).__name__}. Give positions or a mask."
        )
    head = _pandas_head(X)
    # It returns labels, and those of a numbered frame would be read as positions.
    return head.columns.get_indexer_for(value(head)).tolist()


def _pandas_head(X: Any) -> pd.DataFrame:
    """Return a frame without its rows, in pandas."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:0]
    # By hand, since polars needs pyarrow to convert itself.
    columns = nw.from_native(X, eager_only=True).head(0).iter_columns()
    return pd.DataFrame({one.name: pd.Series(dtype=_pandas_type(one)) for one in columns})


def _pandas_type(column: Any) -> Any:
    if column.dtype in (nw.Categorical, nw.Enum):
        return "category"
    return str if column.dtype == nw.String else column.to_numpy().dtype
