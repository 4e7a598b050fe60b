"""Everything that decides a subset's score, fixed once for a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv

from ..search._objective import Indices

Fold = tuple[Indices, Indices]


@dataclass(frozen=True)
class Problem:
    """An estimator, its data, the folds and the scorer."""

    #: An unfitted clone, with every unset ``random_state`` fixed.
    estimator: Any
    #: As the user gave them: an array, a frame or a sparse matrix.
    X: Any
    y: Any
    #: Training and test rows.
    folds: list[Fold]
    #: The user's ``scoring`` parameter, and the scorer that it stands for.
    scoring: Any
    scorer: Callable[..., float]
    #: For all rows; evaluators cut them to each fold.
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    score_params: Mapping[str, Any] = field(default_factory=dict)


def make_problem(
    estimator: Any, X: Any, y: Any, *, cv: Any = 5, scoring: Any = None, seed: int = 0
) -> Problem:
    """Draw the folds and fix the estimator's randomness, so that all subsets compare fairly."""
    estimator = clone(estimator)
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    estimator.set_params(**dict.fromkeys(unset, seed))
    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    folds = [(np.asarray(train), np.asarray(test)) for train, test in splitter.split(X, y)]
    return Problem(estimator, X, y, folds, scoring, check_scoring(estimator, scoring))
