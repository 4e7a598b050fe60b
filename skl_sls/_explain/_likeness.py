"""How much features have in common, which says where a substitute is worth looking for."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.utils import gen_batches

from .._data import (
    FeatureMap,
    as_numeric,
    column_kind,
    each_column,
    plain_numbers,
    take_columns,
    take_rows,
)
from .._types import Floats, Indices, Mask

_MAX_ROWS = 2000
_CHUNK = 1000
#: Rarer categories are merged into one.
_MAX_LEVELS = 16
#: The chance that a selected column is taken to be related to any of the unrelated ones.
_FALSE_ALARM = 0.01
#: Partners kept for a selected feature, and for one that was left out.
_MAX_SUBSTITUTES, _MAX_COVERS = 16, 3


#: By feature, the related ones and how much of its variance each holds, the most alike first. A
#: selected feature may have any as partners, and another only selected ones.
Likeness = dict[int, dict[int, float]]


def likeness(X: Any, features: FeatureMap, bits: Mask) -> Likeness:
    """Compare numbers by their ranks, categories as dummies, and groups by their closest columns.

    That is Spearman's rho, the correlation ratio or Cramér's V, squared.
    """
    rows = np.sort(np.random.default_rng(0).permutation(X.shape[0])[:_MAX_ROWS])
    X, columns = take_rows(X, rows), np.flatnonzero(features.allowed)
    chosen = np.flatnonzero(features.columns(bits))
    own, own_members = _basis(take_columns(X, chosen))
    own_widths = own_members.sum(axis=1)[:, None].clip(1)
    own_bits, found = features.bit_of[chosen], []
    for chunk in gen_batches(len(columns), _CHUNK):
        other, members = _basis(take_columns(X, columns[chunk]))
        widths = members.sum(axis=1).clip(1)
        common = own_members @ (own.T @ other) ** 2 @ members.T
        sizes = np.unique(np.append(own_widths, widths))
        bounds = stats.chi2.isf(_FALSE_ALARM / len(columns), np.outer(sizes, sizes))
        bounds = bounds[sizes.searchsorted(own_widths), sizes.searchsorted(widths)]
        # With very few rows no test could tell, but a near copy is plain to see.
        common *= (len(rows) * common > bounds) | (common > 0.95 * np.maximum(own_widths, widths))
        other_bits = features.bit_of[columns[chunk]]
        common *= own_bits[:, None] != other_bits
        covered = (common / widths * ~bits[other_bits]).T
        found += [
            _top(common / own_widths, own_bits, other_bits, _MAX_SUBSTITUTES),
            _top(covered, other_bits, own_bits, _MAX_COVERS),
        ]
    pairs = pd.concat(found).sort_values("share", ascending=False, kind="stable")
    pairs = pairs.drop_duplicates(["bit", "partner"]).groupby("bit").head(_MAX_SUBSTITUTES)
    result: Likeness = {}
    for bit, partner, share in pairs.itertuples(index=False):
        result.setdefault(bit, {})[partner] = share
    return result


def _top(shares: Floats, bits: Indices, partners: Indices, count: int) -> pd.DataFrame:
    """Return the largest shares of each row that are above zero."""
    columns = np.argsort(-shares, axis=1, kind="stable")[:, :count]
    rows, places = np.nonzero(np.take_along_axis(shares, columns, axis=1))
    columns = columns[rows, places]
    found = {"bit": bits[rows], "partner": partners[columns], "share": shares[rows, columns]}
    return pd.DataFrame(found)


def _basis(X: Any) -> tuple[Floats, Any]:
    """Return centred vectors, orthonormal within each column, and by column which are its own."""
    if plain_numbers(X) is None:
        blocks = list(_blocks(X))
        vectors, owners = (
            np.hstack(blocks),
            np.repeat(range(len(blocks)), [b.shape[1] for b in blocks]),
        )
    else:
        vectors, owners = _ranks(X.toarray() if sparse.issparse(X) else X), np.arange(X.shape[1])
    cells = np.ones(len(owners)), (owners, np.arange(len(owners)))
    return vectors, sparse.csr_array(cells, (X.shape[1], len(owners)))


def _blocks(X: Any) -> Iterator[Floats]:
    for column in each_column(X):
        values = as_numeric(column.to_frame())
        if column_kind(column) != "unordered":
            yield _ranks(values)
            continue
        codes: Indices = pd.factorize(values.ravel())[0]
        levels = np.argsort(-np.bincount(codes), kind="stable")[:-1][:_MAX_LEVELS]
        dummies = codes[:, None] == levels
        yield np.linalg.qr(dummies - dummies.mean(axis=0))[0] if levels.size else _ranks(values)


def _ranks(X: Any) -> Floats:
    ranks = stats.rankdata(as_numeric(X), axis=0) - (X.shape[0] + 1) / 2
    return ranks / np.linalg.norm(ranks, axis=0).clip(1e-9)
