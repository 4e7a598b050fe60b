"""The expected cost of a search against Pn and Pr."""

from textwrap import fill
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._cost_models import Cost
from .._drawing import axes_or_new, log_x
from .._types import Floats
from ..markov import (
    NOISE_PROBS,
    Recommendation,
    check_landscape,
    for_family,
    from_log,
    hitting_time,
    recommend,
    restart_probs,
)

_NOISE_PROBS = np.arange(21) / 20
#: Colours span at most this many powers of ten above the cheapest setting.
_DECADES = 2


class ExpectedCostDisplay:
    """The expected cost of a search for each Pn and Pr, with the recommendation marked.

    Parameters
    ----------
    noise_probs, restart_probs : ndarray
        The grid. Pr is above 0, as its axis is logarithmic.
    log10_cost : ndarray of shape (len(noise_probs), len(restart_probs))
        Logarithms, since a cost may be above 1e308.
    recommendation : Recommendation
        From `skl_sls.markov.recommend`. The costs are for its ``greedy``.
    label : str, default="Expected cost"
        For the colour bar.

    Attributes
    ----------
    mesh_ : matplotlib.collections.QuadMesh
        The costs. All that are 100 times the least, or more, have one colour.
    marker_ : matplotlib.lines.Line2D
        The recommendation.
    colorbar_ : matplotlib.colorbar.Colorbar
    ax_ : matplotlib.axes.Axes
    figure_ : matplotlib.figure.Figure

    Examples
    --------
    >>> from skl_sls.cost import LinearCost
    >>> from skl_sls.plot import ExpectedCostDisplay
    >>> display = ExpectedCostDisplay.from_cost(LinearCost(1, 1), 12)
    >>> display.log10_cost.shape
    (21, 13)
    """

    def __init__(
        self,
        noise_probs: Floats,
        restart_probs: Floats,
        log10_cost: Floats,
        recommendation: Recommendation,
        label: str = "Expected cost",
    ) -> None:
        self.noise_probs = noise_probs
        self.restart_probs = restart_probs
        self.log10_cost = log10_cost
        self.recommendation = recommendation
        self.label = label

    @classmethod
    def from_cost(
        cls,
        cost: Cost,
        n_features: int,
        *,
        neighborhood: str | int = "full",
        init: str | float = "uniform",
        ax: Axes | None = None,
    ) -> Self:
        """Plot what `skl_sls.markov.recommend` minimises for these arguments.

        That is a setting's expected cost over that of the best setting, on the landscape of the
        built-in family where the ratio is worst.
        """
        advice, restarts, log_regrets = for_family(cost, n_features, neighborhood, init)
        shown = np.isin(NOISE_PROBS, [*_NOISE_PROBS, advice.noise_prob])
        worst = from_log(log_regrets[shown], log10=True)
        label = "Expected cost over the best setting's, worst case"
        return cls(NOISE_PROBS[shown], restarts, worst, advice, label).plot(ax)

    @classmethod
    def from_landscape(
        cls,
        landscape: Any,
        cost: Cost,
        *,
        neighborhood: str | int = "full",
        init: str | float = "uniform",
        ax: Axes | None = None,
    ) -> Self:
        """Plot `skl_sls.markov.hitting_time`, and mark the best setting for this one landscape."""
        check_landscape(landscape)
        search: dict[str, Any] = {"neighborhood": neighborhood, "init": init}
        advice = recommend(cost, landscape.n_bits, landscapes=[landscape], **search)
        noises = np.union1d(_NOISE_PROBS, advice.noise_prob)
        restarts = restart_probs(2 + round(np.log10(landscape.n_bits)))
        search |= {"noise_prob": noises[:, None], "restart_prob": restarts}
        logs = hitting_time(landscape, cost, greedy=advice.greedy, log10=True, **search)
        return cls(noises, restarts, logs, advice).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on ``ax``, or on a new figure. A recommended Pr of 0 is marked at the left edge."""
        logs, advice = self.log10_cost, self.recommendation
        finite = logs[np.isfinite(logs)]
        if not finite.size:
            raise ValueError("Every setting's expected cost is 0 or infinite: nothing to draw.")
        low = finite.min()
        high = np.clip(finite.max(), low + 0.1, low + _DECADES)
        ax = axes_or_new(ax)
        restart_edges = np.exp(_edges(np.log(self.restart_probs)))
        self.mesh_ = ax.pcolormesh(
            restart_edges,
            _edges(self.noise_probs),
            logs.clip(low, high),
            vmin=low,
            vmax=high,
            cmap="viridis_r",
        )
        log_x(ax)
        self.colorbar_ = ax.figure.colorbar(
            self.mesh_,
            ax=ax,
            ticks=_ticks(low, high),
            format=lambda value, _: _power_of_ten(value),
            extend="max" if logs.max() > high else "neither",
        )
        self.colorbar_.set_label(self.label, parse_math=False)
        place = advice.restart_prob or restart_edges[0], advice.noise_prob
        (self.marker_,) = ax.plot(*place, "*", ms=16, color="C3", mec="white", clip_on=False)
        ax.set(xlabel="Restart probability, Pr", ylabel="Noise probability, Pn")
        ax.set_title(
            f"Recommended: Pn {advice.noise_prob:g}, Pr {advice.restart_prob:g}, "
            f"{advice.greedy} Greedy\n{fill(f'for {advice.walk}', 48)}",
            fontsize="medium",
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _edges(centres: Floats) -> Floats:
    padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    return (padded[1:] + padded[:-1]) / 2


def _ticks(low: float, high: float) -> Floats:
    """Return the logarithms of round costs between two logarithms."""
    decade = np.floor(low)
    if high - low < 1:
        round_costs = MaxNLocator(5).tick_values(10 ** (low - decade), 10 ** (high - decade))
    else:
        round_costs = [step * 10**power for power in range(_DECADES + 1) for step in (1, 2, 5)]
    ticks = decade + np.log10([cost for cost in round_costs if cost > 0])
    return ticks[(low <= ticks) & (ticks <= high)]


def _power_of_ten(log10: float) -> str:
    if -4 < log10 < 6:
        return f"{10**log10:,.6g}"
    return f"{10 ** (log10 % 1):.3g}e{int(log10 // 1)}"
