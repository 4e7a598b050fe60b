"""Which input column each output of a single step comes from."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, TargetEncoder

from .._types import Indices, Mask


def keeps_columns(step: Any) -> bool:
    """Tell, before it is fitted, whether a step leaves each column in its place."""
    if hasattr(step, "fit_resample"):
        return True
    if isinstance(step, SimpleImputer | KNNImputer):
        return not step.add_indicator
    if isinstance(step, TargetEncoder):  # For several classes it makes one column of each.
        return step.target_type in ("binary", "continuous")
    if getattr(step, "encode", None) == "ordinal":  # KBinsDiscretizer
        return True
    one_to_one = getattr(step, "feature_names_out", None) == "one-to-one"
    return one_to_one or isinstance(step, OneToOneFeatureMixin)


def origins(step: Any, n_inputs: int, n_outputs: int) -> Indices:
    """Return, for each output of a fitted column-wise step, its position in the input."""
    kind, every = type(step), np.arange(n_inputs)
    if kind is OneHotEncoder:
        return every.repeat(_one_hot_widths(step))
    if kind is KBinsDiscretizer and step.encode != "ordinal":
        return every.repeat(step.n_bins_)
    if kind is MissingIndicator:
        return step.features_
    if kind is SimpleImputer:
        kept = every[is_filled(step)]
        return np.append(kept, step.indicator_.features_) if step.add_indicator else kept
    return every.repeat(n_outputs // n_inputs)


def is_filled(imputer: SimpleImputer) -> Mask:
    """Tell which columns a fitted imputer passes on."""
    return imputer.keep_empty_features | ~pd.isna(imputer.statistics_)


def _one_hot_widths(encoder: Any) -> list[int]:
    nothing = [None] * len(encoder.categories_)
    merged = getattr(encoder, "infrequent_categories_", nothing)
    dropped = nothing if encoder.drop_idx_ is None else encoder.drop_idx_
    return [
        len(categories) - (0 if rare is None else len(rare) - 1) - (drop is not None)
        for categories, rare, drop in zip(encoder.categories_, merged, dropped, strict=True)
    ]
