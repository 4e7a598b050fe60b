"""Resume a search by replay.

A search is a function of its seed and of the answers that it gets, so the journal stores answers
and no state. They are found by subset, and so serve a search that takes another path too.
"""

import json
import os
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from functools import partial
from hashlib import blake2b
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._types import Floats, Indices, Mask
from ..search import Batches, Objective
from ._file import JournalFile, JournalInUse, encode
from ._recorded import RecordedScores, encode_batch, encode_question

_MAX_DIFFERENCES = 5
#: How much of a long description is shown on each side of where it differs.
_CONTEXT = 60


class Journal:
    """The answers of all objectives of one fit, and whatever else a replay needs.

    ``problem`` describes, by name, all that must be the same for the answers to hold. If ``path``
    is a folder, the file in it is named after the problem. Where ``problem`` leaves out one of the
    ``optional`` names, any recorded value will do. ``timeout`` is the seconds that an evaluation
    may take in this run.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        problem: Mapping[str, str],
        n_bits: int,
        *,
        timeout: float | None = None,
        optional: Collection[str] = (),
    ) -> None:
        self._notes: dict[str, Any] = {}
        self._answers: dict[str, RecordedScores] = {}
        self._file = _open(path, problem)
        try:
            header = self._file.header()
            if header is not None:
                recorded = header["problem"]
                taken = {name: recorded[name] for name in optional if name in recorded}
                self._check(recorded, {**taken, **problem})
            for record in self._file.records():
                if "note" in record:
                    self._notes[record["note"]] = record["value"]
                elif "tag" in record:
                    if record["tag"] not in self._answers:
                        self._answers[record["tag"]] = RecordedScores(n_bits, timeout)
                    self._answers[record["tag"]].add(record)
            if header is None:
                self._file.write_header({"problem": dict(problem)})
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """Return the JSON value that the first run computed under this name."""
        if name not in self._notes:
            value = compute()
            self._file.write(encode({"note": name, "value": value}))
            self._notes[name] = json.loads(json.dumps(value))
        return self._notes[name]

    def wrap(self, tag: str, objective: Objective) -> Objective:
        """Return an objective that asks ``objective`` only what no earlier run asked ``tag``."""
        record = partial(self._record, encode({"tag": tag}), objective)
        return partial(_replay, self._answers[tag], record) if tag in self._answers else record

    def _record(
        self,
        tag: bytes,
        objective: Objective,
        base: Mask,
        flips: Indices,
        racing_threshold: Floats | None = None,
    ) -> Batches:
        question = encode_question(base, racing_threshold)
        done = 0
        with closing(objective(base, flips, racing_threshold)) as batches:
            for batch in batches:
                answer = encode_batch(flips[done : done + len(batch.folds)], batch)
                self._file.write(b",".join((tag, question, answer)))
                done += len(batch.folds)
                yield batch

    def _check(self, recorded: Mapping[str, str], problem: Mapping[str, str]) -> None:
        differences = [
            _difference(name, recorded.get(name, "unset"), problem.get(name, "unset"))
            for name in {**problem, **recorded}
            if recorded.get(name) != problem.get(name)
        ]
        if differences:
            raise ValueError(
                f"{self._file} is the journal of another problem: "
                f"{'; '.join(differences[:_MAX_DIFFERENCES])}. It has been left as it is. "
                "Use another file, or a folder, where each problem gets its own."
            )


def _difference(name: str, before: str, now: str) -> str:
    place = len(os.path.commonprefix([before, now]))  # noqa: RUF071
    start, end = max(0, place - _CONTEXT), place + _CONTEXT
    before, now = (
        "..." * bool(start) + text[start:end] + "..." * (len(text) > end) for text in (before, now)
    )
    return f"{name} was {before} and is now {now}"


def _replay(
    answers: RecordedScores,
    ask: Objective,
    base: Mask,
    flips: Indices,
    racing_threshold: Floats | None = None,
) -> Batches:
    rows = answers.find(base, flips, racing_threshold)
    known = rows >= 0
    edges = [0, *(np.flatnonzero(known[1:] != known[:-1]) + 1).tolist(), len(flips)]
    for start, end in pairwise(edges if len(flips) else ()):
        if known[start]:
            yield from answers.batches(rows[start:end])
        else:
            yield from ask(base, flips[start:end], racing_threshold)


def _open(path: str | os.PathLike[str], problem: Mapping[str, str]) -> JournalFile:
    place = Path(path).expanduser()
    if not (place.is_dir() or os.fspath(path).endswith(("/", os.sep))):
        return JournalFile(place)
    name = blake2b(encode(dict(sorted(problem.items()))), digest_size=8).hexdigest()
    # Fits that differ in their budget alone have the same problem, and may run at the same time.
    copy = 0
    while True:
        try:
            return JournalFile(place / f"{name}-{copy}.jsonl")
        except JournalInUse:
            copy += 1
