"""Logistic regression."""

from ._logistic import LogisticFamily

__all__ = ["LogisticFamily"]
