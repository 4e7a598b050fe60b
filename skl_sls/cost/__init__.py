"""What an evaluation costs: models, profiling and the cost-fit report."""

from ._models import ConstantCost, ExponentialCost, LinearCost, QuadraticCost

__all__ = ["ConstantCost", "ExponentialCost", "LinearCost", "QuadraticCost"]
