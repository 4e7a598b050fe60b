"""The estimators that users see, and the steps of one fit."""

from ._advice import recommend_for
from ._estimator import SLS4CFFSelector, check_fitted_selector
from ._model import SelectedModel
from ._results import NotAvailable
from ._setup import checked_settings, problem_for

__all__ = [
    "NotAvailable",
    "SLS4CFFSelector",
    "SelectedModel",
    "check_fitted_selector",
    "checked_settings",
    "problem_for",
    "recommend_for",
]
