"""Solvers for the linear systems behind a hitting time."""

from ._cyclic_reduction import log_cost_and_hit
from ._elimination import eliminate
from ._iteration import iterate

__all__ = ["eliminate", "iterate", "log_cost_and_hit"]
