"""Cost models, and their fit to timings. Users find them in `skl_sls.cost`."""

from ._alternatives import Alternative, ColumnCost, CurvedCost, find_better_model
from ._fit import MIN_TIMINGS, fit_linear, fit_through_origin, intervals, r_squared
from ._models import ConstantCost, Cost, ExponentialCost, LinearCost, QuadraticCost, cost_table
from ._prior import OVERHEAD, prior_cost

__all__ = [
    "MIN_TIMINGS",
    "OVERHEAD",
    "Alternative",
    "ColumnCost",
    "ConstantCost",
    "Cost",
    "CurvedCost",
    "ExponentialCost",
    "LinearCost",
    "QuadraticCost",
    "cost_table",
    "find_better_model",
    "fit_linear",
    "fit_through_origin",
    "intervals",
    "prior_cost",
    "r_squared",
]
