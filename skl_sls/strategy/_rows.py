"""A problem's rows: their classes, groups and weights, and samples of them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

from .._data import take_rows
from .._types import Floats, Fold, Indices
from ..evaluation import Problem, cut_params, groups_of

#: Folds share a proposal if this share of each one's training rows is common to them all. Five
#: folds keep one each, and more come down to about five.
_COMMON = 0.82


def classes_of(problem: Problem) -> Indices:
    """Return each row's class, or zeros unless the target is one column of classes."""
    y, n_rows = problem.y, problem.X.shape[0]
    if y is None or sparse.issparse(y) or not is_classifier(problem.estimator):
        return np.zeros(n_rows, dtype=np.intp)
    labels = np.asarray(y).reshape(n_rows, -1)
    return pd.factorize(labels[:, 0])[0] * (labels.shape[1] == 1)


def weights_of(problem: Problem) -> Floats | None:
    """Return the rows' weights in the fit, whichever step of a Pipeline they go to."""
    given = (v for k, v in problem.fit_params.items() if k.rpartition("__")[2] == "sample_weight")
    return next((np.asarray(v, dtype=float) for v in given if np.ndim(v) == 1), None)


def independent_rows(problem: Problem) -> int:
    """Return how many rows the table is worth: no more than its groups, or if classes were even."""
    counts, groups = np.bincount(classes_of(problem)), groups_of(problem)
    return int(min(counts.min() * len(counts), np.inf if groups is None else groups.max() + 1))


def common_rows(folds: list[Fold], n_rows: int) -> tuple[list[Indices], Indices]:
    """Return a few sets of rows, and for each fold one that lies within its training rows."""
    commons: list[tuple[Indices, int]] = []
    chosen = np.empty(len(folds), dtype=np.intp)
    # In a random order, or neighbouring folds of a sorted table would take a whole class away.
    for fold in np.random.default_rng(0).permutation(len(folds)):
        inside = np.bincount(folds[fold][0], minlength=n_rows) > 0
        own = np.flatnonzero(inside)
        for number, (rows, largest) in enumerate(commons):
            rows, largest = rows[inside[rows]], max(largest, len(own))
            if len(rows) >= _COMMON * largest:
                commons[number], chosen[fold] = (rows, largest), number
                break
        else:
            chosen[fold] = len(commons)
            commons.append((own, len(own)))
    return [rows for rows, _ in commons], chosen


def sample_rows(classes: Indices, count: int, rng: np.random.Generator, least: int) -> Indices:
    """Return about ``count`` positions, by class in proportion, but ``least`` or all of each."""
    if count >= len(classes):
        return np.arange(len(classes))
    sizes = np.bincount(classes)
    quotas = np.maximum(sizes * count // len(classes), min(least, count // len(sizes) + 1))
    shuffled = rng.permutation(len(classes))
    by_class = np.split(shuffled[classes[shuffled].argsort(kind="stable")], sizes.cumsum()[:-1])
    return np.sort(np.concatenate([r[:quota] for r, quota in zip(by_class, quotas, strict=True)]))


def on_rows(problem: Problem, rows: Indices, folds: list[Fold]) -> Problem:
    """Return the problem for some rows, with ``folds`` that are positions among those."""
    n_rows = problem.X.shape[0]
    changes: dict[str, Any] = {
        name: cut_params(getattr(problem, name), rows, n_rows)
        for name in ("fit_params", "score_params", "split_params", "further_params")
    }
    y = None if problem.y is None else take_rows(problem.y, rows)
    return replace(problem, X=take_rows(problem.X, rows), y=y, folds=folds, **changes)
