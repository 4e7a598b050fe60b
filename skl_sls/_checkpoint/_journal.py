"""Resume a search by replay.

A search is a function of its seed and of the answers that it gets, so the journal stores answers
and no state. They are found by subset, and so serve a search that takes another path too.
"""

import json
import os
import warnings
from collections.abc import Callable, Collection, Mapping
from hashlib import blake2b
from itertools import count, takewhile
from operator import eq
from pathlib import Path
from typing import Any, Self

from .._types import Fold
from ..evaluation import CachedEvaluator, Record
from ._file import JournalFile, JournalInUse, encode, peek
from ._fingerprint import CODE, describe, digest, folds_digest
from ._recheck import changed_score, without_mended
from ._records import Line, decode_folds, decode_record, encode_folds, encode_record

_MAX_DIFFERENCES = 5
#: How much of a long description is shown on each side of where it differs.
_CONTEXT = 60
_ADVICE = (
    "It has been left as it is. Use another file, or a folder, where each problem gets its own."
)


class Journal:
    """What a fit may ask of a journal. This one keeps nothing, for a fit without a checkpoint."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def start(self, seed: int, folds: list[Fold]) -> tuple[int, list[Fold]]:
        """Return the seed and the folds of the run that began the journal."""
        return seed, folds

    def name(self, kind: str, *inputs: Any) -> str:
        """Return a name for a result, which other releases of Python and NumPy would give too."""
        return f"{kind} {digest(map(describe, inputs))}"

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        """Return the JSON value that the first run computed under this name."""
        return compute()

    def recall(self, name: str) -> Any:
        """Return what has been remembered under this name, or None."""

    def discard(self) -> None:
        """Remove a journal that this run began, so that it will not refuse a corrected call."""

    def attach(self, purpose: str, cache: CachedEvaluator) -> None:
        """Fill a cache with what earlier runs found, and write down what it finds from now on.

        Scores are kept apart by the purpose, the evaluator's name and its folds. A few of the
        earlier ones are computed again, and ``ValueError`` is raised if they differ.
        """


class FileJournal(Journal):
    """The answers of all evaluators of one fit, and whatever else a replay needs.

    ``problem`` describes, by name, all that must be the same for the answers to hold. If ``path``
    is a folder, the file in it is named after the problem. Where ``problem`` leaves out one of the
    ``optional`` names, any recorded value will do.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        problem: Mapping[str, str],
        *,
        optional: Collection[str] = (),
    ) -> None:
        #: In a folder, problems that differ only in their code share a file, as its variants.
        self._variant, self._warned = 1, False
        self._notes: dict[str, Any] = {}
        self._lines: dict[str, list[Line]] = {}
        self._opened: set[str] = set()
        self._discarded = False
        self._in_folder = Path(path).expanduser().is_dir() or str(path).endswith(("/", os.sep))
        place = Path(path).expanduser()
        self._file = _open_in(place, problem) if self._in_folder else JournalFile(place)
        try:
            header = self._file.header()
            if header is not None and (differences := _differences(header, problem, optional)):
                raise ValueError(
                    f"{self._file} is the journal of another problem: "
                    f"{'; '.join(differences[:_MAX_DIFFERENCES])}. {_ADVICE}"
                )
            for line in self._file.lines():
                if "note" in line:
                    self._notes.setdefault(line["note"], line["value"])
                elif "tag" in line:
                    self._lines.setdefault(line["tag"], []).append(line)
            self._is_new = header is None
            if header is None:
                self._file.write_header({"problem": dict(problem)})
        except BaseException:
            self._file.close()
            raise

    def __exit__(self, *_: object) -> None:
        self._file.close()
        if self._discarded:
            self._file.path.unlink()

    def discard(self) -> None:
        self._discarded = self._is_new

    def start(self, seed: int, folds: list[Fold]) -> tuple[int, list[Fold]]:
        first = self.remember("start", lambda: {"seed": seed, "folds": encode_folds(folds)})
        return first["seed"], decode_folds(first["folds"])

    def remember(self, name: str, compute: Callable[[], Any]) -> Any:
        if name not in self._notes:
            value = compute()
            self._file.write(encode({"note": name, "value": value}))
            self._notes[name] = json.loads(json.dumps(value))
        return self._notes[name]

    def recall(self, name: str) -> Any:
        return self._notes.get(name)

    def attach(self, purpose: str, cache: CachedEvaluator) -> None:
        # With the folds in the tag, a release that draws others finds no stale answers.
        tag = f"{purpose} {cache.name} {folds_digest(cache.folds)[:8]}"
        valid, records = self._valid_records(tag, cache)
        for record in without_mended(cache.inner, records):
            cache.load(record)
        self._lines.pop(valid, None)
        self._opened.add(tag)
        label = encode({"tag": valid}) + b","
        cache.write = lambda record: self._file.write(label + encode_record(record))

    def _valid_records(self, tag: str, cache: CachedEvaluator) -> tuple[str, list[Record]]:
        """Return the tag and records of the first variant whose scores hold, or that has none."""
        change = None
        # Never back to an earlier one: some evaluators' scores would not show the difference.
        while True:
            valid = tag if self._variant == 1 else f"{tag} {self._variant}"
            records = [decode_record(line, cache.n_bits) for line in self._lines.get(valid, ())]
            if (found := changed_score(cache.inner, records)) is None:
                break
            change = f"{self._file} holds the scores of another scorer or model: {found}."
            if not self._in_folder:
                self._file.undo_writes()
                raise ValueError(f"{change} {_ADVICE}")
            self._variant += 1
        if not records and (reason := change or self._why_unused(tag)):
            self._warn(f"{reason} This fit starts afresh beside them.")
        return valid, records

    def _why_unused(self, tag: str) -> str | None:
        purpose = tag.rsplit(" ", 2)[0] + " "
        used, unused = (
            any(other.startswith(purpose) for other in tags) for tags in (self._opened, self._lines)
        )
        if unused and not used and self._variant == 1:
            return f"{self._file} holds the scores of another evaluator, or of other rows."
        return None

    def _warn(self, text: str) -> None:
        if not self._warned:
            self._warned = True
            warnings.warn(text, stacklevel=2)


