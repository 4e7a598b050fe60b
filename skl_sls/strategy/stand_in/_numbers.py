"""Some rows of a table and its target as plain, standardised numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.sparsefuncs import mean_variance_axis

from ..._types import Floats, Indices, Singles

_CHUNK_CELLS = 2**20


@dataclass(frozen=True)
class Numbers:
    """What a linear ranking sees."""

    #: Finite floats, dense or CSC.
    X: Any
    #: A column for each output.
    outputs: Floats
    #: They have a mean of 1.
    weights: Floats

    @cached_property
    def target(self) -> Singles:
        """The outputs standardised, and times the root of the weights."""
        return standardised(self.outputs, self.weights, rooted=True)

    def columns(self, which: Any) -> Singles:
        """Return some columns standardised, and times the root of the weights."""
        return standardised(_dense(self.X[:, which]), self.weights, rooted=True)

    def marginal(self) -> Floats:
        """Return how much of the target each column explains alone; without one, its variance."""
        if not self.outputs.size:
            return self._by_chunk(lambda part: _dense(self.X[:, part]).var(axis=0))
        if not sparse.issparse(self.X):
            return self._by_chunk(lambda part: ((self.columns(part).T @ self.target) ** 2).sum(1))
        X = self.X.astype(float)
        variances = mean_variance_axis(X, 0, self.weights)[1]
        products = X.T @ (self.target * np.sqrt(self.weights)[:, None])
        return (products**2).sum(axis=1) / np.where(variances > 0, variances, np.inf)

    def trust(self, groups: Indices) -> Floats:
        """Return the share of each column's tie to the target that groups of rows bear out.

        A column that is constant within groups has only as many observations as there are groups.
        Its gain is divided by its design effect, the cluster-robust variance over the plain one,
        unless more is left after taking off what the luckiest of all columns would get.
        """
        members = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))
        luck, tiny = 2 * np.log(self.X.shape[1] + 1), np.finfo(np.float32).tiny

        def shares(part: slice) -> Floats:
            X, gain, by_group, by_row = self.columns(part), tiny, tiny, tiny
            for output in self.target.T:
                products = X * output[:, None]
                gain = gain + products.sum(axis=0, dtype=float) ** 2
                products -= products.mean(axis=0)
                by_group = by_group + ((members @ products) ** 2).sum(axis=0)
                by_row = by_row + (products**2).sum(axis=0, dtype=float)
            return np.maximum(by_row / by_group, 1 - luck * by_group / gain).clip(tiny, 1)

        return self._by_chunk(shares)

    def _by_chunk(self, function: Callable[[slice], Any]) -> Floats:
        n_rows, n_columns = self.X.shape
        chunks = gen_batches(n_columns, max(_CHUNK_CELLS // n_rows, 16))
        return np.concatenate([function(chunk) for chunk in chunks]).astype(float)


def _dense(X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) else X


def standardised(X: Any, weights: Floats, *, rooted: bool) -> Singles:
    """Return columns of mean 0 and variance 1, and if ``rooted`` times the root of the weights."""
    # From the first row, a constant column is exactly zero.
    X = np.subtract(X, X[0], dtype=float, order="C")
    X -= weights @ X / len(X)
    spread = np.sqrt(np.einsum("i,ij,ij->j", weights, X, X) / len(X))
    X /= np.where(spread > 0, spread, np.inf)
    if rooted:
        X *= np.sqrt(weights)[:, None]
    return X.astype(np.float32)
