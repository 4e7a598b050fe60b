"""Time against subset size, with the fitted cost models."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from ..cost import CostProfile, profile_cost
from ..cost._alternatives import ColumnCost
from ._axes import axes_or_new, whole_numbers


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

        weights, n_features = profile.timings["n_features"].to_numpy(), profile.subsets.shape[1]
        scale, unit = (1, "s") if profile.seconds.max() >= 1 else (1e3, "ms")
        heights = profile.seconds - (profile.model(weights) if kind == "residuals" else 0)
        self.scatter_ = ax.scatter(weights, scale * heights, s=13, color="C0", alpha=0.7, lw=0)
        if kind == "residuals":
            self.lines_ = [ax.axhline(0, color="black", lw=1)]
            ax.set_ylabel(f"Residual ({unit})")
        else:
            self._draw_models(ax, scale)
            ax.set_ylabel(f"{profile.timed.capitalize()} time ({unit})", parse_math=False)
        ax.set(xlabel="Features in the subset, w", xlim=(0, 1.03 * n_features))
        whole_numbers(ax.xaxis)
        ax.set_title(f"{profile.estimator.partition('(')[0]} on {profile.name}", parse_math=False)
        self.ax_, self.figure_ = ax, ax.figure
        return self

    def _draw_models(self, ax: Axes, scale: float) -> None:
        profile, better = self.profile, self.profile.better_model
        sizes = np.linspace(1, profile.subsets.shape[1], 200)
        origin = scale * profile.origin_model(sizes)
        self.lines_ = [
            *ax.plot(sizes, scale * profile.model(sizes), color="black", lw=1.4, label="Line"),
            *ax.plot(sizes, origin, "--", color="gray", lw=1.2, label="Through the origin"),
        ]
        if isinstance(better, ColumnCost):
            # It is no function of the size alone, so it has one value for each subset.
            points = profile.subsets.sum(axis=1), scale * better.predict(profile.subsets)
            self.lines_ += ax.plot(*points, "_", color="C1", ms=5, label="With column terms")
        elif better is not None:
            self.lines_ += ax.plot(sizes, scale * better(sizes), color="C1", lw=1.6, label="Curve")
        ax.set_ylim(bottom=0)
        ax.legend(fontsize="small", frameon=False)


def _check_kind(kind: str) -> None:
    if kind not in ("fit", "residuals"):
        raise ValueError(f"kind must be 'fit' or 'residuals', got {kind!r}.")
