"""What a fit found beside its history, and the other subsets that can be chosen from that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._types import Floats, Indices, Mask
from ..search import Space, mask_of


@dataclass(frozen=True)
class Findings:
    """Plain numbers and arrays, by bit. Stored selectors hold them, so their meaning is fixed."""

    #: The subset that the fit chose, and its row in the history, or -1 if it was never scored.
    bits: Mask
    row: int
    all_features_score: float
    #: All bits: the chosen ones, and then the others as they would join.
    order: Indices
    #: Rows of size, score, error, loss, its error and the further scores, by rising size.
    curve: Floats
    #: The allowed subsets that points of the curve stand for, as packed bits, best first.
    subsets: NDArray[np.uint8]
    #: For each of them, its score on unseen rows or NaN, and the least tolerance that it meets.
    figures: Floats
    #: Each fold's own ``order``, made without its test rows.
    fold_orders: Indices
    #: Whether the history's best subset of a size comes before the curve's.
    by_front: bool
    #: The scores that decide nothing: their names, and their values with all features.
    further_names: NDArray[np.str_]
    all_features_further: Floats
    all_features_folds: Floats
    #: Some rows of the history, and their scores by fold.
    fold_rows: Indices
    fold_scores: Floats
    #: With constraints, no subset is known to be allowed but these and the history's.
    constrained: bool = False

    def curve_frame(self, n_fixed: int) -> pd.DataFrame:
        """Return the curve as users see it; ``n_fixed`` counts the included features."""
        columns = ["score", "error", "loss", "loss_error", *self.further_names.tolist()]
        frame = pd.DataFrame(self.curve[:, 1:], columns=columns)
        frame.insert(0, "n_features", self.curve[:, 0].astype(np.int64) + n_fixed)
        return frame

    def folds_frame(self, row: int) -> pd.DataFrame:
        """Return the scores of a row of the history, if they were kept, beside all features'."""
        kept = self.fold_scores[self.fold_rows == row]
        columns = {
            "selected": kept[0] if len(kept) else np.nan,
            "all_features": self.all_features_folds,
        }
        return pd.DataFrame(columns, pd.RangeIndex(len(self.all_features_folds), name="fold"))

    def unseen_score(self, bits: Mask) -> float:
        """Return the score of the point that stands for this very subset, or NaN."""
        return float(self._figures_of(bits)[0])

    def is_poor(self, size: int, score: float) -> bool:
        """Tell whether a score is over an error below the curve, at or between its sizes."""
        sizes, scores, errors = self.curve.T[:3]
        return bool(sizes.size) and score < np.interp(
            np.log1p(size), np.log1p(sizes), scores - errors
        )

    def of_size(self, size: int) -> Mask | None:
        """Return the curve's best subset of this size, if it has one."""
        return next((bits for bits in self._masks() if bits.sum() == size), None)

    def top(self, size: int, space: Space) -> Mask | None:
        """Return the first bits of the ranking, if they are known to be allowed."""
        if self.constrained:
            return None
        order = space.fill(self.order)
        return mask_of(order[:size], space.n_bits) if len(order) >= size else None

    def within(self, tolerance: float, space: Space) -> Mask:
        """Return the cheapest, or smallest, subset that is sure to lose at most ``tolerance``."""
        losses = self.figures[:, 1]
        if np.isnan(losses).all():
            raise ValueError(
                "A tolerance needs all_features_score_ and curve_, and this fit has not both: "
                "it started from a given or a random subset, or all the features failed."
            )
        enough = self._masks()[losses <= tolerance]
        if not len(enough):
            raise ValueError(
                f"No allowed subset meets tolerance={tolerance!r}: the best one may lose "
                f"{np.nanmin(losses):.3g} against all features."
            )
        price = space.prices.of if space.prices else np.sum
        return min(enough, key=lambda bits: (price(bits), bits.sum()))

    def worst_loss(self) -> float:
        """Return the least tolerance that the fit's own subset meets, or NaN."""
        return float(self._figures_of(self.bits)[1])

    def shares(self, size: int) -> Floats:
        """Return, by bit, the share of the folds that have it among their first ``size``."""
        counts = np.bincount(self.fold_orders[:, :size].ravel(), minlength=len(self.bits))
        return counts / (len(self.fold_orders) or np.nan)

    def _figures_of(self, bits: Mask) -> Floats:
        same = (self.subsets == np.packbits(bits)).all(axis=1)
        return self.figures[same.argmax()] if same.any() else np.full(2, np.nan)

    def _masks(self) -> Mask:
        return np.unpackbits(self.subsets, axis=1, count=len(self.bits)).astype(bool)
