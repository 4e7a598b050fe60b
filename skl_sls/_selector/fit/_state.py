"""What a fit knows between its steps, and the findings that it would publish."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._types import Floats, Indices, Mask
from ...search import Gate, History, StepSettings, mask_of
from ...strategy import Curve, Job, Rung, WalkPlan, choose, consensus, lead, optimism
from .._findings import Findings


@dataclass(frozen=True)
class State:
    """Each step fills in some more of this."""

    job: Job
    evaluator: str
    steps: StepSettings
    #: All the features on the curve's folds, and their score on the user's.
    whole: Rung
    all_features_score: float
    curve: Curve | None = None
    #: What the start is chosen from: the curve, or a second one that keeps within a price limit.
    options: Curve | None = None
    #: The rankings, on all rows.
    orders: list[Indices] | None = None
    plan: WalkPlan | None = None
    gate: Gate | None = None
    #: How many of the history's first rows, after the start, only fill the front.
    n_front: int = 0
    #: How long the real estimator takes to score the start.
    check_seconds: float = 0.0
    reason: str = ""
    #: The result's row in the history, and what it is expected to gain over the start.
    row: int = -1
    gain: float = 0.0
    #: What the walk found when repeated in each fold, if that is why it replaced the start.
    fold_subsets: list[Mask] | None = None
    #: What all rows add to the score of the sample that was searched.
    shift: float = 0.0

    @cached_property
    def chosen(self) -> Rung | None:
        """The size and the ranking of the start."""
        return choose(self.options, self.job.settings) if self.options else None

    @property
    def history(self) -> History:
        """The walk's record, which is empty before it begins."""
        return self.gate.history if self.gate else History(self.job.space.n_bits)

    def order(self) -> Indices:
        """Return all bits in the order of the start's ranking."""
        ranking = self.chosen.ranking if self.chosen else 0
        return lead(self._orders[ranking], self._allowed_orders[ranking])

    def start(self) -> Mask:
        """Return the chosen size's subset; failing that, the largest or the smallest allowed."""
        space, chosen = self.job.space, self.chosen
        if chosen:
            return mask_of(self._allowed_orders[chosen.ranking][: chosen.size], space.n_bits)
        size = max(space.min_weight, 1) if self.whole.failure else space.max_weight
        return mask_of(self._allowed_orders[0][:size], space.n_bits)

    def orders_by_size(self) -> dict[int, list[Indices]]:
        """Return the best ranking at each size that was scored; with prices, all of them."""
        found: dict[int, list[Indices]] = {}
        rungs = self.options.allowed() if self.options else []
        for rung in sorted(rungs, key=lambda rung: -float(f"{rung.score:.9g}")):
            found.setdefault(rung.size, []).append(self._allowed_orders[rung.ranking])
        return {
            size: orders if self.job.space.prices else orders[:1] for size, orders in found.items()
        }

    def best_row(self) -> int:
        """Return the history's row that would be the result if the walk were trusted, or -1."""
        if self.gate is None:
            return -1
        by_rank = (
            self.job.maximises_score or self.reason == "target_score" or self.gate.best_row < 0
        )
        return int(np.append(self.gate.ranked(), -1)[0]) if by_rank else self.gate.best_row

    def timings(self) -> tuple[Floats, Floats]:
        """Return the sizes and seconds of the scored subsets, or before the walk the curve's."""
        rows = self.history.rows
        pairs = rows[rows["failure"] == 0][["weight", "seconds"]]
        sizes, seconds = pairs["weight"], pairs["seconds"]
        if not len(pairs):
            rungs, n_folds = (
                self.curve.rungs if self.curve else [self.whole],
                len(self.whole.results),
            )
            sizes = np.array([rung.size for rung in rungs])
            seconds = n_folds * np.array([rung.results[0].seconds for rung in rungs])
        return sizes + self.job.features.n_fixed, seconds

    def findings(self) -> Findings:
        """Return the result as far as it is known."""
        job, chosen, n_bits = self.job, self.chosen, self.job.space.n_bits
        row = self.row if self.row >= 0 else self.best_row()
        bits = self.history.subset(row) if row >= 0 else self.start()
        unseen, folds = np.nan, []
        if self.options and chosen:
            unseen = chosen.score + self.gain
            if job.settings.tolerance is None:
                unseen -= optimism(self.options, job.settings, job.seed)
            folds = [
                self.options.full_order(chosen.ranking, f) for f in range(self.options.n_folds)
            ]
            if self.fold_subsets:
                folds = [_first(mask, o) for mask, o in zip(self.fold_subsets, folds, strict=False)]
            if row > 0:  # A subset will hardly do better on new rows than on those that chose it.
                unseen = min(unseen, max(self.history.rows["score"][row], chosen.score))
            if bits.all():
                unseen = self.all_features_score
        scored = [rung for rung in (self.curve.rungs if self.curve else ()) if not rung.failure]
        tops = {rung.size: rung for rung in sorted(scored, key=lambda one: (one.size, one.score))}
        options = self.options.allowed() if self.options else []
        return Findings(
            bits=bits,
            row=row,
            unseen_score=unseen + self.shift,
            all_features_score=self.all_features_score + self.shift,
            order=_first(bits, self.order()),
            curve=np.reshape(
                [(r.size, r.score + self.shift, r.estimate.error) for r in tops.values()], (-1, 3)
            ),
            options=np.reshape(
                [(r.ranking, r.size, r.score + self.shift) for r in options], (-1, 3)
            ),
            orders=np.array(
                [np.pad(o, (0, n_bits - len(o)), constant_values=-1) for o in self._allowed_orders],
                np.int32,
            ),
            fold_orders=np.reshape(folds, (-1, n_bits)).astype(np.intp),
        )

    @cached_property
    def _orders(self) -> list[Indices]:
        if self.orders is not None:
            return self.orders
        assert self.curve
        return [consensus(by_fold).bits for by_fold in self.curve.orders]

    @cached_property
    def _allowed_orders(self) -> list[Indices]:
        return [self.job.space.fill(order) for order in self._orders]


def _first(mask: Mask, order: Indices) -> Indices:
    return lead(order, order[mask[order]])
