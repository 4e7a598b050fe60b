"""What an evaluation costs: models, profiling and the cost-fit report."""

from .._cost_models import (
    ColumnCost,
    ConstantCost,
    CurvedCost,
    ExponentialCost,
    LinearCost,
    QuadraticCost,
)
from ._forecast import curve_cost as curve_cost, ladder as ladder, smaller as smaller
from ._profile import CostProfile
from ._profiler import profile_cost
from ._report import cost_report
from ._timing import time_sizes as time_sizes

#: For users. The other names above are for the rest of the package.
__all__ = [
    "ColumnCost",
    "ConstantCost",
    "CostProfile",
    "CurvedCost",
    "ExponentialCost",
    "LinearCost",
    "QuadraticCost",
    "cost_report",
    "profile_cost",
]
