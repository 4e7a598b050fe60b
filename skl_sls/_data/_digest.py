"""A few numbers that tell whether rows were among those of a fit, and give none of their values.

Each row is hashed to 32 bits, and the smallest hashes are kept (a bottom-k sketch). Stored
selectors hold the digest, so the hash must not change.
"""

from hashlib import shake_128
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import gen_batches

from .._types import Mask
from ._table import column_kind, each_column, plain_numbers, take_columns, take_rows

Hashes = NDArray[np.uint32]

_KEPT = 512
_CHUNK_CELLS = 2**21
#: With fewer rows that the digest can speak for, an overlap could well go unnoticed.
_LEAST_PROBES = 5


def row_hashes(X: Any, columns: Mask) -> Hashes:
    """Hash the rows of some columns, alike for any kind of table and any dtype of a column."""
    table = X.tocsr() if sparse.issparse(X) else X
    n_rows, positions = table.shape[0], np.flatnonzero(columns)
    keys = np.frombuffer(shake_128().digest(8 * len(positions)), "<u8") | np.uint64(1)
    sums = np.zeros(n_rows, np.uint64)
    step = n_rows if sparse.issparse(X) else max(_CHUNK_CELLS // len(columns), 256)
    for rows in gen_batches(n_rows, step):
        part = take_rows(table, np.arange(rows.start, rows.stop))
        part = part if columns.all() else take_columns(part, positions)
        if sparse.issparse(part):
            part.sum_duplicates()
            cells = _bits(part.data).astype(np.uint64), part.indices, part.indptr
            sums[rows] = sparse.csr_array(cells, part.shape) @ keys
        elif (numbers := plain_numbers(part)) is not None:
            sums[rows] = np.einsum("ij,j->i", _bits(numbers), keys)
        else:
            for key, column in zip(keys, each_column(part), strict=True):
                sums[rows] += cell_hashes(column).astype(np.uint64) * key
    # The finaliser of SplitMix64.
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        sums = (sums ^ (sums >> np.uint64(shift))) * np.uint64(factor)
    return (sums >> np.uint64(32)).astype(np.uint32)


def digest_rows(hashes: Hashes) -> Hashes:
    """Return a checksum, the number of rows, how many have no equal, and the smallest hashes."""
    distinct, counts = np.unique(hashes, return_counts=True)
    head = np.array([_checksum(hashes), len(hashes), np.count_nonzero(counts == 1)])
    # Where all hashes fit, the padding makes the digest speak for every row.
    kept = np.append(distinct[:_KEPT], np.full(_KEPT, 2**32 - 1))[:_KEPT]
    return np.append(head, kept).astype(np.uint32)


def same_rows(digest: Hashes, hashes: Hashes) -> bool:
    """Tell whether these are the digest's rows, in their order."""
    return bool(digest[0] == _checksum(hashes))


def share_seen(digest: Hashes, hashes: Hashes) -> float:
    """Estimate the share of these rows that the digest was made from; NaN if it cannot tell."""
    (_, n_rows, n_single), kept = digest[:3].tolist(), digest[3:]
    probes = np.unique(hashes[hashes <= kept[-1]])
    # A new row equals an old one about as often as the old ones equal each other (Good, 1953).
    fresh = n_single / n_rows
    if len(probes) * fresh < min(_LEAST_PROBES, len(hashes) / 2):
        return np.nan
    found = np.isin(hashes[hashes <= kept[-1]], kept).mean()
    # Old rows without any repeat leave room for one in about as many new ones, and hashes collide.
    rate = 1 - n_single / (n_rows + 1) + n_rows / 2**32
    by_chance = rate + 3 * np.sqrt(rate * max(1 - rate, 0) / len(probes)) + 1 / len(probes)
    return float(1 - (1 - found) / fresh) if found > by_chance or found == 1 else 0.0


def _checksum(hashes: Hashes) -> int:
    return crc32(hashes.astype("<u4").tobytes())


def _bits(numbers: NDArray[np.generic]) -> Hashes:
    """Return the bits of numbers in single precision, with one kind of zero and of NaN."""
    with np.errstate(all="ignore"):
        singles = numbers.astype(np.float32) + np.float32(0)
    singles[np.isnan(singles)] = np.nan
    return singles.view(np.uint32)


def table_hashes(X: Any) -> Hashes:
    """Return the `cell_hashes` of a dense table, with a row for each column."""
    if (numbers := plain_numbers(X)) is not None:
        return _bits(numbers).T
    return np.array([cell_hashes(column) for column in each_column(X)], dtype=np.uint32)


def cell_hashes(column: pd.Series) -> Hashes:
    """Hash each value of a column, alike for any dtype."""
    missing = _bits(np.array([np.nan]))
    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.append(cell_hashes(pd.Series(column.cat.categories)), missing)[column.cat.codes]
    if column_kind(column) == "number":
        return _bits(column.to_numpy(dtype=float, na_value=np.nan))
    # Through text, since cells such as lists cannot be hashed.
    codes, values = pd.factorize(
        column.map(str, na_action="ignore") if column.dtype == object else column
    )
    hashes = [crc32(str(value).encode(errors="backslashreplace")) for value in values]
    return np.append(np.array(hashes, np.uint32), missing)[codes]
