"""What a fit knows between its steps, and the findings that it would publish."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._types import Floats, Indices, Mask
from ...search import ITSELF, Gate, History, StepSettings, lead
from ...strategy import Curve, Job, Limit, Point, Proposer, choose, optimism, worst_loss
from .._findings import Findings
from .._front import Front, price_front


@dataclass(frozen=True)
class State:
    """Each step fills in some more of this."""

    job: Job
    evaluator: str
    steps: StepSettings
    proposer: Proposer
    curve: Curve
    #: What is selected until the curve says more.
    first: Limit
    gate: Gate | None = None
    #: How long the real estimator takes to score the result.
    check_seconds: float = 0.0
    reason: str = ""
    #: The result's row in the history, once the real estimator has scored it.
    confirmed: int = -1

    @cached_property
    def chosen(self) -> Point | None:
        """The size rule's choice, once there is more to choose than all the features."""
        is_known = self.job.has_curve and self.curve.find(self.first)
        return choose(self.curve, self.job.settings) if is_known else None

    @property
    def limit(self) -> Limit:
        """The limit whose proposal on all rows is the result."""
        return self.chosen.limit if self.chosen else self.first

    @property
    def history(self) -> History:
        """The subsets that the estimator has scored on all folds. The first is the proposal."""
        return self.gate.history if self.gate else History(self.job.space.n_bits)

    @property
    def row(self) -> int:
        """The result's row in the history, or -1."""
        gate = self.gate
        if self.confirmed >= 0 or gate is None or not gate.ranked().size:
            return self.confirmed
        if self.job.maximises_score or self.reason == "target_score" or gate.best_row < 0:
            return int(gate.ranked()[0])
        # The walk's scores are optimistic, so it decides only if the user has stopped it there.
        stands = self.chosen and self.reason != "callback" and not gate.history.rows["failure"][0]
        return 0 if stands else gate.best_row

    def bits(self) -> Mask:
        """Return the result."""
        row = self.row
        return self.history.subset(row) if row >= 0 else self.proposer.known(self.limit).mask

    def own_limit(self) -> Limit:
        """Return the result's size and price."""
        bits, prices = self.bits(), self.job.space.prices
        return Limit(int(bits.sum()), prices.of(bits) if prices else np.inf)

    def timings(self) -> tuple[Floats, Floats]:
        """Return the sizes and seconds of all that has been scored."""
        rows = self.history.rows
        pairs = rows[rows["failure"] == 0][["weight", "seconds"]]
        points = [point for point in self.curve.points if self.job.has_curve or not len(pairs)]
        sizes = [point.size for point in points]
        each = [np.mean([result.seconds for result in point.results]) for point in points]
        seconds = np.multiply(each, len(self.curve.whole.masks))
        return (
            np.append(pairs["weight"], sizes).astype(int) + self.job.features.n_fixed,
            np.append(pairs["seconds"], seconds),
        )

    def findings(self) -> Findings:
        """Return the result as far as it is known."""
        job, curve, bits, n_bits = self.job, self.curve, self.bits(), self.job.space.n_bits
        points = [point for point in curve.points if job.has_curve and not point.failure]
        own = self.chosen if self.row <= 0 or not points else curve.find(self.own_limit())
        # The result's point comes first, so that it speaks for its size and for its subset.
        points.sort(key=lambda one: (one is not own, not curve.is_complete(one), -one.score))
        by_size: dict[int, tuple[float, ...]] = {}
        names = job.problem.further_names
        by_subset: dict[bytes, tuple[float, float]] = {}
        for point in points:
            mask = bits if point is own else self._subset(point)
            loss = curve.whole.estimate - point.estimate
            loss_error = np.nan if curve.whole.failure else loss.error
            scores = point.score, point.estimate.error, loss.score, loss_error
            by_size.setdefault(int(mask.sum()), (*scores, *point.estimate.further))
            if job.space.allows(mask):
                figures = np.nan, np.nan  # A few of the folds are no ground for a promise.
                if curve.is_complete(point):
                    figures = self._unseen_score(point), worst_loss(point, curve)
                by_subset.setdefault(np.packbits(mask).tobytes(), figures)
        for mask in self.proposer.others():
            by_subset.setdefault(np.packbits(mask).tobytes(), (np.nan, np.nan))
        folds = enumerate(own.masks if own and curve.is_complete(own) else ())
        fold_orders = [_first(mask, self.proposer.ranking(fold).order) for fold, mask in folds]
        whole = np.full(len(job.problem.folds), np.nan)
        whole[: len(curve.whole.results)] = [result.score for result in curve.whole.results]
        rows = self._selectable_rows([self._subset(point) for point in points])
        by_fold: Any = self.gate.fold_scores(rows) if self.gate and rows.size else []
        return Findings(
            bits=bits,
            row=self.row,
            all_features_score=curve.whole.score,
            order=_first(bits, self.proposer.ranking().order),
            curve=np.reshape(
                [(size, *by_size[size]) for size in sorted(by_size)], (-1, 5 + len(names))
            ),
            subsets=np.frombuffer(b"".join(by_subset), np.uint8).reshape(-1, -(-n_bits // 8)),
            figures=np.reshape([*by_subset.values()], (-1, 2)),
            fold_orders=np.reshape(fold_orders, (-1, n_bits)).astype(np.int32),
            by_front=job.maximises_score or not job.has_curve,
            further_names=np.array(names, dtype=str),
            all_features_further=curve.whole.estimate.further,
            all_features_folds=whole,
            fold_rows=rows,
            fold_scores=np.reshape(by_fold, (-1, len(whole))),
            constrained=bool(job.space.rules),
        )

    def _selectable_rows(self, on_curve: list[Mask]) -> Indices:
        """Return the history's rows that ``reselect`` can come to. All would be too many."""
        gate, history, prices = self.gate, self.history, self.job.space.prices
        if gate is None:
            return np.zeros(0, dtype=np.intp)
        rows: list[Any] = [[self.row], Front(history, self.job.features, self.row).rows]
        rows += [gate.rows(mask, ITSELF) for mask in on_curve]
        if prices and len(history):
            rows.append(price_front(history, prices)[0])
        found = np.unique(np.concatenate(rows))
        return found[found >= 0]

    def _subset(self, point: Point) -> Mask:
        """Return the subset for all rows that a point stands for."""
        whole = self.curve.whole
        return whole.masks[0] if point is whole else self.proposer.known(point.limit).mask

    def _unseen_score(self, point: Point) -> float:
        """Return what to expect of that subset."""
        if point is self.chosen and point is not self.curve.whole:
            return point.score - optimism(self.curve, self.job.settings, self.job.seed)
        return point.score


def _first(mask: Mask, order: Indices) -> Indices:
    return lead(order, order[mask[order]])
