"""A fixed division of the rows into parts, between which a score's error shows.

A row stays in its part whichever fold tests it, so repeated folds add no false certainty, and a
group stays whole, so rows that belong together count once.
"""

import numpy as np
import pandas as pd

from .._types import Indices
from ._problem import Problem

#: Enough to know an error within a tenth, and few enough to keep for every fit.
N_PARTS = 64


def groups_of(problem: Problem) -> Indices | None:
    """Return each row's group as a number, if there are groups."""
    groups = problem.split_params.get("groups")
    if groups is None:
        return None
    return pd.factorize(np.asarray(groups).ravel(), use_na_sentinel=False)[0]


def row_parts(problem: Problem) -> Indices:
    """Return each row's part."""
    groups = groups_of(problem)
    units = np.arange(problem.X.shape[0]) if groups is None else groups
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % N_PARTS
