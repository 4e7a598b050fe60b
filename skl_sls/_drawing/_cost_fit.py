"""A cost profile's timings and models, for its Display and its report."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D

from .._cost_models import ColumnCost
from ._axes import whole_numbers


def draw_cost_fit(ax: Axes, profile: Any, kind: str) -> tuple[PathCollection, list[Line2D]]:
    """Draw a profile's ``"fit"`` or ``"residuals"``, and return the dots and the lines."""
    weights, n_features = profile.timings["n_features"].to_numpy(), profile.subsets.shape[1]
    scale, unit = (1, "s") if profile.seconds.max() >= 1 else (1e3, "ms")
    heights = profile.seconds - (profile.model(weights) if kind == "residuals" else 0)
    scatter = ax.scatter(weights, scale * heights, s=13, color="C0", alpha=0.7, lw=0)
    if kind == "residuals":
        lines = [ax.axhline(0, color="black", lw=1)]
        ax.set_ylabel(f"Residual ({unit})")
    else:
        lines = _draw_models(ax, profile, scale)
        ax.set_ylabel(f"{profile.timed.capitalize()} time ({unit})", parse_math=False)
    ax.set(xlabel="Features in the subset, w", xlim=(0, 1.03 * n_features))
    whole_numbers(ax.xaxis)
    ax.set_title(f"{profile.estimator.partition('(')[0]} on {profile.name}", parse_math=False)
    return scatter, lines


def _draw_models(ax: Axes, profile: Any, scale: float) -> list[Line2D]:
    better = profile.better_model
    sizes = np.linspace(1, profile.subsets.shape[1], 200)
    origin = scale * profile.origin_model(sizes)
    lines = [
        *ax.plot(sizes, scale * profile.model(sizes), color="black", lw=1.4, label="Line"),
        *ax.plot(sizes, origin, "--", color="gray", lw=1.2, label="Through the origin"),
    ]
    if isinstance(better, ColumnCost):
        # It is no function of the size alone, so it has one value for each subset.
        points = profile.subsets.sum(axis=1), scale * better.predict(profile.subsets)
        lines += ax.plot(*points, "_", color="C1", ms=5, label="With column terms")
    elif better is not None:
        lines += ax.plot(sizes, scale * better(sizes), color="C1", lw=1.6, label="Curve")
    ax.set_ylim(bottom=0)
    ax.legend(fontsize="small", frameon=False)
    return lines
