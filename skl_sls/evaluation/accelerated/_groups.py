"""Flips of groups of columns, for an objective that flips one column at a time."""

import numpy as np

from ..._data import FeatureMap
from ..._types import Floats, Indices, Mask
from ...search import NO_FLIP, Batches, Objective, flipped


def over_bits(features: FeatureMap, objective: Objective) -> Objective:
    """Turn an objective over columns into one over bits."""
    if features.n_bits == len(features.bit_of):
        return objective
    free = np.flatnonzero(features.bit_of >= 0)
    # One more entry at the end, where NO_FLIP indexes.
    column_of = np.full(features.n_bits + 1, NO_FLIP)
    column_of[features.bit_of[free]] = free
    is_group = np.bincount(features.bit_of[free], minlength=features.n_bits + 1) > 1

    def by_bits(base: Mask, flips: Indices, racing_threshold: Floats | None = None) -> Batches:
        columns = features.columns(base)
        start = 0
        for stop in (*np.flatnonzero(is_group[flips]), len(flips)):
            if start < stop:
                yield from objective(columns, column_of[flips[start:stop]], racing_threshold)
            if stop < len(flips):
                moved = features.columns(flipped(base, flips[stop]))
                yield from objective(moved, np.array([NO_FLIP]), racing_threshold)
            start = stop + 1

    return by_bits
