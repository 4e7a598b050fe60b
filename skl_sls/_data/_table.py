"""Arrays, sparse matrices and data frames, behind a few functions.

Frames go through narwhals. pandas keeps its own path where a search calls it for every subset,
since narwhals takes ten times as long there.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.utils import _safe_indexing, check_array

from .._types import Floats, Indices

#: Trees work in single precision, and refuse anything larger.
FLOAT32_MAX = float(np.finfo(np.float32).max)

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_TIMES = ("datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period")


def is_frame(X: Any) -> bool:
    """Tell whether ``X`` is a data frame, such as one of pandas, polars or Arrow."""
    if isinstance(X, pd.DataFrame | np.ndarray):
        return isinstance(X, pd.DataFrame)
    return bool(nw.dependencies.is_into_dataframe(X))


def table_kind(X: Any) -> str:
    """Return "array", "sparse", or a frame's library, such as "pandas"."""
    if is_frame(X):
        return str(_frame(X).implementation)
    return "sparse" if sparse.issparse(X) else "array"


def as_table(X: Any) -> Any:
    """Return ``X`` with rows and columns that can be indexed; its values are not judged."""
    if not isinstance(X, pd.DataFrame | np.ndarray):
        if isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame):
            raise TypeError(f"X is a {type(X).__name__}; collect it into a data frame first.")
        if not is_frame(X) and hasattr(X, "column_names") and hasattr(X, "__arrow_c_stream__"):
            X = nw.from_arrow(X, backend="pyarrow").to_native()  # A record batch.
    if is_frame(X):
        if 0 in X.shape:
            raise ValueError(f"X has shape {X.shape}; it needs at least one row and one column.")
        labels = labels_of(X)
        repeated = [name for name, count in Counter(labels).items() if count > 1]
        if repeated:
            raise ValueError(f"X has several columns named {repeated[0]!r}; names must be unique.")
        if len({isinstance(name, str) for name in labels}) > 1:
            raise TypeError(
                "Feature names are only supported if all input features have string names, but X "
                "mixes text with other labels. Use X.columns = X.columns.astype(str)."
            )
        return X
    table = check_array(
        X, dtype=None, accept_sparse=["csr", "csc"], ensure_all_finite=False, input_name="X"
    )
    if isinstance(X, list | tuple) and table.dtype.kind in "US":
        return np.array(X, dtype=object)  # NumPy would turn the numbers among text into text.
    return table


def column_names(X: Any) -> list[str] | None:
    """Return the names of a frame's columns, if all of them are text."""
    if not is_frame(X):
        return None
    labels = labels_of(X)
    return labels if all(isinstance(name, str) for name in labels) else None


def labels_of(X: Any) -> list[Any]:
    """Return a frame's column labels."""
    return X.columns.tolist() if isinstance(X, pd.DataFrame) else _frame(X).columns


def relabelled(X: Any, labels: list[Any]) -> Any:
    """Return a frame with other column labels."""
    old = labels_of(X)
    return X if old == labels else _frame(X).rename(dict(zip(old, labels, strict=True))).to_native()


def _frame(X: Any) -> Any:
    return nw.from_native(X, eager_only=True)


def take_columns(X: Any, columns: Indices) -> Any:
    """Return some columns of a table as the same kind of table."""
    if isinstance(X, pd.DataFrame):
        return X.take(columns, axis=1)
    return _frame(X)[:, columns.tolist()].to_native() if is_frame(X) else X[:, columns]


def take_rows(values: Any, rows: Indices) -> Any:
    """Return some rows of a table, a target or a fit parameter."""
    if isinstance(values, np.ndarray):
        return values[rows]
    if not isinstance(values, pd.DataFrame | pd.Series):
        wrapped = nw.from_native(values, allow_series=True, pass_through=True)
        if isinstance(wrapped, nw.DataFrame | nw.Series):
            return wrapped[rows].to_native()
    return _safe_indexing(values, rows)


def plain_numbers(X: Any) -> Any | None:
    """Return a table of plain numbers as an array or a sparse matrix, and any other as None."""
    if isinstance(X, pd.DataFrame):
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in X.dtypes)
        if not plain:
            return None
        return X.to_numpy(dtype=np.result_type(*set(X.dtypes)))
    if is_frame(X):
        frame = _frame(X)
        plain = all(dtype.is_integer() or dtype.is_float() for dtype in frame.schema.dtypes())
        return frame.to_numpy() if plain else None
    return X if X.dtype.kind in "biuf" else None


