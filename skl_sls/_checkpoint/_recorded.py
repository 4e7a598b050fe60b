"""Results as a journal stores them, and their look-up by subset.

Arrays are little-endian and in base64, since printing numbers would take longer than computing
them. ``base`` and ``subset`` are packed bits, ``flips`` is int32, and the others are float64.
``floor`` is a racing threshold, and ``failures`` lists a row, a status and a reason for each.
"""

import zlib
from array import array
from binascii import a2b_base64, b2a_base64
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._types import Floats, Fold, Indices, Mask
from ..evaluation import CRASHED, FoldResult, Request, round_numbers
from ..search import Batch, Batches, Cache, Failure, flipped
from ._file import encode
from ._fingerprint import digest

Record = dict[str, Any]

#: A `FoldResult`'s arrays.
_ARRAYS = ("row_scores", "part_scores")
_MAX_SAMPLES = 5


class Sample(NamedTuple):
    """Recorded scores, and the question that they answer: a subset on all folds, or requests."""

    question: Mask | list[Request]
    scores: Floats


def encode_folds(folds: list[Fold]) -> list[list[str]]:
    """Return folds as a JSON value."""
    # The steps between row numbers are mostly 1, and so compress to almost nothing.
    return [[_compress(np.diff(rows, prepend=0), "<i8") for rows in fold] for fold in folds]


def decode_folds(folds: list[list[str]]) -> list[Fold]:
    """Undo `encode_folds`."""
    parts = ([_expand(text, "<i8").cumsum(dtype=np.intp) for text in fold] for fold in folds)
    return [(train, test) for train, test in parts]


def pool_names(requests: Sequence[Request]) -> list[str]:
    """Name, for each request, the round with which its predictions are pooled, and its size."""
    numbers = round_numbers(requests)
    rounds = defaultdict(list)
    for number, request in zip(numbers, requests, strict=True):
        rounds[number].append(repr(_request_key(request)))
    names = {number: f"{digest(keys)} {len(keys)}" for number, keys in rounds.items()}
    return [names[number] for number in numbers]


def without_broken_pools(records: list[Record]) -> list[Record]:
    """Drop the results of pooled rounds that were not written in full."""
    folds = defaultdict(set)
    for record in records:
        if "pool" in record:
            folds[record["pool"]].add(record["fold"])
    broken = {pool for pool in folds if len(folds[pool]) < int(pool.split()[1])}
    return [record for record in records if record.get("pool") not in broken]


def encode_result(request: Request, result: FoldResult, pool: str) -> bytes:
    """Return the JSON fields for one fold's result."""
    subset, fold = _request_key(request)
    fields: Record = {"subset": subset, "fold": fold}
    fields["score"] = None if np.isnan(result.score) else float(result.score)
    fields["time"] = float(result.seconds)
    if pool:
        fields["pool"] = pool
    if result.failure:
        fields["failure"] = result.failure
    for name in _ARRAYS:
        if getattr(result, name) is not None:
            fields[name] = _compress(getattr(result, name), "<f8")
    return encode(fields)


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
    """What one evaluator answered in earlier runs.

    A timeout counts only if the subset had at least the ``timeout`` that it would get now, and
    with ``retry`` no failure counts.
    """

    def __init__(
        self, records: Iterable[Record], n_bits: int, timeout: float | None, *, retry: bool = False
    ) -> None:
        self._n_bits, self._retry = n_bits, retry
        self._timeout = np.inf if timeout is None else timeout
        self._results: dict[tuple[Any, ...], Record] = {}
        self._cache = Cache(n_bits)
        self._folds, self._seconds, self._thresholds = bytearray(), bytearray(), bytearray()
        self._failures: dict[int, Failure] = {}
        self._firsts = array("q")
        self._length = 0
        for record in records:
            if "base" in record:
                self._add_batch(record)
            elif "failure" not in record or self._stands(record["failure"][0], record["time"]):
                self._results[record["subset"], record["fold"], record.get("pool", "")] = record

    def result(self, request: Request, pool: str) -> FoldResult | None:
        """Return the answer to a request, if there is one."""
        record = self._results.get((*_request_key(request), pool))
        if record is None:
            return None
        return FoldResult(
            np.nan if record["score"] is None else record["score"],
            record["time"],
            Failure(*record["failure"]) if "failure" in record else None,
            None,
            **{name: _expand(record[name], "<f8") for name in _ARRAYS if name in record},
        )

    def _stands(self, status: str, seconds: float) -> bool:
        return seconds >= self._timeout if status == "timeout" else not self._retry

    def _add_batch(self, record: Record) -> None:
        base = _mask(record["base"], self._n_bits)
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
            elif not self._stands(status, seconds[row]):
                keys[row] = ~keys[row]
        self._cache.add(keys, self._length)
        self._folds += a2b_base64(record["folds"])
        self._seconds += seconds.tobytes()
        self._thresholds += racing_threshold.tobytes() * len(keys)
        self._firsts.append(self._length)
        self._length += len(keys)

    def find(self, base: Mask, flips: Indices, racing_threshold: Floats | None) -> Indices:
        """Return the row that answers for each flip under this racing_threshold, or -1."""
        if not self._length:
            return np.full(len(flips), -1)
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


