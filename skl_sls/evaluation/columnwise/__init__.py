"""Preprocessing that treats each column by itself, and so is fitted once for all subsets."""

from ._conditions import Conditions, numpy_type
from ._fitted import Preprocessed, fit_target, model_input, model_target, preprocess, restore_target
from ._steps import (
    check_columnwise,
    count_shared_steps,
    final_step,
    last_model,
    only_weights,
    unpack,
    without_steps,
)
from ._watched import column_types

__all__ = [
    "Conditions",
    "Preprocessed",
    "check_columnwise",
    "column_types",
    "count_shared_steps",
    "final_step",
    "fit_target",
    "last_model",
    "model_input",
    "model_target",
    "numpy_type",
    "only_weights",
    "preprocess",
    "restore_target",
    "unpack",
    "without_steps",
]
