"""Support vector machines."""

from ._svm import SVMFamily

__all__ = ["SVMFamily"]
