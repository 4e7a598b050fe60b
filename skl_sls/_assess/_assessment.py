"""What nested cross-validation found, and its summary."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._public import public
from .._types import Mask

_WIDTH = 88
_NAME_END = 15


@public("skl_sls")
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
        style = _number_style(self.inner_score)
        lines = [
            f"Nested cross-validation of {self.scoring}, {len(folds)} folds (mean +/- deviation)",
            *(
                f"  {label:<31}{row.mean(skipna=False):>11{style}}"
                f" +/- {row.std(skipna=False):{style}}"
                for label, row in scores.items()
            ),
            f"Columns kept: {sizes.mean():.1f} of {self.supports.shape[1]} "
            f"({sizes.min()} to {sizes.max()})",
            f"Stability: {self.stability:.2f} (1 is always the same subset, 0 is random subsets)",
            *self._most_chosen(),
        ]
        return "\n".join(lines)

    def _most_chosen(self) -> list[str]:
        """Return up to two lines of names, none of which is broken."""
        counts = self.supports.sum().sort_values(ascending=False, kind="stable")
        counts = counts[counts > 0]
        lines = ["Times chosen:"]
        for listed, (name, count) in enumerate(counts.items()):
            entry = f" {short_name(name)} ({count}),"
            if len(lines[-1] + entry) <= _WIDTH:
                lines[-1] += entry
            elif len(lines) < 2:
                lines.append(f" {entry}")
            else:
                return [*lines, f"  and {len(counts) - listed} more"]
        return [*lines[:-1], lines[-1].removesuffix(",")]


def stability(chosen: Mask) -> float:
    """Return the index of Nogueira, Sechidis and Brown (JMLR 18, 2018) for one subset a row.

    It is 1 less the features' mean variance over that of random subsets of the same mean size.
    """
    share = chosen.mean()
    if len(chosen) < 2 or share in (0, 1):
        return np.nan
    return float(1 - chosen.var(axis=0, ddof=1).mean() / (share * (1 - share)))


def _number_style(typical: float) -> str:
    """Return one format for all scores, so that their decimal points line up."""
    if 0 < abs(typical) < 0.01 or not abs(typical) < 1e6:
        return ".2e"
    return ".3f" if abs(typical) < 100 else ".1f"


def short_name(name: object) -> str:
    """Return a column's name on one short line. Long names tend to differ at either end."""
    text = " ".join(str(name).split())
    return text if len(text) <= 2 * _NAME_END + 3 else f"{text[:_NAME_END]}...{text[-_NAME_END:]}"
