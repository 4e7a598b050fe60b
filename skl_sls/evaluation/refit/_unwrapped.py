"""The model that does an estimator's work, behind its Pipeline and wrappers."""

from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline


def unwrapped(estimator: Any) -> Any:
    """Return the innermost model. An ensemble such as AdaBoost is a model of its own."""
    if isinstance(estimator, Pipeline):
        return unwrapped(estimator[-1])
    inner = estimator.get_params(deep=False)
    inner = inner.get(
        "regressor" if isinstance(estimator, TransformedTargetRegressor) else "estimator"
    )
    own = hasattr(type(estimator), "feature_importances_")
    return unwrapped(inner) if hasattr(inner, "fit") and not own else estimator
