"""What is lost without each selected feature, and gained with others."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._drawing import axes_or_new
from .._explain import CLEAR, Explanation, against, explain
from .._text import short_name
from ._checks import check_top

_TITLES = {
    "seen": "On the search's own rows (optimistic)",
    "unseen": "On rows that the search never saw",
    "mixed": "Partly on the search's own rows (optimistic)",
    "unknown": "On rows that the search may have seen",
}


class EvidenceDisplay:
    """The selected features' losses, what a substitute leaves of them, and the best additions.

    Parameters
    ----------
    explanation : Explanation
        What `skl_sls.explain` returned.

    Attributes
    ----------
    bars_ : matplotlib.container.BarContainer
        The losses, largest first, with two standard errors either way.
    gain_bars_ : matplotlib.container.BarContainer or None
        The gains of the best additions, which take up to a quarter of ``top``.
    swaps_ : matplotlib.lines.Line2D
        The losses with the substitutes, which are named on the right.
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from skl_sls import SLS4CFFSelector
    >>> from skl_sls.plot import EvidenceDisplay
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> selector = SLS4CFFSelector(LinearRegression(), max_features=2, random_state=0).fit(X, y)
    >>> EvidenceDisplay.from_estimator(selector, X, y).ax_.get_yticklabels()[0].get_text()
    'bmi'
    """

    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation

    @classmethod
    def from_explanation(
        cls, explanation: Explanation, *, ax: Axes | None = None, top: int = 20
    ) -> Self:
        """Plot an explanation; see `plot`."""
        return cls(explanation).plot(ax, top=top)

    @classmethod
    def from_estimator(
        cls,
        selector: Any,
        X: Any,
        y: Any = None,
        *,
        ax: Axes | None = None,
        top: int = 20,
        **options: Any,
    ) -> Self:
        """Explain a fitted selector and plot the result. ``options`` go to `skl_sls.explain`."""
        check_top(top)
        return cls(explain(selector, X, y, **options)).plot(ax, top=top)

    def plot(self, ax: Axes | None = None, *, top: int = 20) -> Self:
        """Draw at most ``top`` features on ``ax``, or on a new figure."""
        check_top(top)
        explanation = self.explanation
        if not isinstance(explanation, Explanation):
            raise TypeError(f"explanation must come from explain, got {explanation!r:.80}.")
        table = explanation.table
        selected = table[table["selected"]].sort_values("loss", ascending=False, kind="stable")
        added = table[table["gain"] > 0].nlargest(top // 4, "gain")
        shown = selected.head(top - len(added))
        ax, places = axes_or_new(ax), np.arange(len(shown) + len(added))

        def bars(rows: pd.DataFrame, at: Any, column: str, **style: Any) -> Any:
            whiskers: Any = {"xerr": CLEAR * rows["error"].fillna(0), "error_kw": {"lw": 1}}
            return ax.barh(at, rows[column].fillna(0), height=0.7, **whiskers, **style)

        own, rest = np.split(places, [len(shown)])
        self.bars_ = bars(shown, own, "loss", color="#6aa6d6", label="Lost without it")
        self.gain_bars_ = None
        if len(added):
            self.gain_bars_ = bars(added, rest, "gain", color="0.75", label="Gained by adding it")
        label = "Lost with the substitute" if shown["swap_loss"].notna().any() else None
        (self.swaps_,) = ax.plot(
            shown["swap_loss"], own, "D", ms=4, color="C1", label=label, zorder=3
        )
        ax.axvline(0, color="0.3", lw=0.8)
        text: Any = {"parse_math": False, "fontsize": "small"}
        labels = [*map(short_name, shown.index), *_labels(added, added.index)]
        ax.set_yticks(places, labels, **text)
        named = shown["substitute"].notna().to_numpy()
        right = ax.secondary_yaxis("right")
        right.set_yticks(own[named], _labels(shown[named], shown["substitute"][named]), **text)
        right.tick_params(length=0, labelcolor="#a84f00")
        ax.set_ylim(len(places) - 0.4, -0.6)
        ax.locator_params(axis="x", nbins=4)
        ax.set_xlabel(f"Change in {explanation.metric}\n± 2 standard errors", parse_math=False)
        cut = f"\nTop {len(shown)} of {len(selected):,} selected" * (len(shown) < len(selected))
        ax.set_title(_TITLES[explanation.rows] + cut, fontsize="medium")
        ax.legend(fontsize="small", loc="lower right")
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _labels(rows: pd.DataFrame, names: Any) -> list[str]:
    """Return the names that the rows would bring in, each with the rules that this would break."""
    notes = rows["breaks"].map(against) if "breaks" in rows else [""] * len(rows)
    return [
        f"{short_name(name)}\n({note})" if note else short_name(name)
        for name, note in zip(names, notes, strict=True)
    ]
