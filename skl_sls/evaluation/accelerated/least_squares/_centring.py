"""Centred and weighted training rows, without a copy of them for each fold.

Least squares depends on the rows only through the inner products between the columns. A tall
table is therefore read once, a run of rows at a time, and replaced by a square one with the same
products. A wide table's columns are centred when they are asked for.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ...._types import Floats, Indices
from ..._family import Unsupported
from ..numerics import Rows, runs

#: A table is tall if it has this many rows for each column.
_TALL = 2


class Centred(NamedTuple):
    """Columns and targets that have the inner products of the centred, weighted ones."""

    #: Returns these columns, as the rows of a new array.
    columns: Callable[[Indices], Floats]
    Y: Floats
    #: By group and column, and by target.
    X_means: Floats
    Y_means: Floats


class _Summary(NamedTuple):
    """Some rows' total weight, their means, and rows with their products about those means."""

    weight: float
    means: Floats
    rows: Floats


def centred(X: Rows, Y: Floats, weights: Floats | None, *, centre: bool, exact: bool) -> Centred:
    """Take off the means if ``centre``. If ``exact``, small singular values keep their digits."""
    n_rows, n_columns = X.shape
    if n_rows < _TALL * (n_columns + Y.shape[1]):
        targets = _summary(Y.copy(), weights, centre)
        means = np.zeros((1, n_columns))
        for run in runs(n_columns if centre else 0, n_rows):
            means[0, run] = _summary(X.table[X.rows, run].astype(float), weights, True).means
        return Centred(_on_demand(X, means, 0, weights), targets.rows, means, targets.means)

    parts = []
    for key, at in _parts(X):
        # A test fold's summary serves every fold that trains on it with these targets and weights.
        given: tuple[Any, Any] = Y[at], None if weights is None else weights[at]
        known = X.shared.get(key)
        if known is None or not all(map(np.array_equal, given, known[0], strict=False)):
            known = given, _summarise(Rows(X.table, X.rows[at]), *given, centre, exact)
        if key >= 0:
            X.shared[key] = known
        parts.append(known[1])
    _, means, rows = parts[0] if len(parts) == 1 else _merge(parts, centre, exact)
    by_column = np.ascontiguousarray(rows[:, :n_columns].T)
    return Centred(
        by_column.__getitem__,
        rows[:, n_columns:].copy(),
        means[None, :n_columns],
        means[n_columns:],
    )


def centred_by_class(X: Rows, labels: Indices) -> Centred:
    """Take off each class's own means. There are no targets."""
    (n_rows, n_columns), nothing = X.shape, np.empty((len(X), 0))
    # Measured from one of its own values, a column that is constant in a class stays exactly so.
    firsts, counts = np.unique(labels, return_index=True, return_counts=True)[1:]
    origins = X.table[X.rows[firsts]].astype(float)

    def blocks(centres: Floats, least: int) -> Iterator[tuple[Indices, Floats]]:
        for run in runs(n_rows, n_columns, least=least):
            yield labels[run], X.table[X.rows[run]] - centres[labels[run]]

    sums = np.zeros_like(origins)
    for own, block in blocks(origins, 1):
        present, places = np.unique(own, return_inverse=True)
        members = sparse.csr_array((np.ones(len(own)), (places, np.arange(len(own)))))
        sums[present] += members @ block
    means = origins + sums / counts[:, None]
    if n_rows < _TALL * n_columns:
        return Centred(_on_demand(X, means, labels, None), nothing, means, np.empty(0))
    centred_blocks = (block for _, block in blocks(means, _TALL * n_columns))
    rows = _shrink(chain([np.empty((0, n_columns))], centred_blocks), exact=True)
    return Centred(rows.T.copy().__getitem__, nothing[: len(rows)], means, np.empty(0))


def _on_demand(
    X: Rows, means: Floats, groups: Indices | int, weights: Floats | None
) -> Callable[[Indices], Floats]:
    def columns(wanted: Indices) -> Floats:
        result = np.empty((len(wanted), len(X)))
        for run in runs(len(wanted), len(X), least=64):
            result[run] = (X.columns(wanted[run]) - means[:, wanted[run]][groups]).T
        if weights is not None:
            result *= np.sqrt(weights)
        return result

    return columns


def _parts(X: Rows) -> Iterator[tuple[int, Indices]]:
    """Split positions in ``X`` into whole test folds, each with its number, and the rest, with -1.

    Adding up the other folds costs as little as taking one off the whole, and cancels no digits.
    """
    position = np.full(len(X.table), -1)
    position[X.rows] = np.arange(len(X))
    # One more entry at the end, for the rows that are not in X.
    is_left = np.append(np.ones(len(X), dtype=bool), False)
    for key, test in enumerate(X.tests):
        if len(test) < _TALL * X.shape[1]:
            continue
        at = position[test]
        if is_left[at].all() and np.bincount(at).max() == 1:
            is_left[at] = False
            yield key, at
    if is_left.any():
        yield -1, np.flatnonzero(is_left)


def _summarise(X: Rows, Y: Floats, weights: Floats | None, centre: bool, exact: bool) -> _Summary:
    def each_run() -> Iterator[_Summary]:
        for run in runs(len(X), X.shape[1], least=_TALL * X.shape[1]):
            rows = np.concatenate([X.table[X.rows[run]], Y[run]], axis=1, dtype=float)
            yield _summary(rows, None if weights is None else weights[run], centre)

    return _merge(each_run(), centre, exact)


def _summary(rows: Floats, weights: Floats | None, centre: bool) -> _Summary:
    """Centre and weight ``rows`` in place."""
    shares = np.ones(len(rows)) if weights is None else weights
    total, means = float(shares.sum()), np.zeros(rows.shape[1])
    if centre and total:
        # Measured from one of its own values, a constant column becomes exactly zero.
        means += rows[shares.argmax()]
        rows -= means
        rows -= (rest := shares @ rows / total)
        means += rest
    if weights is not None:
        rows *= np.sqrt(weights)[:, None]
    return _Summary(total, means, rows)


def _merge(parts: Iterable[_Summary], centre: bool, exact: bool) -> _Summary:
    """Join summaries: the spread within each part, and that between their means."""
    weights, means, between = [], [], []

    def blocks() -> Iterator[Floats]:
        for part in parts:
            weights.append(part.weight)
            means.append(part.means)
            yield part.rows
        between.append(_summary(np.array(means), np.array(weights), centre))
        yield between[0].rows

    rows = _shrink(blocks(), exact)
    return between[0]._replace(rows=rows)


def _shrink(blocks: Iterator[Floats], exact: bool) -> Floats:
    """Return at most as many rows as columns, with the same products between columns as all."""
    first: Any = next(blocks)
    if exact:
        for block in blocks:
            first = np.linalg.qr(np.vstack([first, block]), mode="r")
        return first
    # Four times as fast, and as accurate as scikit-learn's own Gram matrix.
    with np.errstate(all="ignore"):
        gram = first.T @ first
        for block in blocks:
            gram += block.T @ block
    if not np.isfinite(gram).all():
        raise Unsupported("X or y has values so large that their squares overflow")
    norms = np.sqrt(gram.diagonal())
    divisors = np.where(norms > 0, norms, 1)
    factor, order, rank, _ = lapack.dpstrf(gram / divisors / divisors[:, None], tol=1e-15)
    rows = np.zeros_like(gram)
    rows[:rank, order - 1] = np.triu(factor[:rank])
    return rows * norms
