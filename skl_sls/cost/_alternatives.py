"""Where pickles of version 1 look for these classes."""

from .._cost_models import ColumnCost, CurvedCost

__all__ = ["ColumnCost", "CurvedCost"]
