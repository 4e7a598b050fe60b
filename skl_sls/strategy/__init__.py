"""What the selector's ``"auto"`` settings stand for: the steps of a fit, as functions of values."""

from ..cost import preset_for
from ._abundance import rows_abound
from ._curve import Curve, Point, each_fold, make_point, score_folds
from ._errors import Estimate, ScoreError
from ._explore import Explorer
from ._failures import (
    NoSelection,
    all_failed,
    check_most_subsets_work,
    check_some_subset_works,
)
from ._history import confirm, starts, walks_on
from ._job import Job, Settings
from ._passes import score_curve
from ._propose import Limit, Proposal, Proposer
from ._rows import weights_of
from ._schedule import Schedule, schedule
from ._size import choose, optimism, worst_loss
from ._walk import (
    WalkPlan,
    advice_for,
    measure_cost,
    plan_steps,
    plan_walk,
    walk,
    walk_limits,
)

__all__ = [
    "Curve",
    "Estimate",
    "Explorer",
    "Job",
    "Limit",
    "NoSelection",
    "Point",
    "Proposal",
    "Proposer",
    "Schedule",
    "ScoreError",
    "Settings",
    "WalkPlan",
    "advice_for",
    "all_failed",
    "check_most_subsets_work",
    "check_some_subset_works",
    "choose",
    "confirm",
    "each_fold",
    "make_point",
    "measure_cost",
    "optimism",
    "plan_steps",
    "plan_walk",
    "preset_for",
    "rows_abound",
    "schedule",
    "score_curve",
    "score_folds",
    "starts",
    "walk",
    "walk_limits",
    "walks_on",
    "weights_of",
    "worst_loss",
]