def scored_samples(records: list[Record], n_bits: int) -> list[Sample]:
    """Return a few subsets that have a score, on single folds if there are such.

    They are the smallest, the latest, and those that add the most columns to the others'.
    """
    scored = [record for record in records if record.get("score") is not None] or [
        record for record in records if "base" in record and _complete(record).size
    ]
    if not scored:
        return []
    subsets = [int.from_bytes(a2b_base64(one.get("subset") or one["base"])) for one in scored]
    places = {int(np.argmin([subset.bit_count() for subset in subsets])), len(scored) - 1}
    while len(places) < _MAX_SAMPLES:
        covered = reduce(or_, (subsets[place] for place in places))
        gains = [(subset & ~covered).bit_count() for subset in subsets]
        if not any(gains):
            break
        places.add(int(np.argmax(gains)))
    chosen = (scored[place] for place in sorted(places))
    distinct = {one.get("pool") or id(one): one for one in chosen}.values()
    rows = [_complete(one)[0] if "base" in one else 0 for one in distinct]
    return [_sample(one, row, records, n_bits) for one, row in zip(distinct, rows, strict=True)]


def failed_sample(records: list[Record], n_bits: int) -> Sample | None:
    """Return the first subset that failed and left its process alive."""
    for record in records:
        failures = [(0, *record["failure"])] if "failure" in record else record.get("failures", ())
        for row, status, reason in failures:
            if status == "failed" and reason != CRASHED.reason:
                return _sample(record, row, records, n_bits)
    return None


def _sample(record: Record, row: int, records: list[Record], n_bits: int) -> Sample:
    if "subset" in record:
        pool = record.get("pool")
        members = {one["fold"]: one for one in records if pool and one.get("pool") == pool}
        together = list(members.values()) or [record]
        requests = [Request(_mask(one["subset"], n_bits), one["fold"]) for one in together]
        return Sample(requests, np.array([one["score"] for one in together], dtype=float))
    mask = flipped(_mask(record["base"], n_bits), _array(record["flips"], "<i4")[row])
    return Sample(mask, _fold_scores(record)[row])


def _fold_scores(record: Record) -> Floats:
    return _array(record["folds"], "<f8").reshape(len(_array(record["flips"], "<i4")), -1)


def _complete(record: Record) -> Indices:
    """Return the rows of a batch that have a score on every fold."""
    return np.flatnonzero(np.isfinite(_fold_scores(record)).all(axis=1))


def _request_key(request: Request) -> tuple[str, int]:
    subset = _text(np.packbits(request.mask), "u1").decode()
    return subset, int(request.fold)


def _mask(text: str, n_bits: int) -> Mask:
    return np.unpackbits(_array(text, "u1"), count=n_bits).view(bool)


def _compress(values: NDArray[Any], dtype: str) -> str:
    return b2a_base64(zlib.compress(values.astype(dtype).tobytes(), 1), newline=False).decode()


def _expand(text: str, dtype: str) -> NDArray[Any]:
    return np.frombuffer(zlib.decompress(a2b_base64(text)), dtype).copy()


def _threshold_key(racing_threshold: Floats | None) -> np.uint64:
    text = b"" if racing_threshold is None else _text(racing_threshold, "<f8")
    return np.uint64(int(digest([text]), 16))


def _text(values: NDArray[Any], dtype: str) -> bytes:
    return b2a_base64(values.astype(dtype, copy=False).tobytes(), newline=False)


def _array(text: str, dtype: str) -> NDArray[Any]:
    return np.frombuffer(a2b_base64(text), dtype)
