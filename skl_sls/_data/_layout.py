"""Where the columns that reach a step of a Pipeline come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from ._lookup import ColumnFinder
from ._table import column_names

#: As a source: any number of columns that a step derives, such as one-hot columns.
DERIVED = -1


@dataclass(frozen=True)
class Layout:
    """A step's input when every column of ``X`` is selected."""

    #: For each column, its position in ``X``, or ``DERIVED``.
    sources: Sequence[int]
    #: Empty for a column without a name.
    names: Sequence[str]
    #: No rows of the frame, while its dtypes are still those of ``X``.
    head: pd.DataFrame | None = None
    #: The steps that make these columns from ``X``, if they run one after another.
    steps: tuple[Any, ...] | None = None
    #: Behind fitted steps, what else is known of each column. It has a `take` too.
    form: Any = None

    @classmethod
    def of(cls, X: Any) -> Layout:
        """Return the layout of the table itself."""
        head = X.iloc[:0].copy() if isinstance(X, pd.DataFrame) else None
        return cls(range(X.shape[1]), column_names(X) or [""] * X.shape[1], head, ())

    @property
    def is_exact(self) -> bool:
        """Whether every column and its position are known."""
        return DERIVED not in self.sources

    @property
    def is_numbered(self) -> bool:
        """Whether this is a frame whose labels are not names."""
        return self.head is not None and not any(self.names)

    def take(self, positions: Sequence[int]) -> Layout:
        """Return the layout of some of the columns."""
        head = None if self.head is None else self.head.iloc[:, list(positions)]
        form = None if self.form is None else self.form.take(positions)
        sources, names = [self.sources[i] for i in positions], [self.names[i] for i in positions]
        return Layout(sources, names, head, form=form)

    def scrambled(self) -> Layout:
        """Return the layout after an unknown step: positions are lost, and names may survive."""
        return Layout([DERIVED, *self.sources], ["", *self.names])

    def find(self, where: str, columns: Any) -> list[int] | None:
        """Return the positions of ``columns``, given in any way that ColumnTransformer accepts.

        A derived column's name leads to a ``DERIVED`` entry, and a position behind one to None.
        """
        if not self.is_exact:
            return self._find_inexactly(columns)
        finder = ColumnFinder(len(self.sources), self.names if any(self.names) else None)
        if not isinstance(columns, slice):
            return finder.positions(where, columns).tolist()
        start, stop = columns.start, columns.stop
        if isinstance(start, str):
            start = finder.positions(where, start)[0]
        if isinstance(stop, str):
            stop = finder.positions(where, stop)[0] + 1  # A slice of names includes its end.
        return list(range(len(self.sources))[start : stop : columns.step])

    def _find_inexactly(self, columns: Any) -> list[int] | None:
        n_exact = self.sources.index(DERIVED)
        items = listed(columns)
        if are_names(items):
            return [self.names.index(name) if name in self.names else n_exact for name in items]
        if isinstance(columns, slice) and isinstance(columns.stop, int) and columns.stop >= 0:
            items = list(range(columns.start or 0, columns.stop, columns.step or 1))
        elif all(isinstance(item, bool | np.bool_) for item in items):
            items = np.flatnonzero(items).tolist()
        if all(isinstance(item, int | np.integer) and 0 <= item < n_exact for item in items):
            return items
        return None


def listed(columns: Any) -> list[Any]:
    """Return one column or several as a list."""
    return list(columns) if is_list_like(columns) else [columns]


def are_names(items: list[Any]) -> bool:
    """Tell whether columns are given by name."""
    return all(isinstance(item, str) for item in items)
