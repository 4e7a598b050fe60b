"""What a selector's journal holds beside its answers: the problem, the seed and the folds."""

import zlib
from base64 import b64decode, b64encode
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from .._checkpoint import Journal, changed_parameters, describe, describe_data, digest
from .._data import FeatureMap
from .._types import Fold
from ..evaluation import Problem, seeded_estimator

#: The budget and how to run. Every other parameter is part of the problem.
_FREE_TO_CHANGE = (
    *("max_evals", "max_time", "patience", "target_score"),
    *("accelerate", "n_jobs", "eval_timeout", "checkpoint", "callback", "verbose", "random_state"),
)


def open_journal(selector: Any, problem: Problem, units: FeatureMap) -> Journal:
    """Open the selector's ``checkpoint``, or raise if it belongs to another problem."""
    parameters = changed_parameters(selector, _FREE_TO_CHANGE)
    cv = parameters.get("cv")
    if not (cv is None or isinstance(cv, Integral) or hasattr(cv, "split")):
        parameters["cv"] = f"given folds #{folds_digest(problem.folds)}"
    described = {name: describe(value) for name, value in parameters.items()}
    described["X"], described["y"] = describe_data(problem.X), describe_data(problem.y)
    for name, value in problem.split_params.items():
        described[name] = describe_data(value)
    for role, given in (("fit", problem.fit_params), ("scorer", problem.score_params)):
        described |= {f"{role} parameter {k}": describe_data(v) for k, v in given.items()}
    if selector.random_state is not None:
        described["random_state"] = describe(selector.random_state)
    return Journal(
        selector.checkpoint,
        described,
        units.n_bits,
        timeout=selector.eval_timeout,
        optional=("random_state",),
    )


def as_first_run(
    journal: Journal, estimator: Any, problem: Problem, seed: int
) -> tuple[Problem, int]:
    """Return the problem and the seed of the run that began the journal."""
    start = journal.remember("start", lambda: {"seed": seed, "folds": _encode(problem.folds)})
    seeded = seeded_estimator(estimator, start["seed"])
    return replace(problem, estimator=seeded, folds=_decode(start["folds"])), start["seed"]


def folds_digest(folds: list[Fold]) -> str:
    """Return a short hash of some folds."""
    return digest(part for fold in folds for rows in fold for part in ("", rows.astype("<i8")))


def _encode(folds: list[Fold]) -> list[list[str]]:
    # The steps between row numbers are mostly 1, and so compress to almost nothing.
    steps = ([np.diff(rows, prepend=0).astype("<i8") for rows in fold] for fold in folds)
    return [[b64encode(zlib.compress(part.data, 1)).decode() for part in fold] for fold in steps]


def _decode(folds: list[list[str]]) -> list[Fold]:
    def rows(text: str) -> Any:
        return np.frombuffer(zlib.decompress(b64decode(text)), "<i8").cumsum(dtype=np.intp)

    return [(rows(train), rows(test)) for train, test in folds]
