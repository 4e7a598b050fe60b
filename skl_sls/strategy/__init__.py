"""What the selector's ``"auto"`` settings stand for: the steps of a fit, as functions of values."""

from ..cost import preset_for
from ._curve import Curve, Rung, descend, each_fold, score_folds, within_price
from ._errors import Estimate, ScoreError
from ._failures import (
    NoSelection,
    all_failed,
    check_most_subsets_work,
    check_no_column_is_needed,
    check_some_subset_works,
)
from ._job import Job, Settings
from ._rank import rank_in_folds, rank_on_all_rows, rank_without_curve, wants_importances
from ._rows import folds_needed, weights_of
from ._size import choose, is_borne_out, optimism, refine
from ._time import RowCost, probe, sample
from ._verdict import gain_and_luck, repeat_in_folds
from ._walk import WalkPlan, advice_for, front_subsets, open_gate, plan_steps, plan_walk, walk
from ._work import PREPARATION, measure_cost, ranking_work, usual_walk, walk_work, work_to_start
from .ranking import Ranker, consensus, lead

__all__ = [
    "PREPARATION",
    "Curve",
    "Estimate",
    "Job",
    "NoSelection",
    "Ranker",
    "RowCost",
    "Rung",
    "ScoreError",
    "Settings",
    "WalkPlan",
    "advice_for",
    "all_failed",
    "check_most_subsets_work",
    "check_no_column_is_needed",
    "check_some_subset_works",
    "choose",
    "consensus",
    "descend",
    "each_fold",
    "folds_needed",
    "front_subsets",
    "gain_and_luck",
    "is_borne_out",
    "lead",
    "measure_cost",
    "open_gate",
    "optimism",
    "plan_steps",
    "plan_walk",
    "preset_for",
    "probe",
    "rank_in_folds",
    "rank_on_all_rows",
    "rank_without_curve",
    "ranking_work",
    "refine",
    "repeat_in_folds",
    "sample",
    "score_folds",
    "usual_walk",
    "walk",
    "walk_work",
    "wants_importances",
    "weights_of",
    "within_price",
    "work_to_start",
]
