"""The cache of a fit: each subset's score on each fold, whichever request it first answered.

A fold's first answer stands. Whether a subset loses a race or runs out of time follows from those
answers, so a cache that is filled from a journal gives a fit the very results that it had.
"""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from itertools import groupby
from math import isnan
from typing import NamedTuple

import numpy as np

from .._types import Indices, Mask
from ..search import Keys, SubsetIndex
from ._problem import Problem
from ._protocol import Answers, Evaluator, FoldResult, Request, Results, Wrapper
from .refit import verdict


class Record(NamedTuple):
    """Some results, and the request for just those."""

    request: Request
    results: Results
    #: Names the requests whose predictions were pooled with this one's.
    pool: str = ""


class _Run(NamedTuple):
    """Consecutive flips of a request that are all known, or all unknown."""

    request: Request
    keys: Keys
    #: In the cache, or -1.
    rows: list[int]
    known: Results | None


class CachedEvaluator(Wrapper):
    """Asks ``inner`` only what is not known. Requests that are pooled must be one call's.

    ``timeout`` is the ``eval_timeout`` of ``inner``. ``done`` hears of a subset and a number of
    folds whenever their results are first used.
    """

    def __init__(
        self,
        inner: Evaluator,
        problem: Problem,
        n_bits: int,
        timeout: float | None = None,
        done: Callable[[Mask, int], None] | None = None,
    ) -> None:
        super().__init__(inner)
        self.n_bits, self.folds = n_bits, problem.folds
        #: Gets each new record before the caller gets its results.
        self.write: Callable[[Record], None] | None = None
        self._timeout, self._done = timeout, done
        self._pools = problem.pooled or bool(problem.pooled_further)
        self._races = inner.refits and not problem.pooled
        self._index, self._n_rows, self._n_records = SubsetIndex(n_bits), 0, 0
        #: A row for each subset and a column for each fold, with room for more rows.
        self._scores, self._seconds = np.zeros((2, 0, len(self.folds)))
        #: By row: the record that last added to it, and how many of its folds were read from a
        #: journal and have not been used yet.
        self._records, self._unused = np.zeros((2, 0), dtype=np.int32)
        #: By row and fold, what the arrays cannot hold.
        self._details: dict[tuple[int, int], FoldResult] = {}
        self._failures: dict[tuple[int, int], FoldResult] = {}

    def load(self, record: Record) -> None:
        """Take in the results of an earlier run."""
        rows = self._add(record, self._keys(record.request, record.pool))
        self._unused[rows] += np.isfinite(record.results.scores).sum(axis=1)

    def evaluate(self, requests: Sequence[Request]) -> Answers:
        pooled = self._pools and all(request.fold is not None for request in requests)
        pool = _pool_name(requests) if pooled else ""
        runs = [run for request in requests for run in self._runs(request, pool)]
        if pooled and not all(run.known for run in runs):
            runs = [run._replace(known=None) for run in runs]
        with closing(self._ask([run.request for run in runs if not run.known])) as answers:
            if pooled:
                # A caller stops at a failure, which must not leave half a pool in the journal.
                yield from [part for run in runs for part in self._answer(run, answers, pool)]
            else:
                for run in runs:
                    yield from self._answer(run, answers, pool)

    def _answer(self, run: _Run, answers: Answers, pool: str) -> Iterator[Results]:
        if run.known:
            if self._done and (count := int(self._unused[run.rows].sum())):
                self._unused[run.rows] = 0
                self._done(run.request.mask, count)
            yield run.known
            return
        start = 0
        while start < len(run.rows):
            results, request = next(answers), run.request
            part = slice(start, start := start + len(results.scores))
            if len(results.scores) < len(run.rows):
                request = request._replace(flips=request.flips[part])
            if self._done:
                self._done(request.mask, int(np.count_nonzero(np.isfinite(results.scores))))
            if self.write:
                self.write(Record(request, results, pool))
            is_new = not results.failures and max(run.rows[part]) < 0
            # To keep its neighbours would slow an accelerated walk, whose gate never asks twice.
            if self.refits or request.fold is not None or not is_new:
                self._add(Record(request, results, pool), run.keys[part])
            if request.fold is None and not is_new:
                # A replay must give the same, so folds that were known keep their first answers.
                stored = [one.known for one in self._runs(request, pool)]
                yield from filter(None, stored) if all(stored) else [results]
            else:
                yield results

    def _runs(self, request: Request, pool: str) -> Iterator[_Run]:
        """Split a request by what is known. Known results keep the batches that they came in."""
        keys = self._keys(request, pool)
        rows = self._index.find(keys).tolist()
        if len(rows) == 1 or max(rows, default=-1) < 0:
            if rows:
                yield _Run(request, keys, rows, self._replay(request, rows[0]))
            return
        # An accelerated evaluator neither races nor times out, so whole rows answer as they are.
        whole = [False] * len(rows)
        if not self.refits:
            whole = np.isfinite(self._scores[rows]).all(axis=1).tolist()
        found = [
            self._records.item(row) if row >= 0 and is_whole else self._replay(request, row)
            for row, is_whole in zip(rows, whole, strict=True)
        ]
        start = 0
        for _, group in groupby(found, lambda one: one if isinstance(one, int) else -id(one)):
            known, *rest = group
            part = slice(start, start := start + 1 + len(rest))
            if isinstance(known, int):
                known = Results(self._scores[rows[part]], self._seconds[rows[part]], {})
            yield _Run(request._replace(flips=request.flips[part]), keys[part], rows[part], known)

    def _replay(self, request: Request, row: int) -> Results | None:
        """Return what the evaluator would, if the folds that it would get to are known."""
        if row < 0:
            return None
        if request.fold is not None and (details := self._details.get((row, request.fold))):
            return Results.of_fold(details)
        folds, results = request.folds(len(self.folds)), list[FoldResult]()
        threshold = request.racing_threshold if self._races else None
        for fold in folds:
            if request.fold is None and not isnan(score := self._scores.item(row, fold)):
                results.append(FoldResult(score, self._seconds.item(row, fold)))
            elif failed := self._failures.get((row, fold)):
                results.append(failed)
            else:
                return None
            if failure := verdict(results, len(folds), threshold, self._timeout):
                break
        spent = sum(result.seconds for result in results)
        if failure and failure.status == "timeout" and spent < (self._timeout or np.inf):
            return None  # It has more time now.
        if request.fold is not None:
            return Results.of_fold(results[0])
        return Results.of_subset(results, len(folds), failure)

    def _add(self, record: Record, keys: Keys) -> Indices:
        """Keep the answers that are new, and return their subsets' rows."""
        request, (scores, seconds, failures, details), _ = record
        rows, folds = self._rows_for(keys), request.folds(len(self.folds))
        self._n_records += 1
        flips, places = new = np.isnan(self._scores[rows, folds.start : folds.stop]).nonzero()
        cells = rows[flips], folds.start + places
        self._scores[cells], self._seconds[cells] = scores[new], seconds[new]
        self._records[rows[flips]] = self._n_records
        for flip, failure in failures.items():
            if failure.status != "raced":
                place = int(np.isnan(scores[flip]).argmax())
                result = details or FoldResult(np.nan, seconds[flip, place], failure)
                self._failures[rows[flip], folds[place]] = result
        if details and not failures:
            self._details.setdefault((rows[0], folds[0]), details)
        return rows

    def _keys(self, request: Request, pool: str) -> Keys:
        keys = self._index.keys(request.mask, request.flips)
        return keys ^ np.uint64(int(pool.split()[0], 16)) if pool else keys

    def _rows_for(self, keys: Keys) -> Indices:
        """Return the keys' rows, after giving an empty one to each key that has none."""
        rows, first = self._index.find(keys), self._n_rows
        if (new := (rows < 0).nonzero()[0]).size:
            self._n_rows += len(new)
            if self._n_rows > len(self._scores):
                more = (0, len(new) + first // 4 + 16)
                self._scores = np.pad(self._scores, (more, (0, 0)), constant_values=np.nan)
                self._seconds = np.pad(self._seconds, (more, (0, 0)))
                self._records = np.pad(self._records, more)
                self._unused = np.pad(self._unused, more)
            self._index.add(keys[new], first)
            rows[new] = np.arange(first, self._n_rows)
        return rows


def _pool_name(requests: Sequence[Request]) -> str:
    """Name some requests by a hash and their number. Journals hold it, so it must stay as it is."""
    keys = ((b64encode(np.packbits(one.mask).data).decode(), one.fold) for one in requests)
    text = "".join(f"{key!r}\0" for key in keys)
    return f"{sha256(text.encode()).hexdigest()[:16]} {len(requests)}"
