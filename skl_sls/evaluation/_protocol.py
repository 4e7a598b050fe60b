"""The one call that every evaluator answers: from requests to results."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple, Self

import numpy as np

from .._types import Floats, Indices, Mask
from ..search import ITSELF, Batch, Batches, Failure


class Request(NamedTuple):
    """A subset on one fold, with the details of its result; or its neighbours on all folds."""

    mask: Mask
    fold: int | None = None
    #: For all folds, these two are as a `skl_sls.search.Objective` takes them.
    flips: Indices = ITSELF
    racing_threshold: Floats | None = None
    #: For one fold: whether the predictions for its test rows are wanted in place of their score.
    outputs: bool = False

    def folds(self, n_folds: int) -> range:
        """Return the folds that are asked for."""
        return range(n_folds) if self.fold is None else range(self.fold, self.fold + 1)


class FoldResult(NamedTuple):
    """How one fold went."""

    score: float
    seconds: float
    failure: Failure | None = None
    error: BaseException | None = None
    #: If the metric allows: what each test row adds to the score.
    row_scores: Floats | None = None
    #: An evaluator gives this in place of ``row_scores``: their sum in each of `row_parts`.
    part_scores: Floats | None = None
    #: The scores that `Problem.further_names` names, if there are any.
    further: Floats | None = None
    #: The predictions by method, and the model's ``classes_``.
    outputs: Any = None


class Results(NamedTuple):
    """The results for some consecutive flips of one request, by flip and fold."""

    #: NaN for a fold that failed, and for one that was left out after that or after a lost race.
    scores: Floats
    seconds: Floats
    #: By flip: why it has a NaN.
    failures: Mapping[int, Failure]
    #: For a request of one fold: all that is known of it.
    details: FoldResult | None = None

    @classmethod
    def of_fold(cls, result: FoldResult) -> Self:
        """Return the answer to a request for one fold."""
        failures = {0: result.failure} if result.failure else {}
        return cls(np.array([[result.score]]), np.array([[result.seconds]]), failures, result)

    @classmethod
    def of_subset(cls, folds: Sequence[FoldResult], n_folds: int, failure: Failure | None) -> Self:
        """Return one flip's results, given its first folds and why it ended there."""
        scores, seconds = np.full((1, n_folds), np.nan), np.zeros((1, n_folds))
        scores[0, : len(folds)] = [fold.score for fold in folds]
        seconds[0, : len(folds)] = [fold.seconds for fold in folds]
        if failure and failure.status == "timeout":
            scores[0, len(folds) - 1] = np.nan  # It may have ended, but too late.
        return cls(scores, seconds, {0: failure} if failure else {})


Answers = Generator[Results]
FoldResults = Generator[FoldResult]


class Evaluator(ABC):
    """Scores subsets of one problem's bits. For a part of the rows, make another problem.

    A subclass has only `evaluate` to write. The search and the curve read it through the two
    methods that follow it. Leaving the context closes the evaluator.
    """

    name: str
    #: Whether it fits the real estimator. If not, its scores must be checked with `agrees`.
    refits: bool
    #: The first exception that an evaluation raised.
    first_error: BaseException | None = None

    @abstractmethod
    def evaluate(self, requests: Sequence[Request]) -> Answers:
        """Yield the results in the order of the requests and of their flips.

        They come in parts that are quick enough for the caller to stop between them.
        """

    def __call__(
        self, base: Mask, flips: Indices, racing_threshold: Floats | None = None
    ) -> Batches:
        """Be a `skl_sls.search.Objective`."""
        with closing(self.evaluate([Request(base, None, flips, racing_threshold)])) as answers:
            for scores, seconds, failures, _ in answers:
                yield Batch(scores, np.add.reduce(seconds, axis=1), failures)

    def score_each(self, requests: Sequence[Request]) -> FoldResults:
        """Yield the details for requests of one fold each."""
        with closing(self.evaluate(requests)) as answers:
            for results in answers:
                assert results.details
                yield results.details

    def agrees(self, mask: Mask, real_fold_scores: Floats) -> bool:
        """Tell whether the real estimator's scores for ``mask`` bear out this evaluator's."""
        return True

    @abstractmethod
    def close(self) -> None:
        """Give up workers and threads."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Wrapper(Evaluator):
    """An evaluator that puts its own requests to another."""

    def __init__(self, inner: Evaluator) -> None:
        self.inner, self.name, self.refits = inner, inner.name, inner.refits

    def _ask(self, requests: Sequence[Request]) -> Answers:
        with closing(self.inner.evaluate(requests)) as answers:
            for results in answers:
                self.first_error = self.first_error or self.inner.first_error
                yield results

    def agrees(self, mask: Mask, real_fold_scores: Floats) -> bool:
        return self.inner.agrees(mask, real_fold_scores)

    def close(self) -> None:
        self.inner.close()
