"""Stochastic local search over bit strings."""

from ._budget import Budget as Budget, Progress, Stop as Stop
from ._gate import Gate as Gate
from ._guided import Guidance as Guidance, GuidedWalk as GuidedWalk
from ._history import MOVES as MOVES, History as History
from ._index import Keys as Keys, SubsetIndex as SubsetIndex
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
from ._penalty import Penalty as Penalty
from ._prices import Prices as Prices
from ._proposals import (
    PromisingProposals as PromisingProposals,
    Proposals as Proposals,
    RankedProposals as RankedProposals,
    UniformProposals as UniformProposals,
)
from ._rules import (
    ALWAYS as ALWAYS,
    Rule as Rule,
    fill as fill,
    is_searched_whole as is_searched_whole,
    with_needs as with_needs,
)
from ._space import Space as Space, lead as lead, mask_of as mask_of
from ._walk import Init as Init, StepSettings as StepSettings, Walk as Walk

#: For users. The other names above are for the rest of the package.
__all__ = ["Progress", "SearchResult", "maximize"]
