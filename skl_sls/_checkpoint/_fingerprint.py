"""Describe objects by text that is the same in any process, and differs when they do.

A hash of the pickle would not do: it changes with a frame's memory layout and a library's version,
fails on lambdas, and cannot say what differs. Code is described by its name alone: whether it
still gives the same scores is found out by running it.
"""

import inspect
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import partial
from hashlib import sha256
from numbers import Integral, Real
from types import MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionDtype
from scipy import sparse

from .._data import is_frame
from .._types import Fold

#: An estimator's parameters that do not change what it learns.
_HOW_TO_RUN = ("n_jobs", "verbose", "verbosity", "memory", "pre_dispatch")
#: Marks code that only running it can tell from other code of that name.
CODE = "<code>"
_BLOCK_BYTES = 2**24


def digest(parts: Iterable[Any]) -> str:
    """Return a short hash of some texts and contiguous arrays."""
    state = sha256()
    for part in parts:
        state.update(f"{part}\0".encode(errors="backslashreplace") if type(part) is str else part)
    return state.hexdigest()[:16]


def folds_digest(folds: list[Fold]) -> str:
    """Return a short hash of some folds."""
    return digest(part for fold in folds for rows in fold for part in ("", rows.astype("<i8")))


def describe_data(value: Any) -> str:
    """Describe a table, a target or a fit parameter, and give away none of its values."""
    if _is_table(value):
        return describe(value)
    text = describe(value)
    hashed = f"{type(value).__name__} #{digest([text])}"
    return f"{hashed} {CODE}" if CODE in text else hashed


def changed_parameters(estimator: Any, ignored: Collection[str]) -> dict[str, Any]:
    """Return the parameters that are not at their defaults, to which a later release may add."""
    signature = inspect.signature(type(estimator).__init__).parameters
    # Parameters that arrive through **kwargs, as in XGBoost, are None until they are set.
    defaults = {name: parameter.default for name, parameter in signature.items()}
    return {
        name: value
        for name, value in sorted(estimator.get_params(deep=False).items())
        if name not in ignored and not _same(value, defaults.get(name))
    }


def describe(value: Any, outer: tuple[int, ...] = ()) -> str:
    """Describe anything; ``outer`` holds the objects that it is part of."""
    if id(value) in outer:
        return "..."
    inner = partial(describe, outer=(*outer, id(value)))

    def call(name: str, fields: Mapping[str, Any]) -> str:
        return f"{name}({', '.join(f'{key}={inner(fields[key])}' for key in sorted(fields))})"

    kind = type(value).__name__
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bytes | Integral | Real | range | slice):
        return repr(value)
    if _is_table(value):
        return f"{'x'.join(map(str, value.shape))} values #{digest(_contents(value))}"
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{inner(k)}: {inner(v)}" for k, v in value.items())) + "}"
    if isinstance(value, Set):
        return "{" + ", ".join(sorted(map(inner, value))) + "}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(map(inner, value)) + "]"
    if isinstance(value, np.random.RandomState):
        return f"{kind} #{digest([inner(value.get_state())])}"
    if isinstance(value, np.random.Generator):
        return f"{kind} #{digest([inner(value.bit_generator.state)])}"
    if isinstance(value, partial):
        return call(f"partial({inner(value.func)}, {inner(value.args)})", value.keywords)
    if isinstance(value, type | ModuleType):
        return value.__name__
    if hasattr(value, "get_params") and hasattr(value, "fit"):
        return call(kind, changed_parameters(value, _HOW_TO_RUN))
    if _is_own_code(value):
        return f"{getattr(value, '__name__', kind)} {CODE}"
    if isinstance(value, MethodType):
        return f"{inner(value.__self__)}.{value.__name__}"
    if callable(value) and hasattr(value, "__name__"):
        return value.__name__
    if hasattr(value, "__dict__"):
        return call(kind, vars(value))
    text = repr(value)
    return kind if " at 0x" in text else text


def _same(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and repr(value) == repr(default))


def _is_table(value: Any) -> bool:
    is_array = hasattr(type(value), "__array__") and hasattr(type(value), "shape")
    return is_array or sparse.issparse(value)


def _contents(table: Any) -> Iterator[Any]:
    if sparse.issparse(table):
        table = table.tocsr(copy=True)
        table.sum_duplicates()
        yield from (table.indptr.astype("<i8"), table.indices.astype("<i8"))
        yield from _contents(table.data)
    elif is_frame(table) and hasattr(table, "dtypes"):  # An Arrow table counts as its array.
        pandas = isinstance(table, pd.DataFrame)
        for column in (column for _, column in table.items()) if pandas else table:
            yield repr(column.name)
            yield from _values(column)
    else:
        yield from _values(np.asarray(table) if is_frame(table) else table)
    if isinstance(table, pd.DataFrame | pd.Series):
        yield from _values(table.index)


def _values(values: Any) -> Iterator[Any]:
    yield str(values.dtype)
    if isinstance(values.dtype, pd.CategoricalDtype):
        yield repr((values.dtype.categories.tolist(), values.dtype.ordered))
    # Nullable integers would otherwise be rounded to floats.
    exact = isinstance(values.dtype, ExtensionDtype) and values.dtype.kind in "iu"
    array = np.atleast_1d(values.to_numpy(dtype=object) if exact else np.asarray(values))
    # In blocks, so that a table in column order is never copied whole.
    step = max(1, _BLOCK_BYTES // max(1, array[:1].nbytes))
    for start in range(0, len(array), step):
        block = array[start : start + step].ravel()
        if block.dtype.hasobject:
            yield "\0".join(repr(cell) if type(cell) is str else describe(cell) for cell in block)
        else:
            yield block.view(np.uint8)


def _is_own_code(value: Any) -> bool:
    """Tell whether a callable's name may leave open what it does."""
    library = (getattr(value, "__module__", None) or "numpy").partition(".")[0]
    is_local = "<" in getattr(value, "__qualname__", "")
    return callable(value) and (is_local or library not in ("sklearn", "numpy", "scipy"))
