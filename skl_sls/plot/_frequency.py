"""How often each feature was chosen."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._assess import Assessment, assess
from .._drawing import axes_or_new
from .._text import short_name
from ._checks import check_top


class FrequencyDisplay:
    """The features that the searches of a nested cross-validation chose most often.

    Parameters
    ----------
    assessment : Assessment
        What `skl_sls.assess` returned.

    Attributes
    ----------
    bars_ : matplotlib.container.BarContainer
        The most frequent first.
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls import SLS4CFFSelector
    >>> from skl_sls.plot import FrequencyDisplay
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> selector = SLS4CFFSelector(GaussianNB(), max_features=1, random_state=0)
    >>> display = FrequencyDisplay.from_estimator(selector, X, y)
    >>> display.ax_.get_yticklabels()[0].get_text()
    'flavanoids'
    """

    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment

    @classmethod
    def from_assessment(
        cls, assessment: Assessment, *, ax: Axes | None = None, top: int = 20
    ) -> Self:
        """Plot an assessment; see `plot`."""
        return cls(assessment).plot(ax, top=top)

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
        """Assess a selector and plot the result. ``options`` go to `skl_sls.assess`."""
        check_top(top)
        return cls(assess(selector, X, y, **options)).plot(ax, top=top)

    def plot(self, ax: Axes | None = None, *, top: int = 20) -> Self:
        """Draw the ``top`` most frequent features on ``ax``, or on a new figure."""
        check_top(top)
        assessment = self.assessment
        if not isinstance(assessment, Assessment):
            raise TypeError(f"assessment must come from assess, got {assessment!r:.80}.")
        shares = assessment.frequency.sort_values(ascending=False, kind="stable")
        chosen = shares[shares > 0]
        shown = chosen.iloc[:top]
        places = np.arange(len(shown))
        ax = axes_or_new(ax)
        self.bars_ = ax.barh(places, shown.to_numpy(), height=0.7)
        names = [short_name(name) for name in shown.index]
        ax.set_yticks(places, names, parse_math=False, fontsize="small")
        ax.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6))
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set_xlabel(f"Share of the {len(assessment.folds)} searches that chose it")
        count = f"{len(chosen):,} of {len(shares):,} features ever chosen"
        cut = f", top {top} shown" if len(chosen) > top else ""
        ax.set_title(f"Stability {assessment.stability:.2f}\n{count}{cut}", fontsize="medium")
        self.ax_, self.figure_ = ax, ax.figure
        return self
