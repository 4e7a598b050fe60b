"""Let the estimator judge unusual values once, before the search."""

import numpy as np
from sklearn.utils import get_tags

from ..search._objective import Mask
from ._fold_scorer import FoldScorer
from ._lean import parts
from ._problem import Problem
from ._table import is_tame, plain_numbers, take_columns, value_range


def check_readable(problem: Problem, mask: Mask) -> None:
    """Raise the estimator's own error if it cannot read the columns in ``mask``.

    The search would take such an error for a bad subset, and the column would drop out unnoticed.
    Clean numbers cost no fit, because an estimator may fail on a subset for reasons of its own.
    """
    if not _is_suspect(problem, mask):
        return
    score = FoldScorer(problem)
    try:
        for fold in range(len(problem.folds)):
            score(mask, fold)
    except Exception as error:
        error.add_note(
            "The estimator raised this on the columns that may be selected. Wrap it in a Pipeline "
            "that prepares them, or leave out those it cannot read with `exclude`."
        )
        raise


def _is_suspect(problem: Problem, mask: Mask) -> bool:
    X = problem.X if mask.all() else take_columns(problem.X, np.flatnonzero(mask))
    numbers = plain_numbers(X)
    if numbers is None or not is_tame(numbers):
        return True
    # A Pipeline's tags do not pass on what its steps demand.
    tagged = (part for part in parts(problem.estimator) if hasattr(part, "__sklearn_tags__"))
    tags = [get_tags(part).input_tags for part in tagged]
    if any(tag.categorical for tag in tags):
        return True  # A code may turn up in the test rows only.
    return any(tag.positive_only for tag in tags) and value_range(numbers)[0] < 0
