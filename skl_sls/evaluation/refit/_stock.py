"""Whether an estimator is wholly scikit-learn's, so that its ways are known."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.tree import BaseDecisionTree

from .._problem import Problem
from ..metrics import METRICS, Metric, find_metric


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
    """Tell whether the estimator and the scorers treat a numeric frame just like an array."""
    functions = (v for v in problem.estimator.get_params().values() if not isinstance(v, type))
    return (
        _is_plain(problem)
        and not any(map(callable, functions))
        and not any(callable(one.scoring) for one in (problem, *problem.further.values()))
        and all(name.endswith("sample_weight") for name in problem.fit_params)
    )


def unchecked_metric(problem: Problem) -> Metric | None:
    """Return the table's accuracy or R^2, if it gives the scorer's very number for this model."""
    weights_only = all(
        k == "sample_weight" and np.ndim(v) == 1 for k, v in problem.score_params.items()
    )
    if not (weights_only and _is_plain(problem)):
        return None
    found = find_metric(problem.estimator, problem.output_scorer).by_subset
    if is_classifier(problem.estimator):
        return METRICS["accuracy"] if found is METRICS["accuracy"].by_subset else None
    # scikit-learn would add up narrower numbers in less precision.
    is_wide = np.asarray(problem.y).dtype in (np.float64, np.int64)
    return METRICS["r2"] if is_wide and found is METRICS["r2"].by_subset else None


def checks_only_columns(problem: Problem) -> bool:
    """Tell whether it is a tree whose ``check_input`` can find fault with nothing but ``X``."""
    tree = problem.estimator
    if not isinstance(tree, BaseDecisionTree) or sparse.issparse(problem.X):
        return False
    y = np.asarray(problem.y)
    is_finite = y.dtype.kind in "fiu" and bool(np.isfinite(y).all())
    return is_classifier(tree) or (is_finite and tree.criterion != "poisson")


def _is_plain(problem: Problem) -> bool:
    y = problem.y
    return not (y is None or sparse.issparse(y) or len(y.shape) > 1) and is_stock(problem.estimator)
