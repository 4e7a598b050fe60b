"""The best score so far, against evaluations or time."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._drawing import axes_or_new, log_x, whole_numbers
from .._selector import check_fitted_selector
from .._text import capital
from .._types import Floats
from ..evaluation import metric_name

_LABELS = {"evaluations": "Subsets scored", "time": "Time spent scoring (s)"}
_MAX_POINTS = 2000


class ProgressDisplay:
    """The best score so far, over a sample of the scores.

    Parameters
    ----------
    history : DataFrame
        A selector's ``history_``, or the ``history`` from `skl_sls.search.maximize`.
    metric : str, default="score"
        For the axis.

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D
        The best score so far, with every improvement.
    scatter_ : matplotlib.collections.PathCollection
        The scores of up to 2,000 subsets. Those far under the rest lie below the axes.
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from skl_sls.plot import ProgressDisplay
    >>> from skl_sls.search import maximize
    >>> result = maximize(sum, 20, target_score=20, random_state=0)
    >>> display = ProgressDisplay.from_history(result.history)
    >>> float(display.line_.get_ydata()[-1])
    20.0
    """

    def __init__(self, history: pd.DataFrame, *, metric: str = "score") -> None:
        self.history = history
        self.metric = metric

    @classmethod
    def from_estimator(
        cls,
        selector: Any,
        *,
        ax: Axes | None = None,
        x: str = "evaluations",
        label: str | None = None,
    ) -> Self:
        """Plot the search of a fitted selector; see `plot`."""
        check_fitted_selector(selector)
        metric = metric_name(selector.estimator, selector.scoring)
        return cls(selector.history_, metric=metric).plot(ax, x=x, label=label)

    @classmethod
    def from_history(
        cls,
        history: pd.DataFrame,
        *,
        ax: Axes | None = None,
        x: str = "evaluations",
        label: str | None = None,
    ) -> Self:
        """Plot a history; see `plot`."""
        return cls(history).plot(ax, x=x, label=label)

    def plot(
        self, ax: Axes | None = None, *, x: str = "evaluations", label: str | None = None
    ) -> Self:
        """Draw on ``ax``, or on a new figure.

        ``x`` is ``"evaluations"``, or ``"time"`` for the running sum of ``seconds``, which counts
        parallel fits one after another. ``label`` names this search among several on one ``ax``.
        """
        if x not in tuple(_LABELS):
            raise ValueError(f"x must be 'evaluations' or 'time', got {x!r}.")
        history = self.history
        if not (isinstance(history, pd.DataFrame) and {"score", "seconds"} <= set(history)):
            raise TypeError(f"history must be a search's history, got {history!r:.80}.")
        scores = history["score"].to_numpy()
        scored = np.flatnonzero(np.isfinite(scores))
        if not scored.size:
            raise ValueError("history holds no finite score to draw.")
        spent = np.nancumsum(history["seconds"]) if x == "time" else np.arange(1, len(scores) + 1)
        is_log = len(scores) > 1000 and spent[-1] > 100 * spent[scored[0]] > 0
        best = np.maximum.accumulate(scores[scored])
        rises = np.flatnonzero(np.append(True, best[1:] > best[:-1]))
        spacing = np.geomspace if is_log else np.linspace
        dots = scored[np.unique(spacing(1, scored.size, _MAX_POINTS).round().astype(int)) - 1]

        ax = axes_or_new(ax)
        corners = np.append(spent[scored[rises]], spent[-1]), np.append(best[rises], best[-1])
        earlier = ax.dataLim.frozen()
        (self.line_,) = ax.step(*corners, where="post", lw=1.8, zorder=3, label=label)
        low = _floor(scores[scored])
        color = self.line_.get_color()
        self.scatter_ = ax.scatter(spent[dots], scores[dots], s=7, color=color, alpha=0.3, lw=0)
        ax.dataLim.intervaly = min(low, earlier.y0), max(best[-1], earlier.y1)
        if is_log:
            log_x(ax)
        elif x == "evaluations" and ax.get_xscale() == "linear":
            whole_numbers(ax.xaxis)
        ax.autoscale_view()
        ax.set_xlabel(_LABELS[x])
        ax.set_ylabel(f"{capital(self.metric)},\nand the best so far", parse_math=False)
        if label is not None:
            for text in ax.legend(loc="lower right", fontsize="small").get_texts():
                text.set_parse_math(False)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _floor(scores: Floats) -> float:
    """Return the lowest score to show, so that a poor start or bad subsets flatten nothing."""
    middle, best = np.median(scores), scores.max()
    near = scores[scores >= middle - 2 * (best - middle)] if best > middle else scores
    return float(near.min())
