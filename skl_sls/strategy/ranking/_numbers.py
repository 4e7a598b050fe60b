"""Some rows of a table and its target as plain, standardised numbers, for the rankings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import gen_batches

from ..._data import as_numeric
from ..._types import Floats, Indices, Singles

#: One output: row ``i`` has ``values[i]`` in position ``slots[i]`` and zero elsewhere. That is a
#: class as one-hot, or a number in the only position.
Output = tuple[Indices, Singles]

#: Beyond this many, classes share positions.
_MAX_SLOTS = 100
_CHUNK_CELLS = 2**20


@dataclass(frozen=True)
class Numbers:
    """What a ranking sees."""

    #: Finite floats, dense or sparse.
    X: Any
    #: For each column, the bit that decides it, or -1 if it is always included.
    bits: Indices
    outputs: list[Output]
    #: They have a mean of 1.
    weights: Floats

    @cached_property
    def target(self) -> Singles:
        """All outputs side by side, standardised, and times the root of the weights."""
        parts = [np.eye(slots.max() + 1)[slots] * values[:, None] for slots, values in self.outputs]
        return _standardised(np.hstack(parts), self.weights, rooted=True)

    def columns(self, which: Any, *, rooted: bool = True) -> Singles:
        """Return some columns standardised, and if ``rooted`` times the root of the weights."""
        X = self.X[:, which]
        return _standardised(X.toarray() if sparse.issparse(X) else X, self.weights, rooted=rooted)

    def marginal(self) -> Floats:
        """Return how much of the target each column explains alone; without one, its variance."""
        if not self.outputs:
            return self._by_chunk(lambda part: _dense(self.X[:, part]).var(axis=0))
        return self._by_chunk(lambda part: ((self.columns(part).T @ self.target) ** 2).sum(axis=1))

    def design_effects(self, groups: Indices) -> Floats:
        """Return by what factor the groups widen the variance of each column's tie to the target.

        It is the cluster-robust variance over the plain one: a column that is constant within
        groups has as many observations as there are groups.
        """
        members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))

        def effects(part: slice) -> Floats:
            X, by_group, by_row = self.columns(part), 0.0, np.finfo(float).tiny
            for output in self.target.T:
                products = X * output[:, None]
                products -= products.mean(axis=0)
                by_group += ((members @ products) ** 2).sum(axis=0)
                by_row += (products**2).sum(axis=0, dtype=float)
            return np.maximum(by_group / by_row, 1)

        return self._by_chunk(effects)

    def _by_chunk(self, function: Any) -> Floats:
        n_rows, n_columns = self.X.shape
        chunks = gen_batches(n_columns, max(_CHUNK_CELLS // n_rows, 16))
        return np.concatenate([function(chunk) for chunk in chunks]).astype(float)


def outputs_of(y: Any, *, classes: bool) -> list[Output]:
    """Return each column of a target, or each field of a structured one."""
    if y is None:
        return []
    y = np.asarray(_dense(y))
    columns = [y[name] for name in y.dtype.names] if y.dtype.names else y.reshape(len(y), -1).T
    outputs = []
    for column in columns:
        if classes or column.dtype.kind in "US":
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            outputs.append((codes % _MAX_SLOTS, np.ones(len(y), np.float32)))
        else:
            values = _standardised(as_numeric(column[:, None]), np.ones(len(y)), rooted=False)
            outputs.append((np.zeros(len(y), np.intp), values.ravel()))
    return outputs


def _dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def _standardised(X: Any, weights: Floats, *, rooted: bool) -> Singles:
    # From the first row, a constant column is exactly zero.
    X = np.subtract(X, X[0], dtype=float, order="C")
    X -= weights @ X / len(X)
    spread = np.sqrt(np.einsum("i,ij,ij->j", weights, X, X) / len(X))
    X /= np.where(spread > 0, spread, np.inf)
    if rooted:
        X *= np.sqrt(weights)[:, None]
    return X.astype(np.float32)
