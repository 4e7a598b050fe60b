"""The history's best subsets: for each size, and for each price."""

from typing import Any

import numpy as np
import pandas as pd

from .._checks import is_word
from .._data import FeatureMap
from .._types import Floats, Indices, Mask
from ..search import History, Prices


class Front:
    """The rows of a history with the top score of their size, smallest first.

    ``chosen`` is the row that the search returned. It wins a tie, and otherwise the earliest does.
    """

    def __init__(self, history: History, features: FeatureMap, chosen: int) -> None:
        self.rows = _best_rows(history, chosen)
        records = history.rows[self.rows]
        self.sizes = records["weight"].astype(np.int64) + features.n_fixed
        self.scores, self.spreads = records["score"], records["spread"].astype(float)

    def figures(self) -> pd.DataFrame:
        """Return the sizes, scores and spreads, by row."""
        columns = {"n_features": self.sizes, "score": self.scores, "spread": self.spreads}
        return pd.DataFrame(columns, pd.Index(self.rows, name="row"))

    def choose(self, rule: Any, n_folds: int) -> int:
        """Return the row that the name of a rule stands for."""
        top = self.scores.argmax()
        if is_word(rule, "best"):
            return int(self.rows[top])
        if is_word(rule, "one_se"):
            if n_folds < 2:
                raise ValueError(
                    "'one_se' needs a standard error, but cv or max_time left only one fold."
                )
            # The spread divides by the number of folds, and a sample variance by one less.
            error = np.nan_to_num(self.spreads[top]) / np.sqrt(n_folds - 1)
            return int(self.rows[np.argmax(self.scores >= self.scores[top] - error)])
        raise ValueError(f"n_features must be an integer, 'one_se', 'best' or 'fit', got {rule!r}.")

    def row_of_size(self, size: int) -> int:
        """Return the row for a number of features, or -1."""
        return int(np.append(self.rows[self.sizes == size], -1)[0])


def price_front(history: History, prices: Prices) -> tuple[Indices, Floats]:
    """Return, by rising price, the rows that beat all cheaper ones, and their prices."""
    rows, amounts = history.rows, np.empty(len(history))
    bases, starts = np.unique(rows["base"], return_index=True)
    for position, part in zip(bases, np.split(np.arange(len(rows)), starts[1:]), strict=False):
        base = history.bases[position]
        amounts[part] = prices.of(base) + prices.changes(base)[rows["flip"][part]]
    # Sums in another order must not make one price two.
    amounts = pd.Series(amounts).map("{:.12g}".format).to_numpy(dtype=float)
    ranked = history.ranked()
    ranked = ranked[amounts[ranked].argsort(kind="stable")]
    scores = rows["score"][ranked]
    kept = ranked[scores > np.maximum.accumulate(np.append(-np.inf, scores))[:-1]]
    return kept, np.array([prices.of(history.subset(row)) for row in kept])


def find_row(history: History, bits: Mask) -> int:
    """Return the row that has a score for a subset, or -1."""
    rows = history.rows
    alike = np.flatnonzero((rows["weight"] == bits.sum()) & (rows["failure"] == 0)).tolist()
    return next((row for row in alike if np.array_equal(history.subset(row), bits)), -1)


def _best_rows(history: History, chosen: int) -> Indices:
    # No sort of all rows, as there may be millions. A row without a score has NaN there.
    sizes, scores = (np.ascontiguousarray(history.rows[name]) for name in ("weight", "score"))
    tops = np.full(sizes.max(initial=0) + 1, -np.inf)
    np.fmax.at(tops, sizes, scores)
    rows = np.flatnonzero(scores == tops[sizes])
    if chosen in rows:
        rows = np.append(chosen, rows)
    return rows[np.unique(sizes[rows], return_index=True)[1]]
