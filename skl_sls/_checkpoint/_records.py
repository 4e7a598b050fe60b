"""Folds and results as a journal stores them.

Arrays are little-endian and in base64, since printing numbers would take longer than computing
them. docs/formats.md lists the fields.
"""

import zlib
from binascii import a2b_base64, b2a_base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Fold, Mask
from ..evaluation import FoldResult, Record, Request, Results
from ..search import Failure
from ._file import encode

Line = dict[str, Any]

#: A `FoldResult`'s arrays.
_DETAILS = ("part_scores", "further")


def encode_folds(folds: list[Fold]) -> list[list[str]]:
    """Return folds as a JSON value."""
    # The steps between row numbers are mostly 1, and so compress to almost nothing.
    return [[_compress(np.diff(rows, prepend=0), "<i8") for rows in fold] for fold in folds]


def decode_folds(folds: list[list[str]]) -> list[Fold]:
    """Undo `encode_folds`."""
    parts = ([_expand(text, "<i8").cumsum(dtype=np.intp) for text in fold] for fold in folds)
    return [(train, test) for train, test in parts]


def encode_record(record: Record) -> bytes:
    """Return the JSON fields for some results."""
    request, (scores, seconds, failures, details), pool = record
    # An accelerated batch is timed as a whole, so one number serves all of its folds.
    times = seconds[:1, :1] if (seconds == seconds[0, 0]).all() else seconds
    arrays = (
        _text(np.packbits(request.mask), "u1"),
        _text(request.flips, "<i4"),
        _text(scores, "<f8"),
        _text(times, "<f8"),
    )
    rest: Line = {"pool": pool} if pool else {}
    if failures:
        rest["failures"] = [[int(flip), *failure] for flip, failure in failures.items()]
    if request.fold is not None:
        rest["fold"] = int(request.fold)
        for name in _DETAILS:
            if (values := getattr(details, name)) is not None:
                rest[name] = _compress(values, "<f8")
    fields = b'"base":"%b","flips":"%b","scores":"%b","times":"%b"' % arrays
    return fields + b"," + encode(rest) if rest else fields


def decode_record(line: Line, n_bits: int) -> Record:
    """Undo `encode_record`, or read a line of version 1 or 2."""
    if "subset" in line:
        return _older_fold(line, n_bits)
    flips = _array(line["flips"], "<i4").astype(np.intp)
    request = Request(_mask(line["base"], n_bits), line.get("fold"), flips)
    failures = {flip: Failure(*failure) for flip, *failure in line.get("failures", ())}
    if "folds" in line:
        return Record(request, _older_batch(line, failures))
    scores = _array(line["scores"], "<f8").reshape(len(flips), -1)
    times = _array(line["times"], "<f8")
    seconds = np.broadcast_to(times, scores.size).reshape(scores.shape)
    if request.fold is None:
        return Record(request, Results(scores, seconds, failures))
    result = FoldResult(scores.item(), seconds.item(), failures.get(0), **_details(line))
    return Record(request, Results.of_fold(result), line.get("pool", ""))


def _older_fold(line: Line, n_bits: int) -> Record:
    score = np.nan if line["score"] is None else line["score"]
    failure = Failure(*line["failure"]) if "failure" in line else None
    results = Results.of_fold(FoldResult(score, line["time"], failure, **_details(line)))
    return Record(
        Request(_mask(line["subset"], n_bits), line["fold"]), results, line.get("pool", "")
    )


def _older_batch(line: Line, failures: dict[int, Failure]) -> Results:
    """Share each subset's seconds among the folds that it ran."""
    totals = _array(line["seconds"], "<f8")[:, None]
    scores = _array(line["folds"], "<f8").reshape(len(totals), -1)
    ran = np.isfinite(scores)
    for flip, failure in failures.items():
        if failure.status != "raced":
            ran[flip, ran[flip].argmin()] = True
    return Results(scores, ran * totals / ran.sum(axis=1, keepdims=True).clip(1), failures)


def _details(line: Line) -> dict[str, Any]:
    return {name: _expand(line[name], "<f8") for name in _DETAILS if name in line}


def _mask(text: str, n_bits: int) -> Mask:
    return np.unpackbits(_array(text, "u1"), count=n_bits).view(bool)


def _compress(values: NDArray[Any], dtype: str) -> str:
    return b2a_base64(zlib.compress(values.astype(dtype).tobytes(), 1), newline=False).decode()


def _expand(text: str, dtype: str) -> NDArray[Any]:
    return np.frombuffer(zlib.decompress(a2b_base64(text)), dtype).copy()


def _text(values: NDArray[Any], dtype: str) -> bytes:
    return b2a_base64(values.astype(dtype, copy=False).tobytes(), newline=False)


def _array(text: str, dtype: str) -> NDArray[Any]:
    return np.frombuffer(a2b_base64(text), dtype)
