"""Some rows of a table, which a family can read a part at a time instead of copying them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._types import Indices

#: More float32 values than this stay in float32. Fewer are not worth compiling kernels for.
_MANY_VALUES = 2**20
#: So many values are read at a time, which keeps them in the processor's cache.
_RUN = 2**17


def runs(length: int, width: int, least: int = 1) -> Iterator[slice]:
    """Cut ``length`` items, of ``width`` values each, into runs that fit in the cache."""
    step = max(least, _RUN // max(width, 1))
    return (slice(first, first + step) for first in range(0, length, step))


def stored_type(X: NDArray[Any]) -> np.dtype[Any]:
    """Return the type in which to keep a copy of some test rows."""
    return X.dtype if X.size > _MANY_VALUES else np.dtype(np.float64)


@dataclass(frozen=True)
class Rows:
    """Stands for ``table[rows]``."""

    table: NDArray[Any]
    rows: Indices
    #: Every fold's test rows. They make up the other folds' training rows.
    tests: Sequence[Indices] = ()
    #: Where the folds keep what they have worked out about the table.
    shared: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any) -> Rows:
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

    def transposed(self) -> NDArray[Any]:
        """Return the whole table with a row for each column. The folds share one copy."""
        if "transposed" not in self.shared:
            self.shared["transposed"] = np.ascontiguousarray(self.table.T)
        return self.shared["transposed"]

    def columns(self, columns: Indices) -> NDArray[Any]:
        """Return a copy of some columns."""
        return self.table[self.rows[:, None], columns]
