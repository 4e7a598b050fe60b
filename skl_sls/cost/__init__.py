"""What an evaluation costs: models, profiling and the cost-fit report."""

from ._models import ConstantCost, ExponentialCost, LinearCost, QuadraticCost
from ._profile import CostProfile
from ._profiler import profile_cost
from ._report import cost_report

__all__ = [
    "ConstantCost",
    "CostProfile",
    "ExponentialCost",
    "LinearCost",
    "QuadraticCost",
    "cost_report",
    "profile_cost",
]
