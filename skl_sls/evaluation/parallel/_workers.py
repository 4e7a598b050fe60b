"""Decide where the generic evaluator's tasks run. No result depends on that."""

import os
from concurrent.futures import Future
from multiprocessing import parent_process
from typing import Any

from joblib import cpu_count, effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend
from scipy import sparse

from .._problem import Problem
from .._protocol import FoldResult
from ..refit import Task
from ._children import Children
from ._parcel import pack
from ._pools import JoblibPool, Pool, WorkerLost
from ._remote import Reply, Workload

#: Less work than this is done before workers could help with it.
_BRIEF_SECONDS = 0.5
#: A table with more values than this is not worth a first, timed fold with all workers idle.
_LARGE_TABLE = 10**6


class Workers:
    """Starts a pool when it will pay, and replaces it by a safer one when a worker dies."""

    def __init__(self, problem: Problem, n_jobs: int | None, *, isolated: bool) -> None:
        self._problem = problem
        self._backend = get_active_backend()[0]
        self._on_dask = n_jobs != 1 and type(self._backend).__name__ == "DaskDistributedBackend"
        # Inside a worker, joblib offers threads at most, and a crash would end the outer call.
        nested = bool(self._backend.nesting_level and parent_process() and not self._on_dask)
        self._size = effective_n_jobs(n_jobs)
        several = self._size > 1 or (nested and n_jobs not in (None, 1))
        local = nested or type(self._backend) in (LokyBackend, MultiprocessingBackend)
        self._isolated = isolated or (several and local)
        # Workers stay for later fits where joblib's own would, but a time limit leaves none.
        self._lasting = type(self._backend) is LokyBackend and not (nested or isolated)
        # Other people's code may crash, and must then take a worker with it, not the search.
        wanted = several and (not _is_all_sklearn(problem) or _n_values(problem.X) > _LARGE_TABLE)
        self._optional = not (isolated or self._on_dask or wanted)
        # An outer pool has set this variable to its worker's share.
        share = os.environ.get("OMP_NUM_THREADS", "") if nested else ""
        self._n_cores = int(share) if share.isdigit() else cpu_count()
        self._pool: Pool | None = None
        self._running: dict[Future[Reply], tuple[Any, Task]] = {}
        self._seconds = 0.0
        self._n_timed = 0

    @property
    def size(self) -> int:
        """How many tasks can run at once."""
        return self._started().size

    @property
    def n_idle(self) -> int:
        """How many workers have no task; negative if tasks wait for a worker."""
        return self.size - len(self._running)

    @property
    def want_whole_subsets(self) -> bool:
        """Whether single folds are too quick to be worth a trip, which adds 40% to 1 ms folds."""
        return 0 < self._fold_seconds < 10 * self._started().latency

    def worth_using(self, n_folds: int) -> bool:
        """Tell whether to send the next ``n_folds`` fits away; if they soon will be, prepare."""
        # Fitting here until the workers are up spares a search of 0.1 s a wait of seconds.
        if self._optional and self._size > 1:
            each = self._fold_seconds
            if self._seconds + each * n_folds > _BRIEF_SECONDS:
                self._optional = not self._started().ready(patience=each / 2)
        return not self._optional

    def threads_each(self, n_tasks: int) -> int:
        """Return the estimator's share of the cores, when only so many tasks can run at once."""
        return 1 if self._on_dask else max(1, self._n_cores // max(1, min(self._size, n_tasks)))

    def note(self, results: list[FoldResult]) -> None:
        """Learn how long folds take."""
        self._seconds += sum(result.seconds for result in results)
        self._n_timed += len(results)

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
        for *_, results in finished:
            self.note(results)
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
        # Children serve unless the user has chosen a backend for what they cannot do: Dask and
        # third parties reach other machines, and threads take what cannot be pickled.
        workload = Workload(self._problem)
        if self._on_dask:
            from ._dask import DaskPool

            self._pool = DaskPool(pack(workload), self._backend, isolated=self._isolated)
        elif self._isolated:
            n_threads = self.threads_each(self._size)
            self._pool = Children(
                pack(workload), self._size, n_threads, self._backend, lasting=self._lasting
            )
        elif getattr(self._backend, "uses_threads", False):
            self._pool = Pool(self._size, workload.in_thread)
        else:
            self._pool = JoblibPool(pack(workload), self._size, self._backend)
        return self._pool


def _n_values(X: Any) -> int:
    return X.nnz if sparse.issparse(X) else X.shape[0] * X.shape[1]


def _is_all_sklearn(problem: Problem) -> bool:
    parts = problem.estimator, problem.scorer, *problem.estimator.get_params().values()
    code = [part for part in parts if callable(part) or hasattr(part, "fit")]
    code.append(getattr(problem.scorer, "_score_func", problem.scorer))
    modules = (getattr(part, "__module__", None) or "" for part in code)
    return all(module.partition(".")[0] in ("sklearn", "numpy", "builtins") for module in modules)
