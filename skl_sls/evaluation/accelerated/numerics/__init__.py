"""Kernels and formulas that several families share."""

from ._exp import exp
from ._products import add_own_columns, combine, dot
from ._responses import classify, leads
from ._rows import Rows, runs, stored_type

__all__ = [
    "Rows",
    "add_own_columns",
    "classify",
    "combine",
    "dot",
    "exp",
    "leads",
    "runs",
    "stored_type",
]
