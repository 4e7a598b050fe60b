"""What nested cross-validation found, and its summary."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._public import public
from .._selector import NotAvailable
from .._text import number_style, short_name
from .._types import Mask
from ._intervals import Interval

_WIDTH = 88


@public("skl_sls")
@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """The result of `skl_sls.assess`. It prints as a summary.

    Attributes
    ----------
    score, all_features_score, gain : float
        The mean score on unseen rows with selection; with all columns but ``exclude``; and the
        first less the second.
    score_interval, gain_interval : tuple of float
        95% intervals for what selecting and fitting on these rows gives on new ones.
    inner_score : float
        The mean ``best_score_`` of the searches, which is optimistic.
    scores : DataFrame
        A row for each metric, and for ``train_score`` if the selector asks for it: the mean with
        the ``selected`` columns, with ``all_features``, and the ``gain``.
    folds : DataFrame
        The three scores by fold, with ``n_features`` (in columns), ``n_evals`` and ``seconds``.
        A further metric adds the columns ``<name>`` and ``all_features_<name>``.
    predictions : DataFrame
        The out-of-fold predictions, indexed by the row's position in ``X``: ``fold``,
        ``prediction``, and ``proba_<class>`` or else ``decision`` where the model has them. A row
        appears once for each fold that tests it. Several outputs are numbered from 0.
    supports : DataFrame
        Each fold's subset, as booleans.
    frequency : Series
        By column, the share of the searches that chose it.
    stability : float
        The index of Nogueira, Sechidis and Brown (2018) over the columns and groups that the
        search is free to choose: 1 for equal subsets and about 0 for random ones. It is NaN
        for one fold, or if every search chose all or none of them.
    scoring : str
        The name of the first metric.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls import SLS4CFFSelector, assess
    >>> X, y = load_wine(return_X_y=True)
    >>> result = assess(SLS4CFFSelector(GaussianNB(), max_features=1, random_state=0), X, y)
    >>> result.gain_interval[1] < 0  # One column is clearly too few.
    True
    >>> result.predictions.columns.tolist()
    ['fold', 'prediction', 'proba_0', 'proba_1', 'proba_2']
    """

    folds: pd.DataFrame
    supports: pd.DataFrame
    stability: float
    scoring: str
    # Pickles hold these names. Those of version 0.1 lack them, and so get the defaults.
    _predictions: pd.DataFrame | None = None
    _score_interval: Interval | None = None
    _gain_interval: Interval | None = None
    _further_names: tuple[str, ...] = ()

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
    def gain(self) -> float:
        """What selecting adds to the score with all features."""
        return self.score - self.all_features_score

    @property
    def scores(self) -> pd.DataFrame:
        """The mean of each metric, with and without selection."""
        columns = ("score", *self._further_names)
        means = [(self._mean(name), self._mean(f"all_features_{name}")) for name in columns]
        index = pd.Index([self.scoring, *self._further_names], name="metric")
        table = pd.DataFrame(means, index, ["selected", "all_features"])
        return table.assign(gain=table["selected"] - table["all_features"])

    @property
    def score_interval(self) -> Interval:
        """A 95% interval for `score`."""
        return self._stored("score_interval")

    @property
    def gain_interval(self) -> Interval:
        """A 95% interval for `gain`."""
        return self._stored("gain_interval")

    @property
    def predictions(self) -> pd.DataFrame:
        """The out-of-fold predictions."""
        return self._stored("predictions")

    @property
    def frequency(self) -> pd.Series:
        """By column, the share of the searches that chose it."""
        return pd.Series(self.supports.to_numpy().mean(axis=0), self.supports.columns, name="share")

    def _stored(self, name: str) -> Any:
        if (value := getattr(self, f"_{name}")) is None:
            raise NotAvailable(
                f"{name} needs an assessment made by skl_sls 0.2 or later, and an earlier release "
                "stored this one. Run assess again."
            )
        return value

    def _mean(self, name: str) -> float:
        # Skipping a fold that failed would make the mean optimistic.
        return float(self.folds[name].mean(skipna=False))

    def __repr__(self) -> str:
        folds, sizes = self.folds, self.folds["n_features"]
        scores = {
            "Selected features, unseen rows": (self.score, self._score_interval),
            "All features, unseen rows": (self.all_features_score, None),
            "Gain from selecting": (self.gain, self._gain_interval),
            "Inner score (optimistic)": (self.inner_score, None),
        }
        style = number_style(self.inner_score)
        lines = [
            f"Nested cross-validation of {self.scoring}, {len(folds)} folds",
            *(
                f"  {label:<31}{score:>11{style}}"
                + (f"  (95%: {ends[0]:{style}} to {ends[1]:{style}})" if ends else "")
                for label, (score, ends) in scores.items()
            ),
            *self._further_lines(),
            f"Columns kept: {sizes.mean():.1f} of {self.supports.shape[1]} "
            f"({sizes.min()} to {sizes.max()})",
            f"Stability: {self.stability:.2f} (1 is always the same subset, 0 is random subsets)",
            *self._most_chosen(),
        ]
        return "\n".join(lines)

    def _further_lines(self) -> list[str]:
        if not self._further_names:
            return []
        lines = [f"{'Other scores':<33}{'Selected':>11}{'All':>11}{'Gain':>11}"]
        for name, *scores in self.scores[1:].itertuples():
            figures = "".join(f"{score:>11{number_style(scores[1])}}" for score in scores)
            lines.append(f"  {name:<31}{figures}")
        return lines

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
