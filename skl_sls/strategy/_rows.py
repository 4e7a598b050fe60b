"""Choose some of a problem's rows, without losing a rare class."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_classifier

from .._data import take_rows
from .._types import Floats, Indices
from ..cost import ENOUGH_ROWS
from ..evaluation import Problem, cut_params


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


def folds_needed(problem: Problem) -> int:
    """Return how many of the first folds have enough test rows to compare subsets."""
    sizes = [len(train) for train, _ in problem.folds]
    if max(sizes) > 1.5 * sizes[0]:  # As in a time series, the first folds know too little.
        return len(sizes)
    classes = classes_of(problem)
    counts = [np.bincount(classes[test], minlength=classes.max() + 1) for _, test in problem.folds]
    rarest = np.cumsum(counts, axis=0).min(axis=1) * (classes.max() + 1)
    if "groups" in problem.split_params:
        groups = pd.factorize(np.asarray(problem.split_params["groups"]).ravel())[0]
        rarest = np.minimum(rarest, np.cumsum([len(set(groups[t])) for _, t in problem.folds]))
    return min(int(rarest.searchsorted(ENOUGH_ROWS)) + 1, len(problem.folds))


def sample_rows(classes: Indices, count: int, rng: np.random.Generator, least: int) -> Indices:
    """Return about ``count`` positions, by class in proportion, but ``least`` or all of each."""
    if count >= len(classes):
        return np.arange(len(classes))
    sizes = np.bincount(classes)
    quotas = np.maximum(sizes * count // len(classes), min(least, count // len(sizes) + 1))
    shuffled = rng.permutation(len(classes))
    by_class = np.split(shuffled[classes[shuffled].argsort(kind="stable")], sizes.cumsum()[:-1])
    return np.sort(np.concatenate([r[:quota] for r, quota in zip(by_class, quotas, strict=True)]))


def on_rows(problem: Problem, rows: Indices, max_folds: int | None = None) -> Problem:
    """Return the problem for some rows, with what is left of its folds; there may be none."""
    n_rows = problem.X.shape[0]
    position = np.full(n_rows, -1)
    position[rows] = np.arange(len(rows))
    cut = ([part[part >= 0] for part in (position[a], position[b])] for a, b in problem.folds)
    changes: dict[str, Any] = {
        name: cut_params(getattr(problem, name), rows, n_rows)
        for name in ("fit_params", "score_params", "split_params")
    }
    return replace(
        problem,
        X=take_rows(problem.X, rows),
        y=None if problem.y is None else take_rows(problem.y, rows),
        folds=[(train, test) for train, test in cut if train.size and test.size][:max_folds],
        **changes,
    )
