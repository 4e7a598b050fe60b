"""What takes the place of a step that a subset leaves without the columns that it works on."""

import re
from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin

from ._clone import clone
from ._settings import LABELS, library


class IfApplicable(TransformerMixin, BaseEstimator):
    """A feature_engine step, which is skipped if no column of its kind reaches it."""

    def __init__(self, step: Any) -> None:
        self.step = step

    def set_params(self, **params: Any) -> Self:
        """Set the step's parameters, under the names that a grid search has for them."""
        self.step.set_params(**params)
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the step. Only it can tell, since an earlier one may have changed the dtypes."""
        try:
            self.step_ = clone(self.step).fit(X, y)
        except (TypeError, ValueError) as error:
            if not re.match(r"No \w+ variables", str(error)):
                raise
            self.step_ = None
        return self

    def transform(self, X: Any) -> Any:
        """Return the step's output, or ``X``."""
        return X if self.step_ is None else self.step_.transform(X)


def needed_dtypes(step: Any) -> str:
    """Return the dtype kinds that a feature_engine step looks for, and fails without."""
    module = type(step).__module__
    if library(step) != "feature_engine" or getattr(step, "variables", ()) is not None:
        return ""
    if ".encoding." in module or module.endswith(".categorical"):
        return "O"
    return "M" if ".datetime." in module else "iuf"


def is_idle(step: Any) -> bool:
    """Tell whether a step is left with none of the columns that it lists."""
    package = library(step)
    if package not in LABELS:
        return False
    settings = step.get_params(deep=False)
    names = (name for name in settings if name in LABELS[package] or name.endswith("_dict"))
    return any(isinstance(settings[name], list | Mapping) and not settings[name] for name in names)


def is_smotenc(step: Any) -> bool:
    """Tell whether a step is SMOTENC, which wants both a categorical and a numeric column."""
    return library(step) == "imblearn" and hasattr(step, "categorical_features")


def sampler_for(smotenc: Any, n_categorical: int, n_columns: int | None) -> Any:
    """Return the member of the SMOTE family that is written for these columns."""
    from imblearn.over_sampling import SMOTE, SMOTEN

    if n_categorical not in (0, n_columns):
        return smotenc
    names = ("sampling_strategy", "random_state", "k_neighbors")
    return (SMOTEN if n_categorical else SMOTE)(**{name: getattr(smotenc, name) for name in names})
