"""Preprocessing that treats each column by itself, and so is fitted once for all subsets."""

from ._conditions import Conditions
from ._fitted import Preprocessed, model_input, model_target, preprocess
from ._steps import Step, check_columnwise, final_step, last_model, only_weights, unpack

__all__ = [
    "Conditions",
    "Preprocessed",
    "Step",
    "check_columnwise",
    "final_step",
    "last_model",
    "model_input",
    "model_target",
    "only_weights",
    "preprocess",
    "unpack",
]
