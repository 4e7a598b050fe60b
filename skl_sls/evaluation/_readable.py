"""Settle, before the search, which columns the estimator reads and whether it can."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.utils import get_tags

from .._data import (
    DATES,
    INFINITIES,
    MISSING,
    NEGATIVES,
    TEXT,
    ColumnFinder,
    Cutter,
    FeatureMap,
    Padding,
    column_names,
    find_flaws,
    is_constant,
    is_tame,
    plain_numbers,
    take_columns,
    value_range,
    zero_row,
)
from .._process import no_warnings
from .._types import Mask
from ._problem import Problem
from .refit import parts

#: How errors speak of each flaw. A Pipeline may well deal with the flaws that its error does not.
_WORDS = {
    MISSING: r"\bnans?\b|missing val|\bnull|NAType|NoneType|\bNA\b",
    INFINITIES: r"\binf(s|inity|inite)?\b|too large|finite",
    NEGATIVES: r"negative",
    DATES: r"date|time(stamp|delta)|period|dtype",
    TEXT: r"string|\bstr\b|convert|categor|dtype|numeric",
}
_ABOUT_CLASSES = r"(?i)\b(multi.?)?(class(es)?|labels?)\b"
_MAX_CLASSES = 10


def read_columns(problem: Problem) -> Mask:
    """Return the columns that reach the model: all, unless a ColumnTransformer drops some."""
    return _cutter(problem).is_read


def check_constants(problem: Problem, features: FeatureMap) -> None:
    """Raise if a setting needs constants in place of columns, and those change the model."""
    _cutter(problem).check(features.allowed, features.included)


def padded_columns(problem: Problem) -> Mask:
    """Return the columns that stay in their places, as constants, if they are not selected."""
    return _cutter(problem).stays


def blank_the_rest(problem: Problem, allowed: Mask) -> Problem:
    """Put zeros in the columns that no subset has, if that leaves a table of clean numbers.

    An excluded identifier or missing values would otherwise rule out acceleration.
    """
    X = problem.X
    if allowed.all() or sparse.issparse(X) or _cutter(problem).names_columns:
        return problem
    numbers = _clean_numbers(X, allowed)
    if numbers is None or _clean_numbers(X, ~allowed) is not None:
        return problem
    return replace(problem, X=Padding(zero_row(X, numbers.dtype), allowed)(_columns_in(X, allowed)))


def _cutter(problem: Problem) -> Cutter:
    return Cutter(problem.estimator, problem.X, problem.y, problem.fit_params)


def check_table(problem: Problem, mask: Mask | None = None) -> None:
    """Raise if the target, or the columns in ``mask``, rule out any selection. It fits nothing."""
    # A scorer of the user's own may know what to do with a missing value.
    if isinstance(problem.scoring, str) and (flaw := _target_flaw(problem.y)):
        raise ValueError(flaw)
    if is_constant(_columns_in(problem.X, mask)):
        raise ValueError(
            "Every column of X that may be selected is constant, so there is nothing to choose by."
        )


def explain_failure(
    problem: Problem, error: BaseException | None, mask: Mask | None = None
) -> Exception | None:
    """Return an error that names what caused ``error`` in the data, or None if nothing there did.

    ``error`` is from a fit on the columns in ``mask``, by default all; None is a score of NaN.
    """
    said = "The score was NaN." if error is None else f"{type(error).__name__}: {error}"
    if flaw := _target_flaw(problem.y) or _unscorable_classes(problem):
        message = f"{flaw}\n{said}"
    else:
        positions = np.arange(problem.X.shape[1]) if mask is None else np.flatnonzero(mask)
        finder = ColumnFinder(problem.X.shape[1], column_names(problem.X))
        causes = []
        for flaw, columns in find_flaws(_columns_in(problem.X, mask)).items():
            if re.search(_WORDS[flaw], said, re.IGNORECASE):
                # A booster lists those that it cannot read, with their dtypes.
                listed = [
                    column
                    for column in positions[columns]
                    if (name := finder.label(column)[1:-1])
                    and re.search(rf"(?<!\w){re.escape(name)}: ", said)
                ]
                causes.append(f"{flaw} in {finder.some(np.array(listed or positions[columns]))}")
        if not causes:
            return None
        message = (
            f"The estimator cannot read X, which has {'; and '.join(causes)}. Wrap it in a "
            f"Pipeline that prepares these columns, or leave them out with `exclude`.\n{said}"
        )
    explained = (TypeError if isinstance(error, TypeError) else ValueError)(message)
    explained.__cause__ = error
    return explained


def _target_flaw(y: Any) -> str | None:
    if y is None or sparse.issparse(y):
        return None
    values = np.asarray(y)
    for part in [values[name] for name in values.dtype.names or ()] or [values]:
        flaws = {"NaN": pd.isna(part)} | (
            {"infinity": np.isinf(part)} if part.dtype.kind == "f" else {}
        )
        for flaw, at in flaws.items():
            if np.any(at):
                rows = np.unique(np.nonzero(at)[0])
                return (
                    f"Input y contains {flaw} in {len(rows)} of its rows, first in row {rows[0]}. "
                    "Leave those rows out."
                )
    return None


def _unscorable_classes(problem: Problem) -> str | None:
    """Name the classes if the metric fails on them even for a model that reads no column."""
    if not (hasattr(problem.scorer, "_score_func") and (classes := _classes(problem))):
        return None
    nothing, y = np.zeros((problem.X.shape[0], 1)), np.asarray(problem.y)
    try:
        with no_warnings():
            problem.scorer(DummyClassifier().fit(nothing, y), nothing, y)
    except ValueError:
        return (
            f"{classes}, which scoring={problem.scoring!r} cannot score. Correct any mistyped "
            "label, or choose a metric for these classes."
        )
    except Exception:  # It needs more than this model offers, which says nothing about y.
        pass
    return None


def _classes(problem: Problem) -> str | None:
    """Say which classes ``y`` has, and how many rows of each: the rarest, if there are many."""
    y = np.asarray(problem.y)
    if not is_classifier(problem.estimator) or y.size != problem.X.shape[0]:
        return None
    counts = pd.Series(y.ravel()).value_counts()
    rarest = counts.tail(_MAX_CLASSES).to_dict()
    listed = ", ".join(f"{label!r} ({count:,})" for label, count in rarest.items())
    lead = ", the rarest being" if len(counts) > _MAX_CLASSES else ":"
    return f"y has {len(counts)} classes{lead} {listed}"


def _columns_in(X: Any, mask: Mask | None) -> Any:
    return X if mask is None or mask.all() else take_columns(X, np.flatnonzero(mask))


def raise_if_unreadable(problem: Problem, mask: Mask, error: BaseException | None) -> None:
    """After ``error`` on the columns in ``mask``, raise if their values or the target may be why.

    The search would take such an error for a bad subset, and the column would drop out unnoticed.
    On clean numbers it is left to the search, as an estimator may fail on a subset for its size.
    """
    is_suspect = _is_suspect(problem, mask)
    is_target = _target_flaw(problem.y) or _unscorable_classes(problem)
    if (is_suspect or is_target) and (explained := explain_failure(problem, error, mask)):
        raise explained
    if error and re.search(_ABOUT_CLASSES, str(error)) and (classes := _classes(problem)):
        error.add_note(f"{classes}.")
    elif error and is_suspect:
        error.add_note(
            "The estimator raised this on the columns that may be selected. Wrap it in a Pipeline "
            "that prepares them, or leave out those it cannot read with `exclude`."
        )
    if error and is_suspect:
        raise error


def _clean_numbers(X: Any, mask: Mask) -> Any | None:
    numbers = plain_numbers(_columns_in(X, mask))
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
