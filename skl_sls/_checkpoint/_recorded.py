"""Batches as a journal stores them, and their look-up by subset.

Arrays are little-endian and in base64, since printing numbers would take longer than computing
them: ``base`` is packed bits, ``flips`` is int32, and ``folds``, ``seconds`` and ``floor``, the
racing threshold, are float64. ``failures`` lists a row, a status and a reason for each.
"""

from array import array
from binascii import a2b_base64, b2a_base64
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Indices, Mask
from ..search import Batch, Batches, Cache, Failure
from ._file import encode


def encode_question(base: Mask, racing_threshold: Floats | None) -> bytes:
    """Return the JSON fields that all batches of one neighbourhood share."""
    fields = b'"base":"%b"' % b2a_base64(np.packbits(base).data, newline=False)
    return (
        fields
        if racing_threshold is None
        else b'%b,"floor":"%b"' % (fields, _text(racing_threshold, "<f8"))
    )


def encode_batch(flips: Indices, batch: Batch) -> bytes:
    """Return the JSON fields for the results of ``flips``."""
    arrays = _text(flips, "<i4"), _text(batch.folds, "<f8"), _text(batch.seconds, "<f8")
    fields = b'"flips":"%b","folds":"%b","seconds":"%b"' % arrays
    if batch.failures:
        failures = [[int(row), *failure] for row, failure in batch.failures.items()]
        fields += b"," + encode({"failures": failures})
    return fields


class RecordedScores:
    """What one objective answered in earlier runs.

    A timeout counts only if the subset had at least the ``timeout`` that it would get now.
    """

    def __init__(self, n_bits: int, timeout: float | None) -> None:
        self._n_bits = n_bits
        self._timeout = np.inf if timeout is None else timeout
        self._cache = Cache(n_bits)
        self._folds, self._seconds, self._thresholds = bytearray(), bytearray(), bytearray()
        self._failures: dict[int, Failure] = {}
        self._firsts = array("q")
        self._length = 0

    def add(self, record: dict[str, Any]) -> None:
        """Take in one line of a journal."""
        base = np.unpackbits(_array(record["base"], "u1"), count=self._n_bits).view(bool)
        racing_threshold = _threshold_key(
            _array(record["floor"], "<f8") if "floor" in record else None
        )
        seconds = _array(record["seconds"], "<f8")
        keys = self._cache.keys(base, _array(record["flips"], "<i4"))
        for row, status, reason in record.get("failures", ()):
            self._failures[self._length + row] = Failure(status, reason)
            # Under another key, these neither answer for the plain subset nor hide its answer.
            if status == "raced":
                keys[row] ^= racing_threshold
            elif status == "timeout" and seconds[row] < self._timeout:
                keys[row] = ~keys[row]
        self._cache.add(keys, self._length)
        self._folds += a2b_base64(record["folds"])
        self._seconds += seconds.tobytes()
        self._thresholds += racing_threshold.tobytes() * len(keys)
        self._firsts.append(self._length)
        self._length += len(keys)

    def find(self, base: Mask, flips: Indices, racing_threshold: Floats | None) -> Indices:
        """Return the row that answers for each flip under this racing_threshold, or -1."""
        keys = self._cache.keys(base, flips)
        rows = self._cache.find(keys)
        if racing_threshold is None:
            return rows
        # Scores from another race hold only if they would have survived this one.
        key = _threshold_key(racing_threshold)
        sums = self._scores(rows)[:, :-1].cumsum(axis=1)
        behind = (sums < racing_threshold[: sums.shape[1]]).any(axis=1)
        rows[behind & (np.frombuffer(self._thresholds, np.uint64)[rows] != key)] = -1
        raced = self._cache.find(keys ^ key)
        return np.where(raced >= 0, raced, rows)

    def batches(self, rows: Indices) -> Batches:
        """Yield some rows in the batches that they came in, so that a callback sees the same."""
        firsts = np.frombuffer(self._firsts, np.int64).searchsorted(rows, side="right")
        for part in np.split(rows, np.flatnonzero(firsts[1:] != firsts[:-1]) + 1):
            yield self._batch(part)

    def _batch(self, rows: Indices) -> Batch:
        folds = self._scores(rows)
        unscored = np.flatnonzero(np.isnan(folds).any(axis=1)).tolist()
        failures = {i: self._failures[rows[i]] for i in unscored if rows[i] in self._failures}
        return Batch(folds, np.frombuffer(self._seconds, "<f8")[rows], failures)

    def _scores(self, rows: Indices) -> Floats:
        return np.frombuffer(self._folds, "<f8").reshape(self._length, -1)[rows]


def _threshold_key(racing_threshold: Floats | None) -> np.uint64:
    digest = blake2b(
        b"" if racing_threshold is None else _text(racing_threshold, "<f8"), digest_size=8
    ).digest()
    return np.uint64(int.from_bytes(digest))


def _text(values: NDArray[Any], dtype: str) -> bytes:
    return b2a_base64(values.astype(dtype, copy=False).tobytes(), newline=False)


def _array(text: str, dtype: str) -> NDArray[Any]:
    return np.frombuffer(a2b_base64(text), dtype)
