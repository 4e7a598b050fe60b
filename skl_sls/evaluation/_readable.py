"""Settle, before the search, which columns the estimator reads and whether it can."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import get_tags

from .._data import Layout, is_frame, is_tame, plain_numbers, survey, take_columns, value_range
from .._types import Mask
from ..search import NO_FLIP
from ._generic import GenericEvaluator
from ._problem import Problem
from .refit import parts


def read_columns(problem: Problem) -> Mask:
    """Return the columns that reach the model: all, unless a ColumnTransformer drops some."""
    return survey(problem.estimator, Layout.of(problem.X))[0]


def blank_the_rest(problem: Problem, allowed: Mask) -> Problem:
    """Put zeros in the columns that no subset has, if that leaves a table of clean numbers.

    An excluded identifier or a column with gaps would otherwise rule out acceleration.
    """
    X = problem.X
    if allowed.all() or sparse.issparse(X) or survey(problem.estimator, Layout.of(X))[1]:
        return problem
    numbers = _clean_numbers(X, allowed)
    if numbers is None or _clean_numbers(X, ~allowed) is not None:
        return problem
    zeros = np.zeros(X.shape[0], dtype=numbers.dtype)
    if not is_frame(X):
        return replace(problem, X=np.where(allowed, X, zeros[:, None]))
    labels = [label for label, keep in zip(X.columns, allowed, strict=True) if not keep]
    if not isinstance(X, pd.DataFrame):
        return replace(problem, X=X.with_columns(**dict.fromkeys(labels, zeros)))
    X = X.copy(deep=False)
    for label in labels:
        X[label] = zeros
    return replace(problem, X=X)


def check_readable(problem: Problem, mask: Mask, evaluator: GenericEvaluator) -> None:
    """Raise the estimator's own error if it cannot read the columns in ``mask``.

    The search would take such an error for a bad subset, and the column would drop out unnoticed.
    Clean numbers cost no fit, because an estimator may fail on a subset for reasons of its own.
    """
    if not _is_suspect(problem, mask):
        return
    # Through the evaluator, so that a stuck or crashing fit does no more harm than in the search.
    list(evaluator(mask, np.array([NO_FLIP])))
    if error := evaluator.first_error:
        error.add_note(
            "The estimator raised this on the columns that may be selected. Wrap it in a Pipeline "
            "that prepares them, or leave out those it cannot read with `exclude`."
        )
        raise error


def _clean_numbers(X: Any, mask: Mask) -> Any | None:
    numbers = plain_numbers(X if mask.all() else take_columns(X, np.flatnonzero(mask)))
    return numbers if numbers is not None and is_tame(numbers) else None


def _is_suspect(problem: Problem, mask: Mask) -> bool:
    numbers = _clean_numbers(problem.X, mask)
    if numbers is None:
        return True
    # A Pipeline's tags do not pass on what its steps demand.
    tagged = (part for part in parts(problem.estimator) if hasattr(part, "__sklearn_tags__"))
    tags = [get_tags(part).input_tags for part in tagged]
    if any(tag.categorical for tag in tags):
        return True  # A code may turn up in the test rows only.
    return any(tag.positive_only for tag in tags) and value_range(numbers)[0] < 0
