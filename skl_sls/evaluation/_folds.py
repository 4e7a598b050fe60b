"""Draw the folds, and check that weights and a ranker's queries can follow them."""

from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
from pandas.api.types import is_list_like
from sklearn.base import is_classifier
from sklearn.model_selection import (
    GroupKFold,
    PredefinedSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from .._types import Fold, Indices, Params


def given_folds(cv: Any) -> list[Fold] | None:
    """Return the folds of a ``cv`` that names particular rows."""
    if isinstance(cv, PredefinedSplit):
        return list(cv.split())
    return list(cv) if is_list_like(cv) and not hasattr(cv, "split") else None


def is_fold_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def make_splitter(estimator: Any, cv: Any, y: Any, *, grouped: bool) -> Any:
    try:
        splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    except (TypeError, ValueError) as error:
        raise ValueError(f"cv={cv!r} is not valid: {error}") from error
    if grouped and is_fold_count(cv):
        # Plain folds would ignore the groups and leak them into the test rows.
        kind = StratifiedGroupKFold if isinstance(splitter, StratifiedKFold) else GroupKFold
        return kind(splitter.n_splits)
    return splitter


def shuffles(splitter: Any) -> bool:
    return hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)


def seeded_splitter(splitter: Any, seed: int) -> Any:
    # A copy in any case, since splitting advances a RandomState instance.
    splitter = deepcopy(splitter)
    if splitter.random_state is None:
        splitter.random_state = seed
    return splitter


def draw_folds(splitter: Any, X: Any, y: Any, split_params: Params) -> list[Fold]:
    rows = np.arange(X.shape[0])
    splits = list(splitter.split(X, y, **split_params))
    try:
        # Indexing turns masks, lists and negative positions alike into row numbers.
        folds = [(rows[train], rows[test]) for train, test in splits]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must give (train, test) pairs of positions among the {len(rows)} rows: {error}"
        ) from error
    if not folds:
        raise ValueError("cv gave no folds. A generator serves one fit only: pass list(cv).")
    for number, (train, test) in enumerate(folds):
        if not (train.ndim and test.ndim and train.size and test.size):
            raise ValueError(f"cv gave fold {number} no list of training rows or of test rows.")
    return folds


def check_weights(params: Params, parts: list[Indices], role: str) -> None:
    for name, value in params.items():
        if name.rpartition("__")[2] == "sample_weight" and np.ndim(value):
            weights = np.asarray(value)
            for number in (number for number, rows in enumerate(parts) if not weights[rows].any()):
                raise ValueError(
                    f"{name} is zero on all the {role} rows of fold {number}. Leave out the rows "
                    "without weight, or pass a cv that spreads them, such as KFold(shuffle=True)."
                )


def query_numbers(name: str, value: Any, n_rows: int) -> Indices | None:
    """Return each row's query, if a parameter is a ranker's ``group``: the sizes of the queries."""
    if name.rpartition("__")[2] != "group" or value is None:
        return None
    sizes = np.asarray(value)
    are_sizes = sizes.ndim == 1 and sizes.dtype.kind in "iuf" and len(sizes) < n_rows == sizes.sum()
    return np.repeat(np.arange(len(sizes)), sizes.astype(np.intp)) if are_sizes else None


def query_sizes(queries: Indices) -> Indices:
    """Return the lengths of the runs of equal queries."""
    return np.diff(np.flatnonzero(np.diff(queries, prepend=-1, append=-1)))


def find_queries(fit_params: Params, n_rows: int) -> Indices | None:
    for name, value in fit_params.items():
        if name.rpartition("__")[2] == "pairs" and value is not None:
            raise ValueError(f"{name} lists rows, so it cannot follow the folds. Use group_id.")
    found = (query_numbers(name, value, n_rows) for name, value in fit_params.items())
    return next((queries for queries in found if queries is not None), None)


def check_queries(queries: Indices, folds: list[Fold]) -> None:
    sizes = np.bincount(queries)
    for rows in (rows for fold in folds for rows in fold):
        runs = query_sizes(queries[rows])
        if (runs != sizes[queries[rows][runs.cumsum() - 1]]).any():
            raise ValueError(
                "cv splits the rows of a query in group. Pass a number of folds, or a splitter "
                "such as GroupKFold with each row's query as groups."
            )
