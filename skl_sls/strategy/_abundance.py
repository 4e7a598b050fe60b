"""Whether there are so many rows that a proposal cannot overfit them."""

import numpy as np

from .. import cost
from ._errors import Estimate
from ._job import Job
from ._rows import independent_rows

#: Folds are uneven if their scores spread this many times as much as their rows explain. By chance,
#: five folds do that once in 300 times.
_UNEVEN = 2.0


def has_many_rows(job: Job) -> bool:
    """Tell whether the rows would be enough, if they are independent."""
    return cost.rows_abound(independent_rows(job.problem), int(job.features.allowed.sum()))


def rows_abound(job: Job, whole: Estimate) -> bool:
    """Tell whether one proposal from all rows may serve every fold, given all features' score.

    Folds that differ more than their rows explain show that the rows are not independent.
    """
    return bool(np.linalg.norm(whole.by_fold) <= _UNEVEN * whole.error) and has_many_rows(job)
