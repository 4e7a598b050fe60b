"""The best score within each price."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._drawing import axes_or_new, draw_price_front
from .._explain import price_steps
from .._selector import check_fitted_selector
from ..evaluation import metric_name


class PriceFrontDisplay:
    """The best score within each price, and the features that each step adds.

    Of more than ten steps, those that gain most are named, each against the named one before it.

    Parameters
    ----------
    front : DataFrame
        A selector's ``price_front_``.
    selected : (float, float), optional
        The price and the score of the subset to mark.
    all_features_score : float, optional
        Where to draw a level line.
    metric : str, default="score"
        For the axis.

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D
        The steps.
    steps_ : list of str
        What the numbered steps add and drop.
    baseline_, marker_ : matplotlib.lines.Line2D or None
        All features, and the selected subset.
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls import SLS4CFFSelector
    >>> from skl_sls.plot import PriceFrontDisplay
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> prices = {"alcohol": 1, "flavanoids": 5}
    >>> selector = SLS4CFFSelector(GaussianNB(), feature_prices=prices, size_penalty=0)
    >>> PriceFrontDisplay.from_estimator(selector.fit(X[list(prices)], y)).steps_
    ['+ alcohol', '+ flavanoids, drops alcohol', '+ alcohol']
    """

    def __init__(
        self,
        front: pd.DataFrame,
        selected: tuple[float, float] | None = None,
        *,
        all_features_score: float = np.nan,
        metric: str = "score",
    ) -> None:
        self.front = front
        self.selected = selected
        self.all_features_score = all_features_score
        self.metric = metric

    @classmethod
    def from_estimator(cls, selector: Any, *, ax: Axes | None = None) -> Self:
        """Plot the price front of a selector that was fitted with ``feature_prices``."""
        check_fitted_selector(selector)
        metric = metric_name(selector.estimator, selector.scoring)
        return cls(**price_steps(selector), metric=metric).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        if self.front.empty:
            raise ValueError("front holds no subset to draw.")
        ax = axes_or_new(ax)
        vars(self).update(
            draw_price_front(ax, self.front, self.selected, self.all_features_score, self.metric)
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self
