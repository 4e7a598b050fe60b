"""Markov chains of the search: its expected cost, and the settings that lower it."""

from ._chains import FullChain, LumpedChain
from ._hitting_time import hitting_time
from ._landscapes import CosineTrap, Hurdle, OneMax, TabulatedLandscape
from ._recommend import recommend

__all__ = [
    "CosineTrap",
    "FullChain",
    "Hurdle",
    "LumpedChain",
    "OneMax",
    "TabulatedLandscape",
    "hitting_time",
    "recommend",
]
