"""Stochastic local search over bit strings."""

from ._budget import Progress
from ._maximize import SearchResult, maximize

__all__ = ["Progress", "SearchResult", "maximize"]