def _differences(
    header: Mapping[str, Any], problem: Mapping[str, str], optional: Collection[str]
) -> list[str]:
    recorded = header["problem"]
    return [
        _difference(name, recorded.get(name, "unset"), problem.get(name, "unset"))
        for name in {**problem, **recorded}
        if recorded.get(name) != problem.get(name)
        and (name in problem or name not in optional)
        # Version 1 described code by a hash of its bytecode.
        and not (header["version"] == 1 and name in recorded and CODE in problem.get(name, ""))
    ]


def _difference(name: str, before: str, now: str) -> str:
    place = len(list(takewhile(bool, map(eq, before, now, strict=False))))
    start, end = max(0, place - _CONTEXT), place + _CONTEXT
    before, now = (
        "..." * bool(start) + text[start:end] + "..." * (len(text) > end) for text in (before, now)
    )
    return f"{name} was {before} and is now {now}"


def _open_in(folder: Path, problem: Mapping[str, str]) -> JournalFile:
    """Open the problem's longest journal in a folder, or if a fit has that open, a copy of it.

    That fit may differ in its budget alone, or be a worker that has outlived a killed parent.
    """
    name = blake2b(encode(dict(sorted(problem.items()))), digest_size=8).hexdigest()
    found = list(folder.glob(f"{name}-*.jsonl")) or _of_version_1(folder, problem)
    longest = max(found, key=os.path.getsize, default=folder / f"{name}-0.jsonl")
    path, numbers = longest, count()
    while True:
        try:
            file = JournalFile(path)
        except JournalInUse:
            while (path := folder / f"{name}-{next(numbers)}.jsonl").exists():
                pass
        else:
            if path != longest:
                file.begin_as(longest)
            return file


def _of_version_1(folder: Path, problem: Mapping[str, str]) -> list[Path]:
    """Find a problem's journals whose names hold a hash of its code."""
    found = []
    if any(CODE in text for text in problem.values()):
        for path in folder.glob("*.jsonl"):
            header = peek(path)
            if header and header["version"] == 1 and not _differences(header, problem, ()):
                found.append(path)
    return found
