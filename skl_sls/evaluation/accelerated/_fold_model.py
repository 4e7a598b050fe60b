"""A family's model of one fold, asked about the columns of ``X`` and answering with scores."""

from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Indices, Mask
from ...search import ITSELF, NO_FLIP
from .._family import Family, Prediction, joined
from ..columnwise import Conditions
from ._scoring import FoldMetric

#: The relative error of a score that is added up in float32.
_FLOAT32_SCORE = 1e-6


class Blocks(NamedTuple):
    """The model's columns that each bit stands for. One more entry at the end serves NO_FLIP."""

    #: The model's columns in the order of their bits, and where each bit's begin.
    members: Indices
    starts: Indices
    widths: Indices
    #: A bit's first column, or NO_FLIP if it has none.
    first: Indices
    #: What the bit adds to the sums that the `Conditions` judge.
    terms: Floats
    #: Whether each bit is one column at most, so that threads may share the fold.
    is_plain: bool

    def of(self, bit: int) -> Indices:
        """Return one bit's columns."""
        return self.members[self.starts[bit] : self.starts[bit] + self.widths[bit]]


class FoldModel:
    """Turns columns of ``X`` into the blocks that preprocessing made of them.

    Its scores are NaN where the real estimator must be asked.
    """

    def __init__(
        self,
        family: Family,
        metric: FoldMetric,
        further: dict[str, FoldMetric],
        sources: Indices,
        conditions: Conditions,
        restore: Callable[[Floats], Floats],
    ) -> None:
        self.family, self.metric, self.further = family, metric, further
        self._sources, self._conditions, self._restore = sources, conditions, restore
        self._has_conditions = bool(conditions.terms.size) or conditions.always_sparse
        self._is_identity = np.array_equal(sources, np.arange(len(conditions.terms)))
        self._sums = np.zeros(conditions.terms.shape[1])
        self._lock = Lock()
        self._is_moved = False

    def blocks(self, bit_of: Indices, n_bits: int) -> Blocks:
        """Return the blocks for these bits by column of ``X``; a negative one is never flipped."""
        owners, free = bit_of[self._sources], bit_of >= 0
        members = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
        widths = np.bincount(owners[members], minlength=n_bits + 1)
        starts = widths.cumsum() - widths
        first = np.where(widths > 0, np.append(members, NO_FLIP)[starts], NO_FLIP)
        terms = np.zeros((n_bits + 1, self._conditions.terms.shape[1]))
        np.add.at(terms, bit_of[free], self._conditions.terms[free])
        is_plain = int(widths.max()) <= 1 and self._conditions.last is None
        return Blocks(members, starts, widths, first, terms, is_plain)

    def move(self, columns: Mask) -> None:
        """Make these columns of ``X`` the base. The family follows when it is needed."""
        self._is_moved = False
        self._base = columns if self._is_identity else columns[self._sources]
        self._size = np.count_nonzero(self._base)
        if self._has_conditions:
            self._sums = columns @ self._conditions.terms

    def scores(self, blocks: Blocks, bits: Mask, flips: Indices) -> Floats:
        """Score the base, which has these ``bits``, with each of ``flips`` flipped."""
        if blocks.is_plain and self._size > 1 and not self._has_conditions:
            return self._scores(self._moved().predict(blocks.first[flips]))
        signs, widths, scores = (
            1 - 2 * bits[flips],
            blocks.widths[flips],
            np.full(len(flips), np.nan),
        )
        wanted, is_sparse = self._judge(self._sums + signs[:, None] * blocks.terms[flips])
        wanted &= self._size + signs * widths > 0
        alone = wanted & is_sparse
        if (single := wanted & ~alone & (widths <= 1)).any():
            scores[single] = self._scores(self._moved().predict(blocks.first[flips[single]]))
        if (wide := wanted & ~alone & ~single).any():
            if self.family.flips_blocks:
                columns = [blocks.of(bit) for bit in flips[wide]]
                scores[wide] = self._scores(self._moved().predict_blocks(columns))
            alone |= wide & np.isnan(scores)
        if alone.any():
            predictions = []
            for bit, sparse in zip(flips[alone], is_sparse[alone], strict=True):
                mask = self._base.copy()
                mask[blocks.of(bit)] ^= True
                predictions.append(self._predict_subset(mask, sparse))
            scores[alone] = self._scores(joined(predictions))
        return scores

    def score_subset(self, columns: Mask) -> tuple[float, Floats | None, dict[str, float]]:
        """Return any subset's score, each test row's share of it, and `further`'s scores."""
        mask = columns[self._sources]
        (passes,), (is_sparse,) = self._judge(columns[None] @ self._conditions.terms)
        if passes and mask.any():
            values, unsure = self._predict_subset(mask, is_sparse)
            if not unsure[0]:
                values = self._restore(values)
                if np.isfinite(score := float(self.metric.scores(values)[0])):
                    further = {name: one.scores(values)[0] for name, one in self.further.items()}
                    return score, self.metric.row_scores(values[0], score), further
        return np.nan, None, {}

    def agrees(self, real: float) -> bool:
        """Tell whether the real estimator's score for the base bears out ours, if we have one."""
        (passes,), (is_sparse,) = self._judge(self._sums[None])
        if not (passes and self._size):
            return True
        family = self.family
        values, unsure = (
            family.predict_sparse(self._base) if is_sparse else self._moved().predict(ITSELF)
        )
        if unsure[0]:
            return True
        values = self._restore(values)
        if not np.isfinite(score := self.metric.scores(values)[0]):
            return True
        tolerance = max(
            family.tolerance,
            family.sparse_tolerance * is_sparse,
            _FLOAT32_SCORE * (values.dtype == np.float32),
        )
        excess = abs(score - real) - tolerance * max(1.0, abs(real))
        if excess <= 0:
            return True
        undecided = None if is_sparse else family.undecided()
        return bool(excess <= self.metric.slack(values[0], undecided))

    def _judge(self, sums: Floats) -> tuple[Mask, Mask]:
        """Tell which subsets the family's data stands for, and which need `predict_sparse`."""
        passes, is_sparse = self._conditions.judge(sums)
        return passes, is_sparse & (not self.family.same_when_sparse)

    def _moved(self) -> Family:
        with self._lock:
            if not self._is_moved:
                self.family.move(self._base)
                self._is_moved = True
        return self.family

    def _predict_subset(self, mask: Mask, is_sparse: bool) -> Prediction:
        if is_sparse:
            return self.family.predict_sparse(mask)
        self._is_moved = False
        return self.family.predict_subset(mask)

    def _scores(self, prediction: Prediction) -> Floats:
        values, unsure = prediction
        if not np.count_nonzero(unsure):
            return self.metric.scores(self._restore(values))
        scores = np.full(len(unsure), np.nan)
        if not unsure.all():
            scores[~unsure] = self.metric.scores(self._restore(values[~unsure]))
        return scores
