"""Shortcuts around scikit-learn's overhead that leave every score as it is."""

import threading
from collections.abc import Callable
from copy import copy
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)

from .._problem import Problem
from ._plain_metrics import accuracy, r2

#: Takes the true targets, the predictions and the weights or None.
Metric = Callable[[Any, Any, Any], float]

_TREES = (DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor)
_per_thread = threading.local()


def parts(estimator: Any) -> list[Any]:
    """Return an estimator and all those inside it."""
    nested = estimator.get_params().values()
    inner = (part for part in nested if hasattr(part, "fit") and not isinstance(part, type))
    return [estimator, *inner]


def is_stock(estimator: Any) -> bool:
    """Tell whether an estimator is wholly scikit-learn's, and unfitted, so its ways are known."""
    modules = (type(part).__module__ for part in parts(estimator))
    return all(m.startswith("sklearn.") and not m.startswith("sklearn.frozen") for m in modules)


def ignores_labels(problem: Problem) -> bool:
    """Tell whether the estimator and the scorer treat a numeric frame just like an array."""
    functions = (v for v in problem.estimator.get_params().values() if not isinstance(v, type))
    return (
        _has_one_target(problem)
        and is_stock(problem.estimator)
        and not any(map(callable, functions))
        and isinstance(problem.scoring, str | None)
        and all(name.endswith("sample_weight") for name in problem.fit_params)
    )


def _has_one_target(problem: Problem) -> bool:
    return problem.y is not None and not sparse.issparse(problem.y) and len(problem.y.shape) == 1


def direct_metric(problem: Problem) -> Metric | None:
    """Return the scorer's metric, without its checks, if it is accuracy or R^2 of one target."""
    if not (_has_one_target(problem) and is_stock(problem.estimator)):
        return None
    if any(name != "sample_weight" or np.ndim(v) != 1 for name, v in problem.score_params.items()):
        return None
    last = problem.estimator
    while isinstance(last, Pipeline):
        last = last[-1]
    scoring = problem.scoring
    if scoring is None:
        method = getattr(type(last), "score", None)
        if method in (ClassifierMixin.score, KNeighborsClassifier.score):
            scoring = "accuracy"
        elif method is RegressorMixin.score:
            scoring = "r2"
    if scoring == "accuracy" and is_classifier(last):
        return partial(_score, accuracy)
    is_r2 = scoring == "r2" and np.asarray(problem.y).dtype.kind in "fiu"
    return partial(_score, r2) if is_r2 else None


def _score(metric: Any, truth: Any, predicted: Any, weights: Any) -> float:
    """Return NaN in the cases that are the scorer's to decide."""
    if metric is r2 and (predicted.dtype != np.float64 or truth.dtype.itemsize < 8):
        return np.nan  # scikit-learn would add up in less precision.
    scores = metric(truth, None if weights is None else np.asarray(weights))
    return float(scores(predicted.reshape(1, len(truth)))[0]) if scores else np.nan


def is_plain_tree(problem: Problem) -> bool:
    """Tell whether `fit_tree` can stand in for the estimator's ``fit``."""
    tree = problem.estimator
    return (
        type(tree) in _TREES
        and not sparse.issparse(problem.X)
        and isinstance(tree.random_state, Integral)
        and tree.criterion != "poisson"  # Its check of the targets would be skipped.
        and (is_classifier(tree) or _is_finite(np.asarray(problem.y)))
    )


def _is_finite(y: Any) -> bool:
    return y.dtype.kind in "fiu" and bool(np.isfinite(y).all())


def fit_tree(tree: Any, X: Any, y: Any, **params: Any) -> Any:
    """Fit a copy of a tree to finite float32 columns."""
    # Seeding a generator again costs 2 microseconds, and making one costs 120.
    if not hasattr(_per_thread, "generator"):
        _per_thread.generator = np.random.RandomState(0)
    _per_thread.generator.seed(tree.random_state)
    model = copy(tree)
    model.random_state = _per_thread.generator
    return model.fit(X, y, check_input=False, **params)
