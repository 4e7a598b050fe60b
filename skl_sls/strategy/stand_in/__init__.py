"""Quick models that rank the features and score subsets in place of the user's estimator."""

from ._protocol import Ranking, StandIn, handling
from ._sample import Sample
from ._source import Source

__all__ = ["Ranking", "Sample", "Source", "StandIn", "handling"]
