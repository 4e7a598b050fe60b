"""Orders of the features: by a model's importances, a ridge fit or a forest."""

from ._order import Order, consensus, lead
from ._ranker import HANDLING, Ranker

__all__ = ["HANDLING", "Order", "Ranker", "consensus", "lead"]
