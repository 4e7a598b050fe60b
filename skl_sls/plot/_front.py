"""The best score of each subset size."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._drawing import axes_or_new, log_x, whole_numbers
from ._checks import check_fitted_selector

_MAX_MARKERS = 100


class FrontDisplay:
    """The best score found at each size, its spread over the folds, and the selected subset.

    Parameters
    ----------
    front : DataFrame
        With the columns ``n_features``, ``score`` and ``spread`` of a selector's ``front_``.
    selected : (int, float), optional
        The size and the score of the subset to mark.

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D
        The scores.
    band_ : matplotlib.collections.PolyCollection
        One standard deviation over the folds either way.
    marker_ : matplotlib.lines.Line2D or None
        The selected subset.
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls import SLS4CFFSelector
    >>> from skl_sls.plot import FrontDisplay
    >>> X, y = load_wine(return_X_y=True)
    >>> selector = SLS4CFFSelector(GaussianNB(), max_features=2, random_state=0).fit(X, y)
    >>> FrontDisplay.from_estimator(selector).line_.get_xdata().tolist()
    [1, 2]
    """

    def __init__(self, front: pd.DataFrame, selected: tuple[int, float] | None = None) -> None:
        self.front = front
        self.selected = selected

    @classmethod
    def from_estimator(cls, selector: Any, *, ax: Axes | None = None) -> Self:
        """Plot the front of a fitted selector."""
        check_fitted_selector(selector)
        front = selector._front()
        selected = (
            int(selector._features.bits(selector.support_).sum()) + selector._features.n_fixed,
            selector.best_score_,
        )
        return cls(front.figures(), selected).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        front = self.front[np.isfinite(self.front["score"])]
        if front.empty:
            raise ValueError("front holds no finite score to draw.")
        sizes, scores, spreads = (front[k].to_numpy() for k in ("n_features", "score", "spread"))
        ax = axes_or_new(ax)
        # The search may skip sizes, and a dot shows where it did not.
        dot = 4 if len(sizes) <= _MAX_MARKERS else 1.5
        (self.line_,) = ax.plot(sizes, scores, "o-", ms=dot, lw=1.2, label="Best of its size")
        self.band_ = ax.fill_between(
            sizes,
            scores - spreads,
            scores + spreads,
            color=self.line_.get_color(),
            alpha=0.18,
            lw=0,
            label="Standard deviation over folds",
        )
        self.marker_ = None
        if self.selected is not None:
            label = f"Selected: {self.selected[0]:,}, scoring {self.selected[1]:.4g}"
            (self.marker_,) = ax.plot(*self.selected, "*", ms=14, color="C3", label=label)
        if sizes.max() > 50 * sizes.min():
            log_x(ax)
        elif ax.get_xscale() == "linear":
            whole_numbers(ax.xaxis)
        ax.set(xlabel="Features in the subset", ylabel="Cross-validated score")
        ax.legend(fontsize="small")
        self.ax_, self.figure_ = ax, ax.figure
        return self
