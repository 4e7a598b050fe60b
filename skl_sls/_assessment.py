"""What nested cross-validation found, and its summary."""

from dataclasses import dataclass
from textwrap import fill

import numpy as np
import pandas as pd

from .search._objective import Mask

_MAX_LISTED = 10
_MAX_NAME = 40


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """The result of `skl_sls.assess`, which describes the attributes."""

    folds: pd.DataFrame
    supports: pd.DataFrame
    stability: float
    scoring: str

    @property
    def score(self) -> float:
        """The mean score on rows that the search never saw."""
        return self._mean("score")

    @property
    def inner_score(self) -> float:
        """The mean of the searches' own ``best_score_``."""
        return self._mean("inner_score")

    @property
    def all_features_score(self) -> float:
        """The mean score without selection, on the same rows as `score`."""
        return self._mean("all_features_score")

    @property
    def frequency(self) -> pd.Series:
        """By column, the share of the searches that chose it."""
        return pd.Series(self.supports.to_numpy().mean(axis=0), self.supports.columns, name="share")

    def _mean(self, name: str) -> float:
        # Skipping a fold that failed would flatter the rest.
        return float(self.folds[name].mean(skipna=False))

    def __repr__(self) -> str:
        folds, sizes = self.folds, self.folds["n_features"]
        scores = {
            "Selected features, unseen rows": folds["score"],
            "All features, unseen rows": folds["all_features_score"],
            "Gain from selecting": folds["score"] - folds["all_features_score"],
            "Inner score, which flatters": folds["inner_score"],
        }
        counts = self.supports.sum().sort_values(ascending=False, kind="stable")
        counts = counts[counts > 0]
        listed = [f"{_short(name)} ({count})" for name, count in counts.iloc[:_MAX_LISTED].items()]
        if len(counts) > _MAX_LISTED:
            listed.append(f"and {len(counts) - _MAX_LISTED} more")
        lines = [
            f"Nested cross-validation of {self.scoring}, {len(folds)} folds (mean +/- deviation)",
            *(
                f"  {label:<32}{row.mean(skipna=False):>#10.4g} +/- {row.std(skipna=False):#.2g}"
                for label, row in scores.items()
            ),
            f"Columns kept: {sizes.mean():.1f} of {self.supports.shape[1]} "
            f"({sizes.min()} to {sizes.max()})",
            f"Stability: {self.stability:.2f} (1 is always the same subset, 0 is random subsets)",
            fill(f"Times chosen: {', '.join(listed)}", 88, subsequent_indent="  "),
        ]
        return "\n".join(lines)


def stability(chosen: Mask) -> float:
    """Return the index of Nogueira, Sechidis and Brown (JMLR 18, 2018) for one subset a row.

    It is 1 less the features' mean variance over that of random subsets of the same mean size.
    """
    share = chosen.mean()
    if len(chosen) < 2 or share in (0, 1):
        return np.nan
    return float(1 - chosen.var(axis=0, ddof=1).mean() / (share * (1 - share)))


def _short(name: object) -> str:
    text = str(name)
    return text if len(text) <= _MAX_NAME else f"{text[: _MAX_NAME - 3]}..."
