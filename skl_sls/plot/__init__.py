"""Plots, as scikit-learn style Display classes. Needs the ``plot`` extra."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        'skl_sls.plot needs the plot extra. In a clone of skl_sls: pip install ".[plot]"'
    ) from error

from ._cost_fit import CostFitDisplay
from ._evidence import EvidenceDisplay
from ._expected_cost import ExpectedCostDisplay
from ._frequency import FrequencyDisplay
from ._front import FrontDisplay
from ._price_front import PriceFrontDisplay
from ._progress import ProgressDisplay

__all__ = [
    "CostFitDisplay",
    "EvidenceDisplay",
    "ExpectedCostDisplay",
    "FrequencyDisplay",
    "FrontDisplay",
    "PriceFrontDisplay",
    "ProgressDisplay",
]
