"""The evaluator for any estimator and any scorer."""

from collections import deque
from collections.abc import Callable
from typing import Self

import numpy as np

from ..search._objective import Batch, Batches, Failure, Floats, Indices, Mask, flipped
from ._fold_scorer import FoldScorer
from ._problem import Problem
from ._task import Outcome, Task, run_task, verdict
from ._workers import Workers


class _Subset:
    """One subset's folds, which may end in any order but are judged in their own."""

    def __init__(self, mask: Mask, n_folds: int, floor: Floats | None, timeout: float | None):
        self.mask, self.n_folds, self.floor, self.timeout = mask, n_folds, floor, timeout
        self.n_sent = 0
        #: The first folds, as far as they count.
        self.outcomes: list[Outcome] = []
        self.failure: Failure | None = None
        self._early: dict[int, Outcome] = {}

    @property
    def done(self) -> bool:
        return self.failure is not None or len(self.outcomes) == self.n_folds

    @property
    def risk(self) -> int:
        """How many running folds could still make the next one needless by losing the race."""
        if self.floor is None:
            return 0
        return int(np.isfinite(self.floor[len(self.outcomes) : self.n_sent]).sum())

    def next_task(self, *, whole: bool) -> Task:
        timeout = self.timeout
        if timeout is not None:
            timeout -= sum(outcome.seconds for outcome in self.outcomes)
        first = self.n_sent
        self.n_sent = self.n_folds if whole and not first else first + 1
        floor = self.floor if self.n_sent - first == self.n_folds else None
        return Task(self.mask, range(first, self.n_sent), floor, timeout)

    def receive(self, task: Task, outcomes: list[Outcome]) -> None:
        self._early.update(zip(task.folds, outcomes, strict=False))
        while not self.done and len(self.outcomes) in self._early:
            self.outcomes.append(self._early.pop(len(self.outcomes)))
            self.failure = verdict(self.outcomes, self.n_folds, self.floor, self.timeout)

    def batch(self) -> Batch:
        scores = np.full((1, self.n_folds), np.nan)
        if not (self.failure and self.failure.status == "timeout"):
            scores[0, : len(self.outcomes)] = [outcome.score for outcome in self.outcomes]
        seconds = np.array([sum(outcome.seconds for outcome in self.outcomes)])
        return Batch(scores, seconds, {0: self.failure} if self.failure else {})


class GenericEvaluator:
    """Refits the real estimator for each subset and fold. Leaving its context ends its workers.

    An ``eager`` one does not wait for timings to show that workers will pay.
    """

    name = "generic"

    def __init__(
        self,
        problem: Problem,
        *,
        n_jobs: int | None = None,
        eval_timeout: float | None = None,
        eager: bool = False,
    ) -> None:
        self._score = FoldScorer(problem)
        self._n_folds = len(problem.folds)
        self._timeout = eval_timeout
        self._workers = Workers(problem, n_jobs, isolated=eval_timeout is not None, eager=eager)
        #: The first exception that an evaluation raised.
        self.first_error: BaseException | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def uses_workers(self) -> bool:
        """Whether workers are up and running."""
        return self._workers.in_use

    def close(self) -> None:
        """End the workers' tasks, and the processes that are not joblib's."""
        self._workers.close()

    def __call__(
        self,
        base: Mask,
        flips: Indices,
        floor: Floats | None = None,
        *,
        columns: Callable[[Mask], Mask] = np.asarray,
    ) -> Batches:
        """Be an objective over the columns, or over bits that ``columns`` turns into them."""
        masks = (columns(flipped(base, flip)) for flip in flips)
        waiting = (_Subset(mask, self._n_folds, floor, self._timeout) for mask in masks)
        begun: deque[_Subset] = deque()
        for n_left in range(len(flips), 0, -1):
            if begun or self._workers.worth_using(n_left * self._n_folds):
                # A short look ahead, since what is finished but not yet handed on can be lost.
                while len(begun) < min(n_left, 2 * self._workers.size):
                    begun.append(next(waiting))
                self._run_in_workers(begun, n_left)
                subset = begun.popleft()
            else:
                subset = next(waiting)
                self._run_here(subset)
            self.first_error = self.first_error or subset.outcomes[-1].error
            yield subset.batch()

    def _run_here(self, subset: _Subset) -> None:
        while not subset.done:
            if subset.n_sent and self._workers.worth_using(self._n_folds - subset.n_sent):
                self._run_in_workers(deque([subset]), 1)
            else:
                task = subset.next_task(whole=False)
                outcomes = run_task(self._score, task)
                self._workers.note(outcomes)
                subset.receive(task, outcomes)

    def _run_in_workers(self, begun: deque[_Subset], n_left: int) -> None:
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
            for subset, task, outcomes in workers.collect():
                subset.receive(task, outcomes)
