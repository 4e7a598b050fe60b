"""Nested cross-validation of a selector."""

from ._assessment import Assessment
from ._nested import assess

__all__ = ["Assessment", "assess"]
