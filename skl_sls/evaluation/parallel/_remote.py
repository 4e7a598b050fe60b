"""What travels to a worker process, and what comes back."""

import pickle
import traceback
import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cloudpickle
from joblib import parallel_config
from sklearn import config_context, get_config

from ..._data import clone
from .._problem import Problem
from .._protocol import FoldResult
from ..refit import FoldScorer, Task, run_task


class Reply(NamedTuple):
    """A task's outcomes, and the warnings that the worker held back."""

    outcomes: list[FoldResult]
    #: The text, category, file and line of each.
    warnings: tuple[tuple[str, type[Warning], str, int], ...] = ()

    def delivered(self) -> list[FoldResult]:
        """Issue the warnings in this process, and return the outcomes."""
        for text, category, filename, line in self.warnings:
            # The worker has applied the filters already.
            warnings.showwarning(category(text), category, filename, line)
        return self.outcomes


@dataclass(frozen=True)
class Workload:
    """Runs tasks in a worker as they would run in the process that called ``fit``."""

    score: FoldScorer
    config: dict[str, Any]
    filters: list[Any]

    @classmethod
    def of(cls, problem: Problem, n_threads: int) -> "Workload":
        """Capture the caller's settings, and hold the estimator to ``n_threads``."""
        estimator = clone(problem.estimator)
        _limit_threads(estimator, n_threads)
        score = FoldScorer(replace(problem, estimator=estimator))
        return cls(score, get_config(), list(warnings.filters))

    def in_thread(self, task: Task) -> Reply:
        """Run a task in a thread of the caller's process, which shares its warning filters."""
        with config_context(**self.config), parallel_config(backend="threading"):
            return Reply(run_task(self.score, task))

    def in_process(self, task: Task) -> Reply:
        """Run a task in another process."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.filters[:] = self.filters  # type: ignore[index]
            outcomes = self.in_thread(task).outcomes
        seen = ((str(w.message), _plain(w.category), w.filename, w.lineno) for w in caught)
        return Reply([_portable(outcome) for outcome in outcomes], tuple(dict.fromkeys(seen)))

    def pickled(self, **options: Any) -> bytes:
        """Pickle as joblib does, so that lambdas and classes from a notebook travel too."""
        try:
            return cloudpickle.dumps(self, protocol=5, **options)
        except Exception as error:
            raise pickle.PicklingError(
                "n_jobs and eval_timeout send the estimator, the scorer and the fit parameters to "
                f"other processes, but one of them cannot be pickled: {error}"
            ) from error


def _limit_threads(estimator: Any, n_threads: int) -> None:
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, type) or not hasattr(part, "get_params"):
            continue
        n_jobs = part.get_params(deep=False).get("n_jobs", 1)
        if n_jobs is None:
            # One thread in scikit-learn, but all cores in LightGBM and XGBoost.
            n_jobs = 1 if type(part).__module__.startswith("sklearn.") else -1
        if not 1 <= n_jobs <= n_threads:
            part.set_params(n_jobs=n_threads)


def _plain(category: type[Warning]) -> type[Warning]:
    """Return the nearest class that can be made from a text alone."""
    return next(base for base in category.__mro__ if _takes_text(base))


def _takes_text(category: type) -> bool:
    try:
        return str(category("text")) == "text"
    except Exception:
        return False


def _portable(outcome: FoldResult) -> FoldResult:
    if outcome.error is None or outcome.failure is None:
        return outcome
    try:
        # An exception that cannot be rebuilt would break the whole pool on arrival.
        error = pickle.loads(cloudpickle.dumps(outcome.error))
    except Exception:
        error = RuntimeError(outcome.failure.reason)
    trace = "".join(traceback.format_tb(outcome.error.__traceback__))
    error.add_note(f"Raised in a worker process:\n{trace}")
    return outcome._replace(error=error)
