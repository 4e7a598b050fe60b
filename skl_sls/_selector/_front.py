"""The best subset of each size, and the rules that choose among them."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .._checks import is_word
from .._data import FeatureMap
from .._types import Indices
from ..search import History


class Front:
    """The rows of a history with the top score of their size, smallest first.

    ``chosen`` is the row that the search returned. It wins a tie, and otherwise the earliest does.
    """

    def __init__(self, history: History, units: FeatureMap, chosen: int) -> None:
        self._history, self._units, self._chosen = history, units, chosen
        self.rows = _best_rows(history, chosen)
        records = history.rows[self.rows]
        self.sizes = records["weight"].astype(np.int64) + units.n_fixed
        self.scores, self.spreads = records["score"], records["spread"].astype(float)

    def size_of(self, row: int) -> int:
        """Return the number of features in any row of the history."""
        return int(self._history.rows["weight"][row]) + self._units.n_fixed

    def figures(self) -> pd.DataFrame:
        """Return the sizes, scores and spreads, by row."""
        columns = {"n_features": self.sizes, "score": self.scores, "spread": self.spreads}
        return pd.DataFrame(columns, pd.Index(self.rows, name="row"))

    def to_frame(self, names: Any) -> pd.DataFrame:
        """Return the front as users see it; ``names`` is an array with one for each column."""
        masks = (self._units.columns(self._history.subset(row)) for row in self.rows)
        features = pd.Series([tuple(names[mask].tolist()) for mask in masks], self.rows)
        return self.figures().assign(features=features)

    def choose(self, rule: Any, n_folds: int) -> int:
        """Return the row that a size, or the name of a rule, stands for."""
        top = self.scores.argmax()
        if is_word(rule, "fit"):
            return self._chosen
        if is_word(rule, "best"):
            return int(self.rows[top])
        if is_word(rule, "one_se"):
            if n_folds < 2:
                raise ValueError("'one_se' needs a standard error, but cv gave only one fold.")
            # The spread divides by the number of folds, and a sample variance by one less.
            error = np.nan_to_num(self.spreads[top]) / np.sqrt(n_folds - 1)
            return int(self.rows[np.argmax(self.scores >= self.scores[top] - error)])
        if isinstance(rule, bool) or not isinstance(rule, Integral):
            raise ValueError(
                f"n_features must be an integer, 'one_se', 'best' or 'fit', got {rule!r}."
            )
        place = int(self.sizes.searchsorted(int(rule)))
        if self.sizes[place : place + 1].tolist() != [rule]:
            nearest = " and ".join(map(str, self.sizes[max(place - 1, 0) : place + 1]))
            raise ValueError(
                f"The search scored no subset with n_features={rule}. Nearest in front_: {nearest}."
            )
        return int(self.rows[place])


def _best_rows(history: History, chosen: int) -> Indices:
    # No sort of all rows, as there may be millions. A row without a score has NaN there.
    weights, scores = (np.ascontiguousarray(history.rows[name]) for name in ("weight", "score"))
    tops = np.full(weights.max() + 1, -np.inf)
    np.fmax.at(tops, weights, scores)
    rows = np.flatnonzero(scores == tops[weights])
    if chosen in rows:
        rows = np.append(chosen, rows)
    return rows[np.unique(weights[rows], return_index=True)[1]]
