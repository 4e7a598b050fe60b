"""Markov chains of the search: its expected cost, and the settings that lower it."""

from ._landscapes import CosineTrap, Hurdle, OneMax, TabulatedLandscape
from ._recommend import recommend

__all__ = ["CosineTrap", "Hurdle", "OneMax", "TabulatedLandscape", "recommend"]
