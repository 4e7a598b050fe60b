"""Nested cross-validation of a selector."""

from ._assessment import Assessment, short_name
from ._nested import assess

__all__ = ["Assessment", "assess", "short_name"]
