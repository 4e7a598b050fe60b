"""From subsets to fold scores and seconds."""

from ._bits import BitEvaluator, open_evaluator
from ._family import Unsupported
from ._generic import GenericEvaluator
from ._loss import loss_of
from ._metric_name import metric_name
from ._offsets import OFFSETS, call_with_offset, offset_key
from ._parts import N_PARTS, groups_of, row_parts
from ._pooled import refitting_evaluator
from ._problem import (
    Problem,
    given_folds,
    group_params,
    make_problem,
    make_router,
    offsets_of,
    seeded_estimator,
)
from ._protocol import Evaluator, FoldResult, FoldResults, OutputRequest, Request, round_numbers
from ._readable import (
    blank_the_rest,
    check_constants,
    check_table,
    explain_failure,
    padded_columns,
    raise_if_unreadable,
    read_columns,
)
from ._row_scores import row_metric
from ._small_folds import own_scorer
from .accelerated import accelerate, find_family, supported_family
from .columnwise import final_step, model_input, model_target
from .parallel import CRASHED
from .refit import FoldScorer, cut_params, is_stock, parts, unwrapped

__all__ = [
    "CRASHED",
    "N_PARTS",
    "OFFSETS",
    "BitEvaluator",
    "Evaluator",
    "FoldResult",
    "FoldResults",
    "FoldScorer",
    "GenericEvaluator",
    "OutputRequest",
    "Problem",
    "Request",
    "Unsupported",
    "accelerate",
    "blank_the_rest",
    "call_with_offset",
    "check_constants",
    "check_table",
    "cut_params",
    "explain_failure",
    "final_step",
    "find_family",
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
    "own_scorer",
    "padded_columns",
    "parts",
    "raise_if_unreadable",
    "read_columns",
    "refitting_evaluator",
    "round_numbers",
    "row_metric",
    "row_parts",
    "seeded_estimator",
    "supported_family",
    "unwrapped",
]
