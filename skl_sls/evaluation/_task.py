"""The unit of work that workers get: some folds of one subset."""

import math
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import NamedTuple

from ..search._objective import Failure, Floats, Mask

RACED = Failure("raced", "It was behind after its first folds.")

Scorer = Callable[[Mask, int], float]


class Task(NamedTuple):
    """Consecutive folds of one subset."""

    mask: Mask
    folds: range
    #: Only for a task with all the folds, which can then stop itself.
    floor: Floats | None = None
    #: The seconds after which a worker that can be killed is killed.
    timeout: float | None = None


class Outcome(NamedTuple):
    """How one fold went."""

    score: float
    seconds: float
    failure: Failure | None = None
    error: BaseException | None = None


def run_task(score: Scorer, task: Task) -> list[Outcome]:
    """Score the folds in turn, until one of them settles the subset's fate."""
    outcomes: list[Outcome] = []
    for fold in task.folds:
        outcomes.append(_run_fold(score, task.mask, fold))
        if verdict(outcomes, len(task.folds), task.floor):
            break
    return outcomes


def verdict(
    outcomes: Sequence[Outcome], n_folds: int, floor: Floats | None, timeout: float | None = None
) -> Failure | None:
    """Return why a subset ends at the last of these, its first folds, if it does."""
    if timeout is not None and sum(outcome.seconds for outcome in outcomes) >= timeout:
        return Failure("timeout", "It ran for longer than eval_timeout.")
    if outcomes[-1].failure:
        return outcomes[-1].failure
    if floor is not None and len(outcomes) < n_folds:
        behind = sum(outcome.score for outcome in outcomes) < floor[len(outcomes) - 1]
        return RACED if behind else None
    return None


def _run_fold(score: Scorer, mask: Mask, fold: int) -> Outcome:
    start = perf_counter()
    try:
        value = score(mask, fold)
    except Exception as error:
        failure = Failure("failed", f"{type(error).__name__}: {error}")
        return Outcome(math.nan, perf_counter() - start, failure, error)
    seconds = perf_counter() - start
    if math.isfinite(value):
        return Outcome(value, seconds)
    name = "NaN" if math.isnan(value) else "infinite"
    return Outcome(math.nan, seconds, Failure("failed", f"The score was {name}."))
