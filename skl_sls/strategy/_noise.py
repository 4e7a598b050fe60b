"""How much of a score is luck, and what follows for the size of a subset."""

from dataclasses import dataclass

import numpy as np

from .._types import Floats, Indices
from ..search import History

#: Doubling the start's size must gain about this many standard errors.
_PENALTY = 0.5
#: Standard errors for each e-fold of the size: what breaks near ties in favour of small subsets,
#: and what favours large ones in a table with ten times as many columns as rows.
_PARSIMONY, _BREADTH = 0.1, 0.6
#: Standard errors for each e-fold by which a column's rank is beyond the start's size.
_SURCHARGE = 0.2
#: Standard errors by which a searched subset must beat the starts in such a wide table.
_DOUBT = 2.0


@dataclass(frozen=True)
class Noise:
    """The noise in a problem's scores, as its starts show it."""

    #: The standard error of a score.
    error: float
    #: From 0, with no more columns than rows, to 1, with ten times as many.
    wideness: float

    @classmethod
    def of(cls, history: History, n_folds: int, n_rows: int) -> "Noise":
        """Estimate the noise from the spread over the folds, mainly of the better starts."""
        wideness = float(np.clip(np.log10(history.bases.n_bits / n_rows), 0, 1))
        rows = history.rows[history.ranked()]
        rows = rows[np.isfinite(rows["spread"]) & np.isfinite(rows["score"])]
        if not rows.size:
            return cls(0.0, wideness)
        better = rows[: (len(rows) + 1) // 2]
        if n_folds == 1:
            return cls(float(better["score"].std()), wideness)
        variance = np.mean(better["spread"].astype(float) ** 2)
        # Perfect scores have no spread, though they are no more certain.
        variance = variance or np.mean(rows["spread"].astype(float) ** 2) / 4
        return cls(float(np.sqrt(variance / (n_folds - 1))), wideness)

    def breadth(self, weights: Indices) -> Floats:
        """Return the credit for size in a wide table, where a few columns easily fit by luck."""
        return _BREADTH * self.wideness * self.error * np.log1p(weights)

    def ranked_starts(self, history: History, n_starts: int) -> Indices:
        """Return those of the first rows that have a score, the most promising first."""
        ranked = history.ranked()
        ranked = ranked[ranked < n_starts]
        scores, weights = history.rows["score"][ranked], history.rows["weight"][ranked]
        merit = scores + self.breadth(weights) - _PARSIMONY * self.error * np.log1p(weights)
        return ranked[np.argsort(-merit, kind="stable")]

    def penalty(self, start_weight: int) -> float:
        """Return the score to give up for each feature."""
        return _PENALTY * self.error / (start_weight + 3)

    def surcharges(self, start_weight: int, ranks: Indices) -> Floats:
        """Return what each bit must gain besides: the more columns tried, the luckier the best."""
        depth = np.log(np.maximum((ranks + 1) / (start_weight + 1), 1))
        # In a large subset one column moves the score less, by luck or by merit.
        return _SURCHARGE * self.error * depth * min(1, np.sqrt(12 / (start_weight + 1)))

    def doubt(self) -> float:
        """Return the gain over the starts that a search of a wide table makes on noise alone."""
        return _DOUBT * self.wideness * self.error
