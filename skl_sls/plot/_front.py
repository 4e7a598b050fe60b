"""The score against the subset's size."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._drawing import axes_or_new, draw_size_curve
from .._explain import size_curve
from .._selector import check_fitted_selector
from ..evaluation import TRAIN_SCORE, first_name, metric_name


class FrontDisplay:
    """The score at each size that was scored, beside that of all features.

    Parameters
    ----------
    front : DataFrame
        With the columns ``n_features``, ``score`` and ``spread`` of a selector's ``front_``.
    selected : (int, float), optional
        The size and the score of the subset to mark.
    curve : DataFrame, optional
        A selector's ``curve_``. Its ``train_score`` is drawn too, if it has one.
    all_features_score : float, optional
        Where to draw a level line.
    metric : str, default="score"
        For the axis.

    Attributes
    ----------
    curve_ : matplotlib.container.ErrorbarContainer or None
        The scores on unseen rows, and their standard errors.
    train_ : matplotlib.lines.Line2D or None
        The scores on the training rows.
    line_ : matplotlib.lines.Line2D or None
        The front's scores, as dots.
    band_ : matplotlib.collections.LineCollection or None
        Their standard deviation over the folds. It is hidden if there is a curve.
    baseline_, marker_ : matplotlib.lines.Line2D or None
        All features, and the selected subset: at ``unseen_score_`` if there is a curve.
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
    >>> FrontDisplay.from_estimator(selector).ax_.get_ylabel()
    'Accuracy'
    """

    def __init__(
        self,
        front: pd.DataFrame,
        selected: tuple[int, float] | None = None,
        *,
        curve: pd.DataFrame | None = None,
        all_features_score: float = np.nan,
        metric: str = "score",
    ) -> None:
        self.front = front
        self.selected = selected
        self.curve = curve
        self.all_features_score = all_features_score
        self.metric = metric

    @classmethod
    def from_estimator(
        cls, selector: Any, *, metric: str | None = None, ax: Axes | None = None
    ) -> Self:
        """Plot the curve and the front of a fitted selector, with its training score if it has one.

        Parameters
        ----------
        selector : SLS4CFFSelector
            Fitted.
        metric : str, optional
            A name in the selector's ``scoring``, or ``"train_score"``. By default the first
            metric, which is the only one that has a front and standard errors.
        ax : matplotlib.axes.Axes, optional
            Where to draw.
        """
        check_fitted_selector(selector)
        shown, name = size_curve(selector), metric_name(selector.estimator, selector.scoring)
        further = selector._findings.further_names.tolist() if selector._findings else []
        if metric not in further:
            names = [first_name(selector.scoring) or "score", *further]
            if metric not in (None, "score", names[0]):
                raise ValueError(
                    f"metric must be one of {names}, got {metric!r}. The selector has those that "
                    "scoring and return_train_score asked for when it was fitted."
                )
            return cls(**shown, metric=name).plot(ax)
        if (curve := shown["curve"]) is None:
            raise ValueError(f"metric={metric!r} needs curve_, which is empty for this fit.")
        size, scores = shown["selected"][0], curve.set_index("n_features")[metric]
        own = np.nan if np.isnan(selector.unseen_score_) else scores.get(size, np.nan)
        curve = curve[["n_features"]].assign(score=curve[metric], error=np.nan)
        if metric == TRAIN_SCORE:
            curve = curve.assign(score=np.nan, train_score=curve["score"])
        return cls(
            shown["front"][:0],
            (size, own),
            curve=curve,
            all_features_score=selector._findings.all_features_further[further.index(metric)],
            metric=name if metric == TRAIN_SCORE else metric_name(None, metric),
        ).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        curve = None if self.curve is None or self.curve.empty else self.curve
        if curve is None and not np.isfinite(self.front["score"]).any():
            raise ValueError("front holds no finite score to draw, and there is no curve.")
        ax = axes_or_new(ax)
        vars(self).update(
            draw_size_curve(
                ax, self.front, self.selected, curve, self.all_features_score, self.metric
            )
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self
