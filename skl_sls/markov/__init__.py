"""Markov chains of the search: its expected cost, and the settings that lower it."""

from ._chains import FullChain, LumpedChain
from ._hitting_time import hitting_time
from ._landscapes import (
    CosineTrap,
    Hurdle,
    OneMax,
    TabulatedLandscape,
    check_landscape as check_landscape,
)
from ._logs import from_log as from_log
from ._minimax import NOISE_PROBS as NOISE_PROBS, restart_probs as restart_probs
from ._recommend import Recommendation, for_family as for_family, recommend

#: For users. The other names above are for the rest of the package.
__all__ = [
    "CosineTrap",
    "FullChain",
    "Hurdle",
    "LumpedChain",
    "OneMax",
    "Recommendation",
    "TabulatedLandscape",
    "hitting_time",
    "recommend",
]
