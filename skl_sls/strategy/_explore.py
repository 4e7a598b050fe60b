"""Which sizes and prices get a point on the curve, and how long their walks are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..cost import ladder, walk_evals
from ..evaluation import Evaluator
from ..search import mask_of
from ._curve import Curve
from ._job import Job
from ._propose import SMALL, Limit, Proposer
from ._size import beats, choose, worst_loss

#: The subsets that a walk may score under a limit that binds, and under any other.
_EVALS, _FEW_EVALS = 100, 30
#: A budget for the estimator buys this many times as many subsets from a stand-in, up to this many
#: times the default. More search mostly fits noise.
_BOUGHT, _LONGEST = 10, 4
#: A model's own evaluator gets fewer, since it may have to refit the model.
_OWN_COST = 3
#: So many doubtful features may all be chance, and the estimator decides. Of more, most are real.
_BY_CHANCE = 2
#: Each price on the curve is this share of the one before, and there are at most so many.
_CHEAPER, _N_PRICES = 0.6, 7


@dataclass(frozen=True)
class Explorer:
    """Scores the curve from the supported size outwards.

    A ``thorough`` one has a budget of the user's to spend, and scores every size on every fold.
    """

    job: Job
    proposer: Proposer
    evaluator: Evaluator
    thorough: bool
    #: Whether one fold's test rows are enough to rule a size out.
    rows_abound: bool
    patience: int | None = None

    def __call__(self, curve: Curve) -> Iterator[Curve]:
        """Yield the curve after each point, the most needed first."""
        space, settings, first = self.job.space, self.job.settings, self.first()
        curve = replace(curve, supported=self._supported())
        for limit in curve.supported or [first]:
            yield (curve := self.scored(curve, limit))
        for size in reversed(ladder(self.proposer.largest(), first.size)[:-1]):
            if self._is_dense or self._needs_more(curve):
                yield (curve := self.scored(curve, self.limit(size)))
        sizes = ladder(first.size, space.min_weight)[1:]
        if self._is_dense:
            sizes = sorted({*sizes, *range(space.min_weight, min(first.size, SMALL))})[::-1]
        elif curve.supported and settings.tolerance is None and not self.job.maximises_score:
            sizes = ladder(curve.supported[-1].size, space.min_weight)[1:]
            sizes = sorted({*sizes[1::2], *sizes[-1:]})[::-1]
        for size in sizes:
            curve = self.scored(curve, limit := self.limit(size), sketch=self._sketches)
            if not self._is_lost(curve, limit):
                curve = self.scored(curve, limit)
            yield curve
        bisects = self.thorough or self.job.preset.solved or settings.tolerance is not None
        while bisects and (size := self._between(curve)):
            yield (curve := self.scored(curve, self.limit(size)))
        for limit in self._prices(curve):
            yield (curve := self.scored(curve, limit))

    def first(self) -> Limit:
        """Return the limit that the ranking speaks for, or failing that the largest."""
        return (self._supported() or [self.limit(self.proposer.largest())])[0]

    def _supported(self) -> tuple[Limit, ...]:
        bounds = self.job.space.min_weight, self.proposer.largest()
        sizes = np.clip(self.proposer.ranking().supported, *bounds).tolist()
        if self.rows_abound:  # A feature that is in doubt on so many rows is worth next to nothing.
            sizes = sizes[-1:]
        elif sizes and sizes[0] - sizes[-1] > _BY_CHANCE:
            sizes = sizes[:1]
        return tuple(map(self.limit, dict.fromkeys(sizes)))

    def limit(self, size: int, price: float = np.inf) -> Limit:
        """Return a limit with the budget for its walk."""
        job, preset, ranking = self.job, self.job.preset, self.proposer.ranking()
        space, supported = job.space, (ranking.supported or [job.space.n_bits])[-1]
        top = mask_of(ranking.order[:size], space.n_bits)
        priced = price < np.inf or not replace(space, rules=()).allows(top)
        evals = 0.0
        if binds := size == space.max_weight < supported:
            evals = _EVALS * min(1, SMALL / 2 / size)
        elif priced or (size <= SMALL and (preset.walks_itself or self.thorough)):
            evals = _FEW_EVALS
        if preset.walks_itself:
            rows = job.problem.X.shape[0]
            affordable = walk_evals(preset, size, rows, job.cells(size), job.share(size))
            evals = min(evals, affordable * evals / _EVALS)
        evals *= _LONGEST if self.thorough else 1
        budget = (
            job.settings.max_evals if isinstance(job.settings.max_evals, int) else self.patience
        )
        if budget is not None:
            # The sizes share what it buys, but one that a limit binds gets it all.
            bought = (budget - 1) * _BOUGHT / (_OWN_COST if preset.walks_itself else 1)
            evals = min(evals, bought if binds or priced else bought / SMALL)
        return Limit(size, price, int(evals) * (0 < size < space.n_bits or priced))

    def scored(self, curve: Curve, limit: Limit, *, sketch: bool = False) -> Curve:
        """Return the curve with a limit's point; a ``sketch`` has a fifth of the folds."""
        known, n_folds = curve.find(limit), len(curve.whole.masks)
        if known and (known is curve.whole or (known.limit == limit and curve.is_complete(known))):
            return curve
        sketch &= any(map(curve.is_complete, curve.points))
        proposals = self.proposer(limit, range(-(-n_folds // 5) if sketch else n_folds))
        return curve.scored(limit, [one.mask for one in proposals], self.evaluator)

    @property
    def _is_dense(self) -> bool:
        return self.thorough or (self.job.preset.solved and not self.rows_abound)

    @property
    def _sketches(self) -> bool:
        """Whether a size is first tried on a few folds. Under a limit, all sizes are small."""
        space, tolerance = self.job.space, self.job.settings.tolerance
        limited = space.max_weight < space.n_bits or space.prices or tolerance is not None
        return not (self._is_dense or limited or self.job.problem.pooled)

    def _needs_more(self, curve: Curve) -> bool:
        """Tell whether all the features do better than what would be chosen of the others."""
        chosen, tolerance = choose(curve, self.job.settings), self.job.settings.tolerance
        if chosen is None or chosen is curve.whole or self.job.maximises_score:
            return True
        if tolerance is not None:
            return worst_loss(chosen, curve) > tolerance
        return beats(curve.whole.estimate, chosen.estimate)

    def _is_lost(self, curve: Curve, limit: Limit) -> bool:
        """Tell whether a point has failed, or has no hope against the chosen one."""
        point, chosen = curve.find(limit), choose(curve, self.job.settings)
        assert point
        if point.failure or not chosen:
            return bool(point.failure)
        if curve.supported:  # It would have to be surely better.
            return point.score < chosen.score
        return beats(chosen.estimate, point.estimate)

    def _between(self, curve: Curve) -> int:
        """Return a size between the chosen one and the next below, unless they are close; or 0."""
        chosen = choose(curve, self.job.settings)
        size = chosen.limit.size if chosen else 0
        below = max((p.limit.size for p in curve.points if p.limit.size < size), default=size)
        return (below + size) // 2 if size - below > 1 + size // 10 else 0

    def _prices(self, curve: Curve) -> list[Limit]:
        """Return limits for falling prices, from that of the point chosen so far."""
        space, chosen = self.job.space, choose(curve, self.job.settings)
        if not (space.prices and chosen and chosen.price):
            return []
        least = space.prices.of(mask_of(space.cheapest, space.n_bits))
        prices = np.unique(np.maximum(chosen.price * _CHEAPER ** np.arange(1, _N_PRICES), least))
        return [self.limit(chosen.limit.size, float(price)) for price in prices[::-1]]
