"""Least squares, ridge, lasso, elastic net and linear discriminant analysis."""

from ._elastic_net import ElasticNetFamily
from ._lda import LDAFamily
from ._ridge import RidgeFamily

__all__ = ["ElasticNetFamily", "LDAFamily", "RidgeFamily"]
