"""What `explain` found, and its summary."""

from dataclasses import dataclass
from html import escape
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from .._public import public
from .._text import number_style, short_name
from ._report import report, rows_note
from ._wording import against, rules_note

_MAX_LINES = 20


@public("skl_sls")
@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The result of `skl_sls.explain`. It prints as a summary, and a notebook shows its report.

    Attributes
    ----------
    table : DataFrame
        A row for each column or group, by name, in the order of ``X``. A figure is NaN where it
        does not apply or was not tried.

        ``selected``
            Whether it is in the subset.
        ``loss``, ``gain``, ``error``
            The score that is lost without a selected feature, or gained with another one, and the
            paired standard error of that, which allows for chance in training too. An only feature
            is compared with a constant prediction.
        ``share``
            The share of the search's folds that had it in their own subset of this size.
        ``substitute``, ``swap_loss``
            The related feature that best stands in for it, or None, and the score that is lost
            by exchanging the two. For a feature that was left out, it is the selected one that
            covers it. If both are selected, ``swap_loss`` equals ``loss``.
        ``breaks``
            Only with ``constraints``: a tuple of the numbers of rules that the row's change would
            break. The change is to add a feature that was left out, and to exchange a selected one
            for its substitute, or else to drop it. It is empty if all rules would hold, and None
            if not all were tested. A substitute breaks a rule only if every candidate does, or if
            the rule is on signs.
    score, error : float
        The subset's cross-validated score on the given rows, and its standard error.
    metric : str
        The score's name.
    rows : {"seen", "unseen", "mixed", "unknown"}
        Whether the search saw the rows that were tested. It is unknown for a few rows beside very
        many, for rows that mostly repeat each other, and for a selector that version 0.1 stored.
    share_seen : float
        About what share of them it saw, or NaN.
    rules : DataFrame or None
        A row for each of the selector's ``constraints``, numbered from 1: the ``rule`` as code, its
        ``description``, whether it ``holds`` on the given rows (NA if the test failed), and the
        ``finding`` in words.
    correlations : DataFrame or None
        By selected numeric column, its strongest ``correlation`` with another, and that
        ``partner``. It is Pearson's, unless a ``MaxCorrelation`` has another method. A linear model
        or a ``MaxVIF`` adds ``vif``. None for fewer than 2 such columns, or more than 500.
    coefficients : DataFrame or None
        For a linear model, fitted to all the given rows: a row for each input that it gets from its
        Pipeline, and last ``"(intercept)"``. It has the input's ``column``, if that is known, and
        the ``coefficient``; with several classes or targets, ``"coefficient <label>"`` for each.
    fold_scores : DataFrame or None
        By fold of the given rows, the score of the ``selected`` columns and of ``all_features``.
        None if the folds are too small to have scores of their own.
    metrics : DataFrame or None
        The means of those two for each metric. The first row, ``"score"``, is the one that decides.
        An explanation that version 0.2 stored has None for these five tables.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from skl_sls import SLS4CFFSelector, explain
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> X["bmi in other units"] = 10 * X["bmi"]
    >>> selector = SLS4CFFSelector(LinearRegression(), include=["bmi"], max_features=2)
    >>> explanation = explain(selector.fit(X[:250], y[:250]), X[250:], y[250:])
    >>> explanation.rows, explanation.table.loc["bmi", "substitute"]
    ('unseen', 'bmi in other units')
    """

    table: pd.DataFrame
    score: float
    error: float
    metric: str
    share_seen: float
    _overview: dict[str, Any]
    # The defaults also serve the pickles of version 0.2, which lack these fields.
    rules: pd.DataFrame | None = None
    correlations: pd.DataFrame | None = None
    coefficients: pd.DataFrame | None = None
    fold_scores: pd.DataFrame | None = None
    metrics: pd.DataFrame | None = None

    @property
    def rows(self) -> str:
        """Whether the search saw the rows that were tested."""
        if np.isnan(self.share_seen):
            return "unknown"
        return {0.0: "unseen", 1.0: "seen"}.get(self.share_seen, "mixed")

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Make one page for a reader who does not code. Needs the ``plot`` extra.

        It has no script, loads nothing, and holds no rows of data.

        Parameters
        ----------
        path : str or path, optional
            Where to write the page.

        Returns
        -------
        str
            The page.

        Examples
        --------
        >>> from sklearn.datasets import load_wine
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from skl_sls import SLS4CFFSelector, explain
        >>> X, y = load_wine(return_X_y=True, as_frame=True)
        >>> selector = SLS4CFFSelector(GaussianNB(), max_features=3, random_state=0).fit(X, y)
        >>> "flavanoids" in explain(selector, X, y).to_html()
        True
        """
        return report(self, path)

    def _repr_html_(self) -> str | None:
        try:
            page = self.to_html()
        except ImportError:
            return None  # The notebook shows the text.
        # In a frame, the page's styles and the notebook's leave each other alone.
        style = "width: 100%; height: 46rem; border: 0; resize: vertical"
        return f'<iframe title="Report" sandbox style="{style}" srcdoc="{escape(page)}"></iframe>'

    def __repr__(self) -> str:
        selected = self.table[self.table["selected"]].sort_values("loss", ascending=False)
        shown = selected.head(_MAX_LINES).drop(columns=["selected", "gain"]).rename(short_name)
        shown["substitute"] = [short_name(name or "") for name in shown["substitute"]]
        if "breaks" in shown:
            notes = shown.pop("breaks").map(against)
            if (notes := notes.where(shown["substitute"] != "", "")).any():
                shown["swap"] = notes
        style = number_style(selected["loss"].abs().max())
        text = shown.rename_axis(None).to_string(
            float_format=lambda value: format(value, style),
            formatters={"share": "{:.0%}".format},
            na_rep="",
        )
        lines = [
            f"{len(selected):,} of {len(self.table):,} features, with {self.metric} "
            f"{self.score:{number_style(self.score)}} on these rows",
            *(line.rstrip() for line in text.splitlines()),
            *([f"and {len(selected) - len(shown):,} more"] if len(selected) > len(shown) else []),
            rows_note(self),
            *([] if self.rules is None else [rules_note(self.rules)]),
        ]
        return "\n".join(lines)
