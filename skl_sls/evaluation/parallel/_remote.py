"""What travels to a worker process, and what comes back."""

import pickle
import traceback
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import cloudpickle
from joblib import parallel_config
from sklearn import config_context, get_config

from ..._data import clone
from ..._process import Held, held_warnings
from .._problem import Problem
from .._protocol import FoldResult
from ..refit import FoldScorer, Task, run_task

#: In LightGBM and XGBoost these override ``n_jobs``.
_THREAD_ALIASES = ("num_threads", "num_thread", "nthread", "nthreads")


class Reply(NamedTuple):
    """A task's results, and the warnings that the worker held back."""

    results: list[FoldResult]
    warnings: tuple[Held, ...] = ()

    def delivered(self) -> list[FoldResult]:
        """Issue the warnings in this process, and return the results."""
        for text, category, filename, line in self.warnings:
            # The worker has applied the filters already.
            warnings.showwarning(category(text), category, filename, line)
        return self.results


class Workload:
    """Runs tasks in a worker as they would run in the process that made this."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._config, self._filters = problem, get_config(), list(warnings.filters)
        self._latest: tuple[int, dict[str, int], FoldScorer] | None = None

    def in_thread(self, task: Task) -> Reply:
        """Run a task in a thread of the caller's process, which shares its warning filters."""
        with config_context(**self._config), parallel_config(backend="threading"):
            return Reply(run_task(self._scorer(task.n_threads), task))

    def in_process(self, task: Task) -> Reply:
        """Run a task in another process."""
        with held_warnings() as held:
            warnings.filters[:] = self._filters  # type: ignore[index]
            results = self.in_thread(task).results
        seen = ((text, _plain(category), file, line) for text, category, file, line in held)
        return Reply([_portable(result) for result in results], tuple(dict.fromkeys(seen)))

    def _scorer(self, n_threads: int) -> FoldScorer:
        latest = self._latest
        if latest is None or latest[0] != n_threads:
            limits = _thread_limits(self._problem.estimator, n_threads)
            if latest and latest[1] == limits:  # It holds prepared data, so keep it if possible.
                score = latest[2]
            else:
                estimator = clone(self._problem.estimator)
                estimator.set_params(**limits)
                score = FoldScorer(replace(self._problem, estimator=estimator))
            self._latest = latest = n_threads, limits, score
        return latest[2]


def _thread_limits(estimator: Any, n_threads: int) -> dict[str, int]:
    """Return the parameters that hold an estimator and its parts to ``n_threads``."""
    limits = {}
    inner = {f"{path}__": part for path, part in estimator.get_params().items()}
    for path, part in {"": estimator, **inner}.items():
        if isinstance(part, type) or not hasattr(part, "get_params"):
            continue
        libraries = {kind.__module__.partition(".")[0] for kind in type(part).__mro__}
        # CatBoost lists only the parameters that are set.
        name, unset = ("thread_count", None) if "catboost" in libraries else ("n_jobs", 1)
        settings = part.get_params(deep=False)
        for alias in _THREAD_ALIASES:
            if settings.get(alias) is not None and not 1 <= int(settings[alias]) <= n_threads:
                limits[path + alias] = n_threads
        n_jobs = settings.get(name, unset)
        if n_jobs is None:
            # One thread in scikit-learn, but all cores in the boosters.
            n_jobs = 1 if type(part).__module__.startswith("sklearn.") else -1
        if not 1 <= n_jobs <= n_threads:
            limits[path + name] = n_threads
    return limits


def _plain(category: type[Warning]) -> type[Warning]:
    """Return the nearest class that can be made from a text alone."""
    return next(base for base in category.__mro__ if _takes_text(base))


def _takes_text(category: type) -> bool:
    try:
        return str(category("text")) == "text"
    except Exception:
        return False


def _portable(result: FoldResult) -> FoldResult:
    if result.error is None or result.failure is None:
        return result
    try:
        # An exception that cannot be rebuilt would break the whole pool on arrival.
        error = pickle.loads(cloudpickle.dumps(result.error))
    except Exception:
        error = RuntimeError(result.failure.reason)
    trace = "".join(traceback.format_tb(result.error.__traceback__))
    error.add_note(f"Raised in a worker process:\n{trace}")
    return result._replace(error=error)
