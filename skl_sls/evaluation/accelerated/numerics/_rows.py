"""Some rows of a table, which a family can read a part at a time instead of copying them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._types import Indices


@dataclass(frozen=True)
class Rows:
    """Stands for ``table[rows]``."""

    table: NDArray[Any]
    rows: Indices
    #: Every fold's test rows. They make up the other folds' training rows.
    tests: Sequence[Indices] = ()
    #: Where the folds keep what they have worked out about those, by position in ``tests``.
    shared: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any) -> "Rows":
        """Return all rows of an array, or ``X`` if it is `Rows` already."""
        return X if isinstance(X, cls) else cls(X, np.arange(len(X)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return len(self.rows), self.table.shape[1]

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type in which scikit-learn would compute."""
        return np.dtype(np.float32 if self.table.dtype == np.float32 else np.float64)

    def columns(self, columns: Indices) -> NDArray[Any]:
        """Return a copy of some columns."""
        return self.table[self.rows[:, None], columns]
