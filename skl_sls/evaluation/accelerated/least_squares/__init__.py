"""Least squares, ridge and linear discriminant analysis."""

from ._lda import LDAFamily
from ._ridge import RidgeFamily

__all__ = ["LDAFamily", "RidgeFamily"]
