"""scikit-learn's ``clone``, for CatBoost too."""

from typing import Any

from sklearn import base


def clone(estimator: Any) -> Any:
    """Return an unfitted copy, even if a constructor copies its lists, as CatBoost's does."""
    try:
        return base.clone(estimator, safe=False)
    except RuntimeError:
        if isinstance(estimator, list | tuple):
            return type(estimator)(map(clone, estimator))
        if isinstance(estimator, dict):
            return {key: clone(value) for key, value in estimator.items()}
        return clone_by_parts(estimator)


def clone_by_parts(estimator: Any) -> Any:
    """Clone an estimator's parameters with `clone`, and build a new estimator of them."""
    params = {name: clone(value) for name, value in estimator.get_params(deep=False).items()}
    if not isinstance(estimator, base.BaseEstimator):
        return type(estimator)(**params)
    # scikit-learn clones an empty shell, and so carries over set_output and metadata requests.
    shell = object.__new__(type(estimator))
    vars(shell).update(vars(estimator), **dict.fromkeys(params))
    twin = base.BaseEstimator.__sklearn_clone__(shell)
    vars(twin).update(params)
    return twin
