"""The evaluator for any estimator and any scorer."""

from time import perf_counter

import numpy as np

from ..search._objective import Batch, Batches, Failure, Floats, Indices, Mask, flipped
from ._fold_scorer import FoldScorer
from ._problem import Problem


class GenericEvaluator:
    """Refits the real estimator for each subset and fold."""

    name = "generic"

    def __init__(self, problem: Problem) -> None:
        self._score = FoldScorer(problem)
        self._n_folds = len(problem.folds)
        #: The first exception that an evaluation raised.
        self.first_error: Exception | None = None

    def __call__(self, base: Mask, flips: Indices, floor: Floats | None = None) -> Batches:
        for flip in flips:
            yield self._evaluate(flipped(base, flip), floor)

    def _evaluate(self, mask: Mask, floor: Floats | None) -> Batch:
        scores = np.full(self._n_folds, np.nan)
        failures = {}
        start = perf_counter()
        try:
            for fold in range(self._n_folds):
                scores[fold] = self._score(mask, fold)
                unfinished = fold + 1 < self._n_folds
                if floor is not None and unfinished and scores[: fold + 1].sum() < floor[fold]:
                    failures[0] = Failure("raced", "behind after its first folds")
                    break
        except Exception as error:
            self.first_error = self.first_error or error
            failures[0] = Failure("failed", f"{type(error).__name__}: {error}")
        return Batch(scores[None], np.array([perf_counter() - start]), failures)
