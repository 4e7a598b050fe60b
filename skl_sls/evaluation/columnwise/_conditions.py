"""Which subsets get the same columns from their own preprocessing as from the shared one."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._types import Floats, Indices, Mask


class Stack(NamedTuple):
    """A ColumnTransformer's output, which is sparse if few enough of its values are stored."""

    #: Where `Conditions` counts its sparse columns; its stored and all its values come next.
    at: int
    threshold: float
    is_sparse: bool


class Conditions:
    """Rules on sums over a subset's columns, so that they are quick to test for its neighbours."""

    def __init__(self, n_columns: int) -> None:
        #: By column of ``X`` and sum.
        self.terms = np.zeros((n_columns, 0))
        self._needs: list[int] = []
        self._fixed: list[Stack] = []
        #: The stack that decides whether the model gets a sparse matrix, if one does.
        self.last: Stack | None = None
        #: Whether it gets one for every subset.
        self.always_sparse = False

    def require(self, present: Indices, needed: Indices) -> None:
        """Rule out the subsets that have one of the ``present`` columns, but no ``needed`` one."""
        if not np.isin(present, needed).all():
            self._needs.append(self._count(present))
            self._count(needed)

    def keep_type(self, dtypes: list[Any], sources: Indices, *, no_bool: bool = False) -> None:
        """Rule out the subsets whose columns, when joined, have another type than all of these.

        Integers count as float64, which holds the same values, but float32 and text do not.
        """
        kinds = {dtype: numpy_type(dtype) for dtype in set(dtypes)}
        if len(kinds) < 2:
            return
        common = np.result_type(*kinds.values())
        floats = [kind for kind in kinds.values() if kind.kind == "f"]

        def sets_type(kind: np.dtype[Any]) -> bool:
            if common.kind == "O" or (common.itemsize < 8 and common.kind == "f"):
                return kind == common
            if no_bool and kind.kind == "b":
                return False
            return all(np.result_type(kind, other) == common for other in floats)

        decides = {dtype: sets_type(kind) for dtype, kind in kinds.items()}
        self.require(sources, sources[[decides[dtype] for dtype in dtypes]])

    def stack(
        self, sources: Indices, is_sparse: Mask, stored: Indices, n_rows: int, fitted: Any
    ) -> None:
        """Note a ColumnTransformer's output, with the format and stored values of each column."""
        if is_sparse.any():
            at = self._count(sources, is_sparse)
            self._count(sources, stored)
            self._count(sources, np.full(len(sources), n_rows))
            self.last = Stack(at, fitted.sparse_threshold, fitted.sparse_output_)

    def fix_format(self) -> None:
        """Rule out the subsets for which the last stack's format is not that for all columns."""
        if self.last is not None:
            self._fixed.append(self.last)
            self.last = None

    def judge(self, sums: Floats) -> tuple[Mask, Mask]:
        """Tell, from each subset's sums of `terms`, whether it passes, and if it is sparse."""
        passes = np.ones(len(sums), dtype=bool)
        for at in self._needs:
            passes &= (sums[:, at] == 0) | (sums[:, at + 1] > 0)
        for stack in self._fixed:
            passes &= (sums[:, stack.at + 2] == 0) | (_is_sparse(stack, sums) == stack.is_sparse)
        if self.last is None:
            return passes, np.full(len(sums), self.always_sparse)
        return passes, _is_sparse(self.last, sums)

    def _count(self, columns: Indices, amounts: Any = None) -> int:
        self.terms = np.column_stack([self.terms, np.bincount(columns, amounts, len(self.terms))])
        return self.terms.shape[1] - 1


def _is_sparse(stack: Stack, sums: Floats) -> Mask:
    n_sparse, stored, size = sums[:, stack.at : stack.at + 3].T
    return (n_sparse > 0) & (stored / np.maximum(size, 1) < stack.threshold)


def numpy_type(dtype: Any) -> np.dtype[Any]:
    """Return the type in which scikit-learn reads a column: a number's, or else ``object``."""
    if isinstance(dtype, pd.CategoricalDtype):
        dtype = dtype.categories.dtype
    if getattr(dtype, "kind", "O") not in "biuf":
        return np.dtype(object)
    return dtype if isinstance(dtype, np.dtype) else np.dtype(float)  # Nullable numbers.
