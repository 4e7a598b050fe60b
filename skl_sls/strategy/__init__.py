"""What the selector's ``"auto"`` settings stand for: the steps of a fit, as functions of values."""

from ..cost import preset_for
from ._curve import Curve, Point, each_fold, make_point, score_folds
from ._errors import Estimate, ScoreError
from ._explore import Explorer
from ._failures import (
    NoSelection,
    all_failed,
    check_most_subsets_work,
    check_no_column_is_needed,
    check_some_subset_works,
)
from ._job import Job, Settings
from ._propose import Limit, Proposal, Proposer
from ._rows import independent_rows, weights_of
from ._size import choose, optimism, worst_loss
from ._time import RowCost, probe, thinned
from ._walk import (
    WalkPlan,
    advice_for,
    measure_cost,
    plan_steps,
    plan_walk,
    uses_default_budget,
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
    "RowCost",
    "ScoreError",
    "Settings",
    "WalkPlan",
    "advice_for",
    "all_failed",
    "check_most_subsets_work",
    "check_no_column_is_needed",
    "check_some_subset_works",
    "choose",
    "each_fold",
    "independent_rows",
    "make_point",
    "measure_cost",
    "optimism",
    "plan_steps",
    "plan_walk",
    "preset_for",
    "probe",
    "score_folds",
    "thinned",
    "uses_default_budget",
    "walk",
    "walk_limits",
    "weights_of",
    "worst_loss",
]
