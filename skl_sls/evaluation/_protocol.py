"""What the steps of a fit may ask of any evaluator."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple, Protocol

from .._data import FeatureMap
from .._types import Floats, Indices, Mask
from ..search import Batches, Failure, Objective


class Request(NamedTuple):
    """One subset on one fold."""

    mask: Mask
    fold: int


def round_numbers(requests: Sequence[Request]) -> list[int]:
    """Return 0 for the first request for each fold, 1 for the second, and so on."""
    counts: defaultdict[int, Iterator[int]] = defaultdict(count)
    return [next(counts[request.fold]) for request in requests]


class OutputRequest(Request):
    """Asks for the model's predictions for the test rows, in place of their score."""


class FoldResult(NamedTuple):
    """How one fold went."""

    score: float
    seconds: float
    failure: Failure | None = None
    error: BaseException | None = None
    #: For a `Request`, if the metric allows: what each test row adds to the score.
    row_scores: Floats | None = None
    #: `BitEvaluator` gives this in place of ``row_scores``: their sum in each of `row_parts`.
    part_scores: Floats | None = None
    #: For an `OutputRequest`: the predictions by method, and the model's ``classes_``.
    outputs: Any = None


FoldResults = Generator[FoldResult, None, None]


class Evaluator(Protocol):
    """Scores subsets of one problem's columns. For a part of the rows, make another problem."""

    name: str
    #: Whether it fits the real estimator. Only then is there racing; otherwise
    #: its scores must be checked with `agrees`.
    refits: bool

    @property
    def first_error(self) -> BaseException | None:
        """The first exception that an evaluation raised."""

    def __call__(
        self, base: Mask, flips: Indices, racing_threshold: Floats | None = None
    ) -> Batches:
        """Score a neighbourhood on all folds, as a `skl_sls.search.Objective` does."""

    def score_each(self, requests: Sequence[Request]) -> FoldResults:
        """Score a subset of its own on each of some folds, and yield the results in order."""

    def agrees(self, mask: Mask, real_fold_scores: Floats) -> bool:
        """Tell whether the real estimator's scores for ``mask`` bear out this evaluator's."""

    def close(self) -> None:
        """Give up workers and threads."""


class ColumnEvaluator(Evaluator, Protocol):
    """An evaluator whose masks are by column."""

    def over(self, features: FeatureMap) -> Objective:
        """Return an objective over the bits of ``features``."""
