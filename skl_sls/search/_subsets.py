"""A compact list of bit strings."""

from array import array
from typing import Any, Self

import numpy as np

from .._types import Mask
from ._space import random_subset

_FLIPS, _BITS, _SEED = range(3)
# A string is rebuilt from at most this many entries.
_MAX_CHAIN = 128


class SubsetList:
    """Holds each string as its flips from the one before, as packed bits, or as its seed.

    A walk moves a few bits at a time and a random restart is known by its seed, so an entry takes
    a few bytes however long the strings are.
    """

    def __init__(self, n_bits: int) -> None:
        self.n_bits = n_bits
        self._data = bytearray()
        self._entries = array("q")  # Each is 4 * (where its data starts) + its kind.
        self._last = np.zeros(n_bits, dtype=bool)
        self._chain = _MAX_CHAIN

    def to_plain(self) -> dict[str, Any]:
        """Return built-in types only. Stored selectors hold this, so its meaning is fixed."""
        entries = np.array(self._entries, dtype="<i8").tobytes()
        return {"n_bits": int(self.n_bits), "entries": entries, "data": bytes(self._data)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """Undo `to_plain`."""
        subsets = cls(plain["n_bits"])
        subsets._data += plain["data"]
        subsets._entries.frombytes(np.frombuffer(plain["entries"], "<i8").astype("q").tobytes())
        if subsets._entries:
            subsets._last = subsets[len(subsets._entries) - 1]
        return subsets

    def add(self, mask: Mask, seed: int | None = None) -> int:
        """Append ``mask``, made by `random_subset` if it has a ``seed``; return its position."""
        flips = (mask != self._last).nonzero()[0]
        if not flips.size and self._entries:
            return len(self._entries) - 1
        if seed is not None:
            kind, data = _SEED, np.array([np.count_nonzero(mask), seed], dtype="<u8")
        elif self._chain < _MAX_CHAIN and 32 * flips.size < self.n_bits:
            kind, data = _FLIPS, flips.astype("<u4")
        else:
            kind, data = _BITS, np.packbits(mask)
        self._chain = self._chain + 1 if kind == _FLIPS else 0
        self._entries.append(4 * len(self._data) + kind)
        self._data += data.tobytes()
        self._last = mask.copy()
        return len(self._entries) - 1

    def __getitem__(self, position: int) -> Mask:
        first = position
        while self._entries[first] % 4 == _FLIPS:
            first -= 1
        if self._entries[first] % 4 == _SEED:
            mask = random_subset(self.n_bits, *np.frombuffer(self._bytes(first), "<u8").tolist())
        else:
            bits = np.frombuffer(self._bytes(first), np.uint8)
            mask = np.unpackbits(bits, count=self.n_bits).astype(bool)
        if first < position:
            flips = np.frombuffer(self._bytes(first + 1, position), "<u4")
            np.logical_xor.at(mask, flips, True)
        return mask

    def _bytes(self, first: int, last: int | None = None) -> bytearray:
        after = (first if last is None else last) + 1
        end = self._entries[after] // 4 if after < len(self._entries) else None
        return self._data[self._entries[first] // 4 : end]
