"""Where pickles of version 1 look for these classes."""

from .._cost_models import ConstantCost, ExponentialCost, LinearCost, QuadraticCost

__all__ = ["ConstantCost", "ExponentialCost", "LinearCost", "QuadraticCost"]
