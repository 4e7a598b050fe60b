"""From subsets to fold scores and seconds."""

from ._cache import CachedEvaluator, Record
from ._family import Unsupported
from ._folds import given_folds
from ._generic import GenericEvaluator
from ._loss import loss_of
from ._offsets import OFFSETS, call_with_offset, offset_key
from ._open import open_evaluator
from ._parts import N_PARTS, groups_of, row_parts
from ._problem import Problem, make_problem, offsets_of, seeded_estimator
from ._protocol import Evaluator, FoldResult, Request, Results
from ._readable import (
    blank_the_rest,
    check_constants,
    check_table,
    explain_failure,
    padded_columns,
    raise_if_unreadable,
    read_columns,
)
from ._routing import group_params, make_router
from .accelerated import accelerate, find_family, supported_family
from .columnwise import model_input, model_target
from .metrics import TRAIN_SCORE, first_name, metric_name
from .parallel import CRASHED
from .refit import FoldScorer, cut_params, is_stock, parts, unwrapped

__all__ = [
    "CRASHED",
    "N_PARTS",
    "OFFSETS",
    "TRAIN_SCORE",
    "CachedEvaluator",
    "Evaluator",
    "FoldResult",
    "FoldScorer",
    "GenericEvaluator",
    "Problem",
    "Record",
    "Request",
    "Results",
    "Unsupported",
    "accelerate",
    "blank_the_rest",
    "call_with_offset",
    "check_constants",
    "check_table",
    "cut_params",
    "explain_failure",
    "find_family",
    "first_name",
    "given_folds",
    "group_params",
    "groups_of",
    "is_stock",
    "loss_of",
    "make_problem",
    "make_router",
    "metric_name",
    "model_input",
    "model_target",
    "offset_key",
    "offsets_of",
    "open_evaluator",
    "padded_columns",
    "parts",
    "raise_if_unreadable",
    "read_columns",
    "row_parts",
    "seeded_estimator",
    "supported_family",
    "unwrapped",
]
