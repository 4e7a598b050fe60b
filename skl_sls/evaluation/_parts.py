"""A fixed division of the rows into parts, between which a score's error shows.

A row stays in its part whichever fold tests it, so repeated folds add no false certainty, and a
group stays whole, so rows that belong together count once.
"""

from functools import cached_property

import numpy as np

from .._data import label_numbers
from .._types import Indices
from ._problem import Problem
from ._protocol import FoldResult

#: Enough to know an error within a tenth, and few enough to keep for every fit.
N_PARTS = 64


def groups_of(problem: Problem) -> Indices | None:
    """Return each row's group as a number, if there are groups."""
    groups = problem.split_params.get("groups")
    return None if groups is None else label_numbers(groups)


def row_parts(problem: Problem) -> Indices:
    """Return each row's part."""
    groups = groups_of(problem)
    units = np.arange(problem.X.shape[0]) if groups is None else groups
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % N_PARTS


class PartSums:
    """Turns a result's scores by row into scores by part, which are few enough to keep."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem

    def __call__(self, result: FoldResult, fold: int) -> FoldResult:
        if result.row_scores is None:
            return result
        sums = np.bincount(self._parts[self._problem.folds[fold][1]], result.row_scores, N_PARTS)
        return result._replace(row_scores=None, part_scores=sums.astype(float))

    @cached_property
    def _parts(self) -> Indices:
        return row_parts(self._problem)
