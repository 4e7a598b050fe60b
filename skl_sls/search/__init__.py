"""Stochastic local search over bit strings."""

from ._budget import Budget as Budget, Progress
from ._cache import Cache as Cache
from ._gate import Gate as Gate
from ._guided import GuidedWalk as GuidedWalk
from ._history import History as History
from ._maximize import SearchResult, maximize
from ._objective import (
    ITSELF as ITSELF,
    NO_FLIP as NO_FLIP,
    Batch as Batch,
    Batches as Batches,
    Failure as Failure,
    Objective as Objective,
    flipped as flipped,
)
from ._space import Space as Space
from ._walk import Init as Init, StepSettings as StepSettings, Walk as Walk

#: For users. The other names above are for the rest of the package.
__all__ = ["Progress", "SearchResult", "maximize"]
