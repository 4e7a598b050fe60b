"""The evaluator for any estimator and any scorer."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from .._data import FeatureMap
from .._types import Mask
from ..search import Failure, flipped
from ._parts import PartSums
from ._problem import Problem
from ._protocol import Answers, Evaluator, FoldResult, Request, Results
from .parallel import Workers
from .refit import FoldScorer, Task, run_task, verdict


class _PendingSubset:
    """One subset's folds, which may end in any order but are judged in their own."""

    def __init__(self, task: Task) -> None:
        #: All of the subset's folds as one task.
        self.task, self.n_folds = task, len(task.folds)
        self.n_sent = 0
        #: The first folds, as far as they count.
        self.results: list[FoldResult] = []
        self.failure: Failure | None = None
        self._early: dict[int, FoldResult] = {}

    @property
    def done(self) -> bool:
        return self.failure is not None or len(self.results) == self.n_folds

    @property
    def risk(self) -> int:
        """How many running folds could still make the next one needless by losing the race."""
        if (threshold := self.task.racing_threshold) is None:
            return 0
        return int(np.isfinite(threshold[len(self.results) : self.n_sent]).sum())

    def next_task(self, *, whole: bool) -> Task:
        timeout = self.task.timeout
        if timeout is not None:
            timeout -= sum(result.seconds for result in self.results)
        first = self.n_sent
        self.n_sent = self.n_folds if whole and not first else first + 1
        threshold = self.task.racing_threshold if self.n_sent - first == self.n_folds else None
        folds = self.task.folds[first : self.n_sent]
        return self.task._replace(folds=folds, racing_threshold=threshold, timeout=timeout)

    def receive(self, task: Task, results: list[FoldResult]) -> None:
        self._early.update(enumerate(results, task.folds.start - self.task.folds.start))
        limits = self.task.racing_threshold, self.task.timeout
        while not self.done and len(self.results) in self._early:
            self.results.append(self._early.pop(len(self.results)))
            self.failure = verdict(self.results, self.n_folds, *limits)


class GenericEvaluator(Evaluator):
    """Refits the real estimator for each subset and fold. Leaving its context ends its workers.

    With ``features``, masks are by bit, and column-wise preprocessing of the allowed columns is
    fitted once for each fold, as soon as that pays.
    """

    name = "generic"
    refits = True

    def __init__(
        self,
        problem: Problem,
        features: FeatureMap | None = None,
        *,
        n_jobs: int | None = None,
        eval_timeout: float | None = None,
    ) -> None:
        self._score, self._by_part = FoldScorer(problem), PartSums(problem)
        self._columns: Callable[[Mask], Mask] = features.columns if features else np.asarray
        self._n_folds = len(problem.folds)
        self._timeout = eval_timeout
        # Under a time limit, no subset may be charged for the others' columns.
        self._shared = features.allowed if features and eval_timeout is None else None
        self._columns_asked = 0.0
        self._workers = Workers(problem, n_jobs, isolated=eval_timeout is not None)

    def close(self) -> None:
        """End the workers' tasks, and the processes that are not joblib's."""
        self._workers.close()

    def evaluate(self, requests: Sequence[Request]) -> Answers:
        n_tasks = sum(len(request.flips) for request in requests)
        fits = [len(request.flips) * len(request.folds(self._n_folds)) for request in requests]
        sizes = [self._columns(request.mask).sum() + (request.fold is None) for request in requests]
        shared = self._worth_sharing(np.dot(fits, sizes) / self._n_folds)
        tasks = (
            self._task(request, flip, shared) for request in requests for flip in request.flips
        )
        for subset in self._run(tasks, n_tasks, sum(fits) // max(n_tasks, 1)):
            if subset.task.details:
                (result,) = subset.results
                if subset.failure:
                    result = FoldResult(np.nan, result.seconds, subset.failure, result.error)
                yield Results.of_fold(self._by_part(result, subset.task.folds[0]))
            else:
                yield Results.of_subset(subset.results, subset.n_folds, subset.failure)

    def _task(self, request: Request, flip: int, shared: Mask | None) -> Task:
        return Task(
            self._columns(flipped(request.mask, flip)),
            request.folds(self._n_folds),
            request.racing_threshold,
            self._timeout,
            details=request.fold is not None,
            outputs=request.outputs,
            shared=shared,
        )

    def _worth_sharing(self, n_columns: float) -> Mask | None:
        """Return the shared columns once the subsets so far have had twice as many in all."""
        self._columns_asked += n_columns
        pays = self._shared is not None and self._columns_asked > 2 * self._shared.sum()
        return self._shared if pays else None

    def _run(self, tasks: Iterator[Task], n_tasks: int, n_folds: int) -> Iterator[_PendingSubset]:
        n_threads = self._workers.threads_each(n_tasks * n_folds)
        waiting = (_PendingSubset(task._replace(n_threads=n_threads)) for task in tasks)
        begun: deque[_PendingSubset] = deque()
        for n_left in range(n_tasks, 0, -1):
            if begun or self._workers.worth_using(n_left * n_folds):
                # A short look ahead, since what is finished but not yet handed on can be lost.
                while len(begun) < min(n_left, 2 * self._workers.size):
                    begun.append(next(waiting))
                self._run_in_workers(begun, n_left)
                subset = begun.popleft()
            else:
                subset = next(waiting)
                self._run_here(subset)
            self.first_error = self.first_error or subset.results[-1].error
            yield subset

    def _run_here(self, subset: _PendingSubset) -> None:
        while not subset.done:
            if subset.n_sent and self._workers.worth_using(self._n_folds - subset.n_sent):
                self._run_in_workers(deque([subset]), 1)
            else:
                task = subset.next_task(whole=False)
                results = run_task(self._score, task)
                self._workers.note(results)
                subset.receive(task, results)

    def _run_in_workers(self, begun: deque[_PendingSubset], n_left: int) -> None:
        """Keep the workers busy until the first of the ``begun`` subsets is done."""
        workers = self._workers
        while not begun[0].done:
            whole = workers.want_whole_subsets and n_left >= workers.size
            # One task more than workers, so that none waits for this process to hear from it.
            while workers.n_idle >= 0:
                unsent = [s for s in begun if not s.done and s.n_sent < s.n_folds]
                if not unsent:
                    break
                subset = min(unsent, key=lambda candidate: candidate.risk)
                if subset.risk and not workers.n_idle:
                    break
                workers.submit(subset, subset.next_task(whole=whole))
            for subset, task, results in workers.collect():
                subset.receive(task, results)
