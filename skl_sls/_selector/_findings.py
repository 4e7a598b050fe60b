"""What a fit found beside its history, and the other subsets that can be chosen from that."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._types import Floats, Indices, Mask
from ..search import Space, mask_of


class Choice(NamedTuple):
    """A subset, and its score on unseen rows or NaN."""

    bits: Mask
    unseen_score: float


@dataclass(frozen=True)
class Findings:
    """Plain numbers and arrays, by bit. Stored selectors hold them, so their meaning is fixed."""

    #: The subset that the fit chose, and its row in the history, or -1 if it was never scored.
    bits: Mask
    row: int
    unseen_score: float
    all_features_score: float
    #: All bits: the chosen ones, and then the others as they would join.
    order: Indices
    #: Rows of size, score and error, by rising size.
    curve: Floats
    #: Rows of ranking, size and score: the allowed subsets that were judged on unseen rows.
    options: Floats
    #: By ranking, the bits that join within the limits, and then -1.
    orders: Indices
    #: Each fold's own ``order``, made without its test rows.
    fold_orders: Indices

    def curve_frame(self, n_fixed: int) -> pd.DataFrame:
        """Return the curve as users see it; ``n_fixed`` counts the included features."""
        sizes, scores, errors = self.curve.T
        columns = {"n_features": sizes.astype(np.int64) + n_fixed, "score": scores, "error": errors}
        return pd.DataFrame(columns)

    def on_curve(self, size: int) -> tuple[float, float]:
        """Return the curve's score and error at any size; NaN outside its range."""
        sizes, *figures = self.curve.T
        if not sizes.size:
            return np.nan, np.nan
        place = np.log1p(size), np.log1p(sizes)
        score, error = (float(np.interp(*place, one, np.nan, np.nan)) for one in figures)
        return score, error

    def loss(self, unseen_score: Any) -> Any:
        """Return how far a score is below that of all features, on the same folds."""
        return self.on_curve(len(self.bits))[0] - unseen_score

    def expected(self, bits: Mask, space: Space) -> float:
        """Return the score to expect of a subset that is about the best of its size or price."""
        if np.array_equal(bits, self.bits):
            return self.unseen_score
        if space.prices is None:
            return self.on_curve(int(bits.sum()))[0]
        price, options = space.prices.of, self._options()
        same = (one for one in options if np.array_equal(one.bits, bits))
        modest = (one for one in options if price(one.bits) <= price(bits))
        return next(chain(same, modest), Choice(bits, np.nan)).unseen_score

    def of_size(self, size: int, space: Space) -> Mask | None:
        """Return the first bits of a ranking, if the price limit allows so many."""
        for order in (space.fill(self.order), *(one[one >= 0] for one in self.orders)):
            if len(order) >= size:
                return mask_of(order[:size], space.n_bits)
        return None

    def within(self, tolerance: float, space: Space) -> Choice:
        """Return the cheapest, or smallest, subset that loses at most ``tolerance``."""
        choices = [Choice(self.bits, self.unseen_score), *self._options()]
        losses = self.loss(np.array([one.unseen_score for one in choices]))
        if np.isnan(losses).all():
            raise ValueError(
                "A tolerance needs all_features_score_ and curve_, and this fit has not both: "
                "it started from a given or a random subset, or all the features failed."
            )
        enough = [one for one, loss in zip(choices, losses, strict=True) if loss <= tolerance]
        if not enough:
            raise ValueError(
                f"No allowed subset meets tolerance={tolerance!r}: the best one loses "
                f"{np.nanmin(losses):.3g} against all features."
            )
        price = space.prices.of if space.prices else np.sum
        return min(enough, key=lambda one: (price(one.bits), one.bits.sum()))

    def shares(self, size: int) -> Floats:
        """Return, by bit, the share of the folds that have it among their first ``size``."""
        counts = np.bincount(self.fold_orders[:, :size].ravel(), minlength=len(self.bits))
        return counts / (len(self.fold_orders) or np.nan)

    def _options(self) -> list[Choice]:
        """Return the options, best first."""
        choices = []
        for ranking, size, score in self.options[np.argsort(-self.options[:, 2], kind="stable")]:
            bits = self.orders[int(ranking), : int(size)]
            choices.append(Choice(mask_of(bits[bits >= 0], len(self.bits)), float(score)))
        return choices
