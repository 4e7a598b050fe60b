"""Scores without refitting: one folder for each family of models. numba loads on first use."""

from ._evaluator import accelerate, supported_family
from ._families import find_family

__all__ = ["accelerate", "find_family", "supported_family"]
