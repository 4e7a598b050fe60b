"""The estimators that users see, and the steps of one fit."""

from ._estimator import SLS4CFFSelector
from ._model import SelectedModel

__all__ = ["SLS4CFFSelector", "SelectedModel"]
