"""Time against subset size, with the fitted cost models."""

from typing import Any, Self

from matplotlib.axes import Axes

from .._drawing import axes_or_new, draw_cost_fit
from ..cost import CostProfile, profile_cost


class CostFitDisplay:
    """A cost profile's timings with its fitted models, or their residuals.

    Parameters
    ----------
    profile : CostProfile
        What `skl_sls.cost.profile_cost` returned.

    Attributes
    ----------
    scatter_ : matplotlib.collections.PathCollection
        The timings or the residuals.
    lines_ : list of matplotlib.lines.Line2D
        The line, the line through the origin and any better model; for residuals, the zero line.
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls.plot import CostFitDisplay
    >>> X, y = load_wine(return_X_y=True)
    >>> display = CostFitDisplay.from_estimator(GaussianNB(), X, y, n_sizes=13)
    >>> display.ax_.get_xlabel()
    'Features in the subset, w'
    """

    def __init__(self, profile: CostProfile) -> None:
        self.profile = profile

    @classmethod
    def from_profile(
        cls, profile: CostProfile, *, ax: Axes | None = None, kind: str = "fit"
    ) -> Self:
        """Plot a profile; see `plot`."""
        return cls(profile).plot(ax, kind=kind)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        ax: Axes | None = None,
        kind: str = "fit",
        **options: Any,
    ) -> Self:
        """Profile an estimator and plot the result. ``options`` go to `profile_cost`."""
        _check_kind(kind)
        return cls(profile_cost(estimator, X, y, **options)).plot(ax, kind=kind)

    def plot(self, ax: Axes | None = None, *, kind: str = "fit") -> Self:
        """Draw on ``ax``, or on a new figure.

        ``kind`` is ``"fit"``, or ``"residuals"`` for the timings minus the fitted line.
        """
        _check_kind(kind)
        profile = self.profile
        if not isinstance(profile, CostProfile):
            raise TypeError(f"profile must be a CostProfile, got {profile!r:.80}.")
        ax = axes_or_new(ax)

        self.scatter_, self.lines_ = draw_cost_fit(ax, profile, kind)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _check_kind(kind: str) -> None:
    if kind not in ("fit", "residuals"):
        raise ValueError(f"kind must be 'fit' or 'residuals', got {kind!r}.")
