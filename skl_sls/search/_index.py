"""Which row of a table, such as the history, holds a subset."""

from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from .._types import Indices, Mask

Keys = NDArray[np.uint64]


class SubsetIndex:
    """Maps subsets to rows by Zobrist hashing, so that a neighbour's key costs one XOR.

    Keys are exact up to 64 bits. Beyond that, two of a million subsets share a key in about one
    run of 40 million.
    """

    def __init__(self, n_bits: int) -> None:
        if n_bits <= 64:
            codes = np.uint64(1) << np.arange(n_bits, dtype=np.uint64)
        else:
            codes = np.random.PCG64(0).random_raw(n_bits)
        # The last code is the one that NO_FLIP selects.
        self._codes = np.append(codes, np.uint64(0))
        # A dict is quickest but takes over 100 bytes an entry; sorted arrays take 16.
        self._recent: dict[int, int] = {}
        self._keys = np.zeros(0, dtype=np.uint64)
        self._rows = np.zeros(0, dtype=np.intp)

    def keys(self, base: Mask, flips: Indices) -> Keys:
        """Return the key of ``base`` with each flip."""
        return self._codes[flips] ^ np.bitwise_xor.reduce(self._codes[:-1][base])

    def find(self, keys: Keys) -> Indices:
        """Return each key's row, or -1."""
        rows = np.fromiter(map(self._recent.get, keys.tolist(), repeat(-1)), np.intp, len(keys))
        if self._keys.size:
            places = np.minimum(self._keys.searchsorted(keys), self._keys.size - 1)
            rows = np.where(self._keys[places] == keys, self._rows[places], rows)
        return rows

    def add(self, keys: Keys, first_row: int) -> None:
        """Note that ``keys`` are in consecutive rows."""
        self._recent.update(
            zip(keys.tolist(), range(first_row, first_row + len(keys)), strict=True)
        )
        if len(self._recent) > max(4096, self._keys.size // 8):
            keys = np.concatenate([self._keys, np.fromiter(self._recent, np.uint64)])
            rows = np.concatenate([self._rows, np.fromiter(self._recent.values(), np.intp)])
            order = keys.argsort(kind="stable")
            self._keys, self._rows, self._recent = keys[order], rows[order], {}
