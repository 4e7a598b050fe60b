"""What a table may hold that some estimators cannot read, and in which columns."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ._table import FLOAT32_MAX, column_kind, each_column, take_rows

MISSING, INFINITIES, NEGATIVES = "missing values", "infinite or huge values", "negative values"
DATES, TEXT = "dates or times", "text or categories"


def find_flaws(X: Any) -> dict[str, list[int]]:
    """Return the positions of the columns that hold each kind of flaw."""
    if sparse.issparse(X):
        cells = X.tocoo()
        found = _flawed_numbers(cells.data)
        return {flaw: np.unique(cells.col[at]).tolist() for flaw, at in found.items() if at.any()}
    flaws = defaultdict(list)
    for position, column in enumerate(each_column(X)):
        kind = column_kind(column)
        if kind == "number":
            found = _flawed_numbers(column.to_numpy(dtype=float, na_value=np.nan))
        else:
            found = {MISSING: column.isna(), DATES if kind == "time" else TEXT: True}
        for flaw in (flaw for flaw, at in found.items() if np.any(at)):
            flaws[flaw].append(position)
    return dict(flaws)


def _flawed_numbers(values: Any) -> dict[str, Any]:
    return {
        MISSING: np.isnan(values),
        INFINITIES: np.abs(values.astype(float)) > FLOAT32_MAX,
        NEGATIVES: values < 0,
    }


def is_constant(X: Any) -> bool:
    """Tell whether all the rows of a table are the same."""
    if sparse.issparse(X):
        return not (X.max(axis=0) != X.min(axis=0)).nnz
    # Two rows settle it for nearly every table.
    ends = take_rows(X, np.array([0, X.shape[0] - 1]))
    return all(_is_one_value(column) for part in (ends, X) for column in each_column(part))


def _is_one_value(column: pd.Series) -> bool:
    # Through text, since cells such as lists cannot be hashed.
    return (column.map(repr) if column.dtype == object else column).nunique(dropna=False) == 1
