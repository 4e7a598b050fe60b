"""The estimator's score on each fold's test rows, for what was proposed without them."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._types import Mask
from ..evaluation import Evaluator, FoldResult, Request
from ..search import Failure, Space
from ._errors import TIE, Estimate, ScoreError
from ._propose import Limit

#: So many paired standard errors are no chance.
_FAR = 3


class Point(NamedTuple):
    """How the proposals for one limit scored, on all the folds or on the first ones."""

    limit: Limit
    estimate: Estimate
    #: By fold.
    masks: list[Mask]
    results: list[FoldResult]
    #: The mean over the folds.
    price: float = 0.0

    @property
    def size(self) -> int:
        """The most features that any fold had."""
        return int(np.sum(self.masks, axis=1).max())

    @property
    def score(self) -> float:
        """The score on unseen rows, or NaN."""
        return self.estimate.score

    @property
    def failure(self) -> Failure | None:
        """Why there is no score."""
        return self.results[-1].failure


@dataclass(frozen=True)
class Curve:
    """The points that have been scored. The first has all the features."""

    space: Space
    errors: ScoreError
    points: tuple[Point, ...]
    #: The sizes that the ranking speaks for, if it can tell. One wins unless the scores object.
    supported: tuple[Limit, ...] = ()

    @property
    def whole(self) -> Point:
        """All the features."""
        return self.points[0]

    def is_complete(self, point: Point) -> bool:
        """Tell whether a point has a score from every one of the user's folds."""
        return len(point.results) == len(self.whole.masks) and not point.failure

    def allows(self, point: Point) -> bool:
        """Tell whether a point has a score, and is within the limits.

        A fold's proposal has obeyed the rules on its own rows, so they apply to all features alone.
        """
        space = self.space if point is self.whole else replace(self.space, rules=())
        return not point.failure and all(map(space.allows, point.masks))

    def find(self, limit: Limit) -> Point | None:
        """Return the point for a limit on size and price, however long its walk was."""
        return next((point for point in self.points if point.limit[:2] == limit[:2]), None)

    def scored(self, limit: Limit, masks: list[Mask], evaluator: Evaluator) -> Curve:
        """Return the curve with a point for the subsets of the first folds, in place of any other.

        If folds are left out, its score is a complete point's plus the difference on those used.
        """
        point = make_point(limit, masks, score_folds(evaluator, masks), self.errors, self.space)
        others = [one for one in self.points if one.limit[:2] != limit[:2]]
        if len(masks) < len(self.whole.masks) and not point.failure:
            best = max(filter(self.is_complete, others), key=lambda one: one.score)
            change = point.estimate - self.errors(best.results[: len(masks)])
            # So few folds show no error, which leaves a metric without one unless its rows do.
            change = replace(change, by_fold=np.nan * change.by_fold)
            point = point._replace(estimate=best.estimate + change)
        return replace(self, points=(*others, point))

    def checked(self, point: Point, mask: Mask, evaluator: Evaluator) -> Curve:
        """Return the curve with the scores of ``mask`` at a point, if those are clearly lower.

        The proposal from all rows may differ from every fold's. Its own scores are optimistic, so
        if even they fall short, the point does not stand for it.
        """
        results = score_folds(evaluator, [mask] * len(point.masks))
        own = point._replace(estimate=self.errors(results), results=results)
        shortfall = point.estimate - own.estimate
        if own.failure or not shortfall.score > _FAR * shortfall.error + TIE * abs(point.score):
            return self
        return replace(self, points=tuple(own if one is point else one for one in self.points))


def make_point(
    limit: Limit, masks: list[Mask], results: list[FoldResult], errors: ScoreError, space: Space
) -> Point:
    """Return the point for the subsets of the first folds, and their results."""
    price = float(np.mean([space.prices.of(mask) for mask in masks])) if space.prices else 0.0
    return Point(limit, errors(results), masks, results, price)


def each_fold(evaluator: Evaluator, masks: Sequence[Mask]) -> Iterator[FoldResult]:
    """Score ``masks[i]`` on fold ``i``, up to the first failure."""
    requests = [Request(mask, fold) for fold, mask in enumerate(masks)]
    with closing(evaluator.score_each(requests)) as results:
        for result in results:
            yield result
            if result.failure:
                return


def score_folds(evaluator: Evaluator, masks: Sequence[Mask]) -> list[FoldResult]:
    """Return all of `each_fold`."""
    return list(each_fold(evaluator, masks))
