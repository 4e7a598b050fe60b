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


def row_parts(problem: Problem) -> Indices:
    """Return each row's part."""
    groups = problem.split_params.get("groups")
    units = np.arange(problem.X.shape[0])
    if groups is not None:
        units = pd.factorize(np.asarray(groups).ravel(), use_na_sentinel=False)[0]
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % N_PARTS