def value_range(numbers: Any) -> tuple[float, float]:
    """Return bounds on zero and the values of `plain_numbers`; NaN if any value is."""
    values = numbers.data if sparse.issparse(numbers) else numbers
    return float(values.min(initial=0)), float(values.max(initial=0))


def is_tame(numbers: Any) -> bool:
    """Tell whether all of `plain_numbers` are finite, in single precision too."""
    low, high = value_range(numbers)
    return low >= -FLOAT32_MAX and high <= FLOAT32_MAX


def as_numeric(X: Any, *, missing_apart: bool = False) -> Any:
    """Return any table as finite floats, for rankings only: no score may depend on them.

    Text and categories become codes, dates become numbers, a missing value becomes its column's
    median and an infinity its extreme. A clean float array is returned itself, and sparse stays
    sparse. With ``missing_apart`` a missing value lies below all others, and so differs from them.
    """
    numbers = plain_numbers(X)
    if numbers is not None and is_tame(numbers):
        return numbers if numbers.dtype in (np.float32, np.float64) else numbers.astype(float)
    if sparse.issparse(X):
        X = X.astype(float)
        X.data = np.nan_to_num(X.data).clip(-FLOAT32_MAX, FLOAT32_MAX)
        return X
    result = np.empty(X.shape, order="F")
    for position, column in enumerate(each_column(X)):
        result[:, position] = _filled(as_floats(column), missing_apart)
    return result


def each_column(X: Any) -> Iterator[pd.Series]:
    """Yield the columns of a dense table."""
    if isinstance(X, pd.DataFrame):
        return (column for _, column in X.items())
    if is_frame(X):
        arrays = ((column.name, _values(column)) for column in _frame(X).iter_columns())
        return (pd.Series(list(v) if v.ndim > 1 else v, name=name) for name, v in arrays)
    return (pd.Series(column) for column in X.T)


def with_nulls(values: Any) -> Any:
    """Return an Arrow column as an array that has its nulls, and anything else as it is."""
    if not nw.dependencies.is_pyarrow_chunked_array(values):
        return values
    return _values(nw.from_native(values, series_only=True))


def _values(column: Any) -> Any:
    if column.dtype == nw.Categorical and column.null_count():
        # Arrow's to_numpy would turn them into the last category.
        return np.array(column.to_list(), dtype=object)
    return column.to_numpy()


def label_numbers(labels: Any) -> Indices:
    """Number groups or classes as they first appear. A missing label gets a number too."""
    return pd.factorize(np.asarray(labels).ravel(), use_na_sentinel=False)[0]


def column_kind(column: pd.Series) -> str:
    """Return "number", "time", "ordered" or "unordered"."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "ordered" if column.dtype.ordered else "unordered"
    if types.is_complex_dtype(column):
        return "unordered"
    if types.is_numeric_dtype(column):
        return "number"
    content = types.infer_dtype(column.dropna())
    return "number" if content in _NUMBERS else "time" if content in _TIMES else "unordered"


def as_floats(column: pd.Series) -> Floats:
    """Return numbers, the ranks of ordered values, or the codes of unordered ones."""
    kind = column_kind(column)
    if kind == "number":
        return column.to_numpy(dtype=float, na_value=np.nan)
    if kind == "unordered":
        # Through text, since cells such as lists cannot be hashed. Missing is a category too.
        cells = column.map(repr) if column.dtype == object else column
        return pd.factorize(cells, use_na_sentinel=False)[0].astype(float)
    if column.dtype == object:
        column = column.map(str, na_action="ignore")  # Naive and zoned times do not compare.
    codes = pd.factorize(column, sort=True)[0]
    return np.where(codes < 0, np.nan, codes)


def _filled(values: Floats, missing_apart: bool) -> Floats:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return np.zeros_like(values)
    largest = np.abs(finite).max()
    if largest > FLOAT32_MAX:
        values, finite = values / largest, finite / largest
    if missing_apart:
        filler = finite.min() - (np.ptp(finite) or largest or 1) / 2
    else:
        filler = np.median(finite)
    return np.nan_to_num(values, nan=filler, neginf=finite.min(), posinf=finite.max())
