"""Score against size, where each fold ranks the features without its test rows."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._types import Indices, Mask
from ..cost import ladder, smaller
from ..evaluation import Evaluator, FoldResult, Request
from ..search import Failure, Space, mask_of
from ._errors import NEGLIGIBLE, Estimate, ScoreError
from ._job import Job
from .ranking import Order, lead

#: A score this many paired standard errors under another is clearly worse.
_CLEAR = 2.0
#: A size that costs less than this share of all features is always scored on every fold.
_COSTLY_SHARE = 0.2


class Rung(NamedTuple):
    """A point on the curve: the first ``size`` features of a ranking, as each fold makes it."""

    ranking: int
    size: int
    estimate: Estimate
    #: The mean over the folds.
    price: float
    results: list[FoldResult]

    @property
    def score(self) -> float:
        """The score on unseen rows, or NaN."""
        return self.estimate.score

    @property
    def failure(self) -> Failure | None:
        """Why there is no score."""
        return self.results[-1].failure

    def clearly_under(self, other: "Rung") -> bool:
        """Tell whether ``other`` is better beyond doubt."""
        gap = other.estimate - self.estimate
        return gap.score > _CLEAR * (gap.error + NEGLIGIBLE * other.estimate.error)


@dataclass(frozen=True)
class Curve:
    """The rungs that have been scored, and the orders behind them."""

    space: Space
    errors: ScoreError
    #: By ranking and fold. With many rows, only the first folds have one.
    orders: list[list[Order]]
    #: All the features, on all the folds.
    whole: Rung
    rungs: tuple[Rung, ...] = ()

    @property
    def n_folds(self) -> int:
        """How many folds judge a rung."""
        return len(self.orders[0])

    @property
    def span(self) -> float:
        """The best score less the worst: a scale that holds for a metric of any unit or origin."""
        return float(np.ptp([rung.score for rung in self.rungs if not rung.failure] or [0]))

    def allowed(self) -> list[Rung]:
        """Return the rungs that have a score and a size within the bounds."""
        low, high = self.space.min_weight, self.space.max_weight
        return [rung for rung in self.rungs if low <= rung.size <= high and not rung.failure]

    def is_whole(self, rung: Rung) -> bool:
        """Tell whether a rung has a score from all the folds that judge."""
        return len(rung.results) >= self.n_folds and not rung.failure

    def masks(self, ranking: int, size: int) -> list[Mask]:
        """Return a rung's subset in each fold."""
        return [mask_of(order.bits[:size], self.space.n_bits) for order in self.orders[ranking]]

    def full_order(self, ranking: int, fold: int) -> Indices:
        """Return one fold's order, with any bits that a price limit passed over at its end."""
        return lead(np.arange(self.space.n_bits), self.orders[ranking][fold].bits)

    def score(
        self, evaluator: Evaluator, ranking: int, masks: list[Mask], anchor: Rung | None = None
    ) -> Rung:
        """Score a subset for each of the first folds.

        If that leaves folds out, the score is the anchor's plus the difference on the folds used.
        """
        learns = self.orders[ranking][0].discount is not None
        results = score_folds(evaluator, masks, importances=learns)
        estimate, anchor = self.errors(results), anchor or self.whole
        if not anchor.failure:
            estimate = anchor.estimate + (estimate - self.errors(anchor.results[: len(results)]))
        prices = self.space.prices
        price = float(np.mean([prices.of(mask) for mask in masks])) if prices else 0.0
        return Rung(ranking, int(np.max(np.sum(masks, axis=1))), estimate, price, results)

    def with_size(self, evaluator: Evaluator, ranking: int, size: int) -> "Curve":
        """Return the curve with this rung scored in full. The orders stay as they are."""
        rung = self.score(evaluator, ranking, self.masks(ranking, size))
        others = (one for one in self.rungs if (one.ranking, one.size) != (ranking, size))
        return replace(self, rungs=(*others, rung))


def each_fold(
    evaluator: Evaluator, masks: Sequence[Mask], *, importances: bool = False
) -> Iterator[FoldResult]:
    """Score ``masks[i]`` on fold ``i``, up to the first failure."""
    requests = [Request(mask, fold, importances) for fold, mask in enumerate(masks)]
    with closing(evaluator.score_each(requests)) as results:
        for result in results:
            yield result
            if result.failure:
                return


def score_folds(
    evaluator: Evaluator, masks: Sequence[Mask], *, importances: bool = False
) -> list[FoldResult]:
    """Return all of `each_fold`."""
    return list(each_fold(evaluator, masks, importances=importances))


def descend(job: Job, curve: Curve, evaluator: Evaluator) -> Iterator[Curve]:
    """Yield the curve after each further size, from all the features down.

    Once a ranking's score has clearly fallen, its costly sizes get only one fold, and every other
    size is skipped. If the score recovers on that fold, it gets all the folds again.
    """
    space, rankings = curve.space, range(len(curve.orders))
    for ranking in rankings:
        curve = _extended(curve, curve.whole._replace(ranking=ranking))
    yield curve
    size, latest, anchors = space.n_bits, list(curve.rungs), list(curve.rungs)
    while size > space.min_weight:
        best = max(filter(curve.is_whole, curve.rungs), key=lambda r: r.score, default=curve.whole)
        costly = not job.preset.solved and job.share(size) > _COSTLY_SHARE
        saving = costly and size <= space.max_weight
        fallen = [saving and rung.clearly_under(best) for rung in anchors]
        step = min(smaller(smaller(size) if all(fallen) else size), _n_used(latest, space.n_bits))
        size = max(step, space.max_weight if size > space.max_weight else space.min_weight)
        for ranking in rankings:
            masks = curve.masks(ranking, size)
            if fallen[ranking]:
                latest[ranking] = curve.score(evaluator, ranking, masks[:1], anchors[ranking])
            if not fallen[ranking] or latest[ranking].score >= best.score:
                latest[ranking] = anchors[ranking] = curve.score(evaluator, ranking, masks)
            curve = _extended(curve, latest[ranking])
        yield curve


def within_price(curve: Curve, evaluator: Evaluator) -> Curve:
    """Return the curve of orders that pass over the features which would break the price limit."""
    filled = [[Order(curve.space.fill(one.bits)) for one in orders] for orders in curve.orders]
    limited = replace(curve, orders=filled, rungs=())
    for ranking, orders in enumerate(filled):
        longest = max(len(order.bits) for order in orders)
        # The usual sizes, because many of their subsets have been scored.
        usual = {rung.size for rung in curve.rungs} or ladder(longest, curve.space.min_weight)
        for size in sorted({longest, *(size for size in usual if size < longest)}, reverse=True):
            limited = limited.with_size(evaluator, ranking, size)
    return limited


def _extended(curve: Curve, rung: Rung) -> Curve:
    """Return the curve with ``rung``, and with what the orders learn from its models."""
    orders = [list(by_fold) for by_fold in curve.orders]
    own = orders[rung.ranking]
    for fold, result in enumerate(rung.results[: len(own)]):
        own[fold] = own[fold].after(rung.size, result.importances)
    return replace(curve, orders=orders, rungs=(*curve.rungs, rung))


def _n_used(rungs: Sequence[Rung], n_bits: int) -> int:
    """Return the most features that any model of these rungs made use of."""
    found = [result.importances for rung in rungs for result in rung.results]
    return max(n_bits if one is None else max(int(np.count_nonzero(one)), 1) for one in found)
