"""What an evaluation costs: models, profiling and the cost-fit report."""

from .._cost_models import (
    ColumnCost,
    ConstantCost,
    CurvedCost,
    ExponentialCost,
    LinearCost,
    QuadraticCost,
)
from ._forecast import (
    N_FOLDS as N_FOLDS,
    PREPARATION as PREPARATION,
    fit_work as fit_work,
    ladder as ladder,
    rows_abound as rows_abound,
    usual_size as usual_size,
    walk_evals as walk_evals,
)
from ._preset import SearchPreset as SearchPreset, preset_for as preset_for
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
