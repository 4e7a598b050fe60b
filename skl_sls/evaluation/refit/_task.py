"""The unit of work that workers get: some folds of one subset."""

import math
from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

from ..._types import Floats, Mask
from ...search import Failure
from .._protocol import FoldResult
from ._fold_scorer import FoldScorer
from ._shared_steps import SharedSteps

RACED = Failure("raced", "It was behind after its first folds.")


class Task(NamedTuple):
    """Consecutive folds of one subset."""

    mask: Mask
    folds: range
    #: Only for a task with all the folds, which can then stop itself.
    racing_threshold: Floats | None = None
    #: The seconds after which a worker that can be killed is killed.
    timeout: float | None = None
    #: What `FoldScorer` is to give beside the score, or in its place.
    details: bool = False
    outputs: bool = False
    #: If set, column-wise steps are fitted to these columns once, for this task and later ones.
    shared: Mask | None = None
    #: How many threads the estimator may use, in a worker.
    n_threads: int = 1


def run_task(score: FoldScorer, task: Task) -> list[FoldResult]:
    """Score the folds in turn, until one of them settles the subset's fate."""
    results: list[FoldResult] = []
    for fold in task.folds:
        results.append(_run_fold(score, task, fold))
        if verdict(results, len(task.folds), task.racing_threshold):
            break
    return results


def verdict(
    results: Sequence[FoldResult],
    n_folds: int,
    racing_threshold: Floats | None,
    timeout: float | None = None,
) -> Failure | None:
    """Return why a subset ends at the last of these, its first folds, if it does."""
    if timeout is not None and sum(result.seconds for result in results) >= timeout:
        return Failure("timeout", "It ran for longer than eval_timeout.")
    if results[-1].failure:
        return results[-1].failure
    if racing_threshold is not None and len(results) < n_folds:
        behind = sum(result.score for result in results) < racing_threshold[len(results) - 1]
        return RACED if behind else None
    return None


def _run_fold(score: FoldScorer, task: Task, fold: int) -> FoldResult:
    start = perf_counter()
    try:
        if score.shared_steps is None:
            score.shared_steps = SharedSteps(score.problem)
        shorter = score.shared_steps.route(task.mask, fold, task.shared)
        score, mask, fold = shorter or (score, task.mask, fold)
        result = score(mask, fold, details=task.details, outputs=task.outputs)
    except Exception as error:
        failure = Failure("failed", f"{type(error).__name__}: {error}")
        return FoldResult(math.nan, perf_counter() - start, failure, error)
    seconds = perf_counter() - start
    if math.isfinite(result.score):
        return result._replace(seconds=seconds)
    name = "NaN" if math.isnan(result.score) else "infinite"
    return FoldResult(math.nan, seconds, Failure("failed", f"The score was {name}."))
