"""Constants that hold the places of unselected columns."""

from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .._types import Mask
from ._digest import cell_hashes
from ._table import each_column, is_frame, labels_of, relabelled, take_columns, take_rows


def usual_values(X: Any, *, second: bool = False) -> Any:
    """Return one row with each column's first or second finite value, which any step can read."""
    if sparse.issparse(X):
        return zero_row(X, X.dtype)
    rows = [_usable_row(column, second) for column in each_column(X)]
    if not is_frame(X):
        return X[rows, np.arange(len(rows))][None]
    frame = nw.from_native(X, eager_only=True)
    later = (frame[row : row + 1, position] for position, row in enumerate(rows) if row)
    return frame[[0], :].with_columns(*later).to_native()


def _usable_row(column: pd.Series, second: bool) -> int:
    usable = column.notna()
    if column.dtype.kind == "f":
        usable &= np.isfinite(column.to_numpy(dtype=float, na_value=np.nan))
    first = int(usable.to_numpy().argmax())
    if not second:
        return first
    hashes = cell_hashes(column)
    others = np.flatnonzero(usable.to_numpy() & (hashes != hashes[first]))
    return int(others[0]) if others.size else first


def zero_row(X: Any, dtype: Any) -> Any:
    """Return one row of zeros, as a dense table like ``X``."""
    row = np.zeros((1, X.shape[1]), dtype=dtype)
    if not is_frame(X):
        return row
    frame = nw.from_numpy(row, backend=nw.get_native_namespace(nw.from_native(X)))
    return relabelled(frame.to_native(), labels_of(X))


@dataclass(frozen=True, eq=False)
class Padding:
    """Turns the selected columns into the table that a model needs, with constants for the rest."""

    #: One row of that table.
    row: Any
    #: Which of its columns are selected.
    selected: Mask

    def __call__(self, X: Any) -> Any:
        # Where each column is, once the constants are appended to the selected ones.
        order = np.argsort(np.argsort(~self.selected, kind="stable"))
        if sparse.issparse(X):
            zeros = type(X)((X.shape[0], np.count_nonzero(~self.selected)), dtype=X.dtype)
            return sparse.hstack([X, zeros], format="csc")[:, order].asformat(X.format)
        again = np.zeros(X.shape[0], dtype=np.intp)
        if not (is_frame(X) and is_frame(self.row)):
            constants = np.asarray(self.row)[:, ~self.selected][again]
            return np.hstack([np.asarray(X), constants])[:, order]
        labels = [label for label, s in zip(labels_of(self.row), self.selected, strict=True) if s]
        X, constants = relabelled(X, labels), take_columns(self.row, np.flatnonzero(~self.selected))
        if self.selected.all():
            return X
        constants = take_rows(constants, again)
        if isinstance(X, pd.DataFrame):
            constants.index = X.index
        parts = [nw.from_native(part, eager_only=True) for part in (X, constants)]
        return take_columns(nw.concat(parts, how="horizontal").to_native(), order)
