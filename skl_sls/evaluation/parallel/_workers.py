"""Decide where the generic evaluator's tasks run. No result depends on that."""

from concurrent.futures import Future
from typing import Any

from joblib import cpu_count, effective_n_jobs
from joblib.parallel import get_active_backend

from .._problem import Problem
from .._protocol import FoldResult
from ..refit import Task
from ._pools import ChildPool, JoblibPool, Pool, WorkerLost
from ._remote import Reply, Workload

#: About what it costs to start worker processes.
_START_SECONDS = 2.0
#: A search with folds this slow will repay that.
_SLOW_FOLD_SECONDS = 0.015
#: Folds quicker than this take longer to send than to fit.
_QUICK_FOLD_SECONDS = 0.001


class Workers:
    """Starts a pool when it will pay, and replaces it by a safer one when a worker dies."""

    def __init__(self, problem: Problem, n_jobs: int | None, *, isolated: bool, eager: bool):
        self._problem = problem
        self._backend = get_active_backend()[0]
        self._size = effective_n_jobs(n_jobs)
        self._on_dask = n_jobs != 1 and type(self._backend).__name__ == "DaskDistributedBackend"
        self._isolated = isolated
        # Other people's code may crash, and must then take a worker with it, not the search.
        self._optional = not (isolated or eager or self._on_dask) and (
            self._size == 1 or _is_all_sklearn(problem)
        )
        self._pool: Pool | None = None
        self._running: dict[Future[Reply], tuple[Any, Task]] = {}
        self._seconds = 0.0
        self._n_timed = 0

    @property
    def size(self) -> int:
        """How many tasks can run at once."""
        return self._started().size

    @property
    def in_use(self) -> bool:
        """Whether a pool is up and running."""
        return self._pool is not None and self._pool.ready()

    @property
    def n_idle(self) -> int:
        """How many workers have no task; negative if tasks wait for a worker."""
        return self.size - len(self._running)

    @property
    def want_whole_subsets(self) -> bool:
        """Whether single folds are too quick to be worth a trip."""
        return 0 < self._fold_seconds < 10 * self._started().latency

    def worth_using(self, n_folds: int) -> bool:
        """Tell whether to send the next ``n_folds`` fits away; if they soon will be, prepare."""
        if not self._optional:
            return True
        each = self._fold_seconds
        if self._size == 1 or each < _QUICK_FOLD_SECONDS:
            return False
        slow = each > _SLOW_FOLD_SECONDS and self._n_timed > 2
        if self._pool or slow or self._seconds + each * n_folds > _START_SECONDS:
            return self._started().ready()
        return False

    def note(self, outcomes: list[FoldResult]) -> None:
        """Learn how long folds take."""
        self._seconds += sum(outcome.seconds for outcome in outcomes)
        self._n_timed += len(outcomes)

    def submit(self, owner: Any, task: Task) -> None:
        """Start a task, which `collect` will return with its ``owner``."""
        self._running[self._started().submit(task)] = owner, task

    def collect(self) -> list[tuple[Any, Task, list[FoldResult]]]:
        """Wait a while for tasks to end, and return those that have."""
        done = self._started().wait(list(self._running))
        if any(isinstance(future.exception(), WorkerLost) for future in done):
            self._isolate()
            return []
        finished = [(*self._running.pop(future), future.result().delivered()) for future in done]
        for *_, outcomes in finished:
            self.note(outcomes)
        return finished

    def close(self) -> None:
        """End what still runs. The next task starts a new pool."""
        pool, self._pool, self._running = self._pool, None, {}
        if pool:
            pool.close()

    @property
    def _fold_seconds(self) -> float:
        return self._seconds / max(1, self._n_timed)

    def _isolate(self) -> None:
        """Run everything again where the next crash shows which task caused it."""
        if self._isolated:
            raise RuntimeError("Workers keep dying, although the estimator runs outside them.")
        tasks = list(self._running.values())
        self.close()
        self._isolated, self._optional = True, False
        for owner, task in tasks:
            self.submit(owner, task)

    def _started(self) -> Pool:
        if self._pool:
            return self._pool
        n_threads = 1 if self._on_dask else max(1, cpu_count() // self._size)
        workload = Workload.of(self._problem, n_threads)
        if self._on_dask:
            from ._dask import DaskPool

            self._pool = DaskPool(workload, self._backend, isolated=self._isolated)
        elif self._isolated:
            self._pool = ChildPool(workload, self._size, n_threads)
        else:
            self._pool = JoblibPool(workload, self._size, self._backend)
        return self._pool


def _is_all_sklearn(problem: Problem) -> bool:
    parts = problem.estimator, problem.scorer, *problem.estimator.get_params().values()
    code = [part for part in parts if callable(part) or hasattr(part, "fit")]
    code.append(getattr(problem.scorer, "_score_func", problem.scorer))
    modules = (getattr(part, "__module__", None) or "" for part in code)
    return all(module.partition(".")[0] in ("sklearn", "numpy", "builtins") for module in modules)
