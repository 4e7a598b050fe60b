"""What a selector's journal holds beside its answers: the problem, the seed and the folds."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

from ..._checkpoint import (
    FileJournal,
    Journal,
    changed_parameters,
    describe,
    describe_data,
    folds_digest,
)
from ..._data import picked_columns
from ...evaluation import Problem, seeded_estimator

#: The budget and how to run. Every other parameter is part of the problem.
_FREE_TO_CHANGE = (
    *("max_evals", "max_time", "patience", "target_score"),
    *("tolerance", "feature_prices", "max_price"),
    *("accelerate", "n_jobs", "eval_timeout", "checkpoint", "callback", "verbose", "random_state"),
)


def open_journal(selector: Any, problem: Problem) -> Journal:
    """Open the selector's ``checkpoint``, or raise if it belongs to another problem."""
    if selector.checkpoint is None:
        return Journal()
    parameters = changed_parameters(selector, _FREE_TO_CHANGE)
    for name in parameters.keys() & {"include", "exclude"}:
        # A function's name would not tell which columns the journal's bits stand for.
        parameters[name] = picked_columns(name, parameters[name], problem.X)
    cv = parameters.get("cv")
    if not (cv is None or isinstance(cv, Integral) or hasattr(cv, "split")):
        parameters["cv"] = f"given folds #{folds_digest(problem.folds)}"
    if isinstance(selector.scoring, Mapping):
        parameters["scoring"] = list(selector.scoring.items())  # Its order matters.
    described = {name: describe(value) for name, value in parameters.items()}
    described["X"], described["y"] = describe_data(problem.X), describe_data(problem.y)
    for name, value in problem.split_params.items():
        described[name] = describe_data(value)
    roles = {"fit": problem.fit_params, "scorer": problem.score_params}
    for role, given in {**roles, "further scorer": problem.further_params}.items():
        described |= {f"{role} parameter {k}": describe_data(v) for k, v in given.items()}
    if selector.random_state is not None:
        described["random_state"] = describe(selector.random_state)
    return FileJournal(selector.checkpoint, described, optional=("random_state",))


def as_first_run(
    journal: Journal, estimator: Any, problem: Problem, seed: int
) -> tuple[Problem, int]:
    """Return the problem and the seed of the run that began the journal."""
    first, folds = journal.start(seed, problem.folds)
    if first != seed:
        problem = replace(problem, estimator=seeded_estimator(estimator, first))
    return replace(problem, folds=folds), first
