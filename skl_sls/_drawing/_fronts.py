"""Score against size and against price, for their Displays and the report.

With a ``sign`` of -1 the scores are drawn as the errors whose negatives they are.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from .._text import capital, number_style, short_name
from ._axes import log_x, whole_numbers

_MAX_MARKERS = 100
#: So many steps of a price front are named, each by so many features.
_MAX_STEPS, _MAX_NAMES = 10, 2


def draw_size_curve(
    ax: Axes,
    front: Any,
    selected: tuple[int, float] | None,
    curve: Any,
    all_features_score: float,
    metric: str,
    sign: int = 1,
) -> dict[str, Any]:
    """Draw dots at the sizes that were scored and nothing between, and return the artists."""
    front = front[np.isfinite(front["score"])]
    sizes, scores = front["n_features"].to_numpy(), sign * front["score"].to_numpy()
    artists: dict[str, Any] = dict.fromkeys(["curve_", "line_", "band_", "train_"])
    if curve is not None and "train_score" in curve:
        trained = curve["n_features"], sign * curve["train_score"]
        hollow: Any = {"ms": 4, "color": "C1", "mfc": "none", "label": "On the training rows"}
        (artists["train_"],) = ax.plot(*trained, "s", **hollow)
    if curve is not None and curve["score"].notna().any():
        points = curve["n_features"], sign * curve["score"], curve["error"]
        label = "On unseen rows"
        if curve["error"].notna().any():
            label += ", ± standard error"
        artists["curve_"] = ax.errorbar(*points, fmt="o", ms=4, lw=1, color="C0", label=label)
    if len(front):
        color = "C0" if curve is None else "0.6"
        dot = (4 if curve is None else 2.5) if len(sizes) <= _MAX_MARKERS else 1.5
        label = "Best found, on the search's rows"
        (artists["line_"],) = ax.plot(
            sizes, scores, "o", ms=dot, color=color, label=label, zorder=1
        )
        spreads = front["spread"].to_numpy()
        artists["band_"] = ax.vlines(sizes, scores - spreads, scores + spreads, color, alpha=0.4)
        if curve is None:
            artists["band_"].set_label("Standard deviation over folds")
        else:  # Two kinds of bar would be taken for each other.
            artists["band_"].set_visible(False)
    artists |= _landmarks(ax, selected, all_features_score, sign, "{:,} features")
    every = np.append(sizes, [] if curve is None else curve["n_features"])
    if every.max() > 30 * every.min():
        log_x(ax)
    elif ax.get_xscale() == "linear":
        whole_numbers(ax.xaxis)
    ax.set_xlabel("Number of features")
    _finish(ax, metric, sign)
    return artists


def draw_price_front(
    ax: Axes,
    front: Any,
    selected: tuple[float, float] | None,
    all_features_score: float,
    metric: str,
    sign: int = 1,
) -> dict[str, Any]:
    """Draw the best score within each price, name the largest steps, and return the artists."""
    prices, scores = front["price"].to_numpy(), sign * front["score"].to_numpy()
    (line,) = ax.plot(prices, scores, "o-", drawstyle="steps-post", ms=3, lw=1.2, color="C0")
    rises = np.diff(front["score"].to_numpy(), prepend=-np.inf)
    steps = np.sort(np.argsort(-rises, kind="stable")[:_MAX_STEPS])
    subsets = [(), *front["features"].iloc[steps]]
    keys = []
    for number, (step, (before, after)) in enumerate(zip(steps, pairwise(subsets), strict=True), 1):
        # Names beside the dots would run into each other, so numbers lead to the legend.
        style = {
            "marker": f"${number}$",
            "ms": 6 + 3 * (number > 9),
            "mew": 0,
            "color": "0.15",
            "ls": "",
        }
        shift = {"xytext": (-1, sign * (3 + 8 * (number % 2 == 0))), "textcoords": "offset points"}
        align = {"ha": "right", "va": "bottom" if sign > 0 else "top", "fontsize": "x-small"}
        ax.annotate(str(number), (prices[step], scores[step]), **shift, **align)  # type: ignore[arg-type]
        keys.append(Line2D([], [], label=_step_name(before, after), **style))  # type: ignore[arg-type]
    artists = {"line_": line, **_landmarks(ax, selected, all_features_score, sign, "price {:,.6g}")}
    ax.set_xlabel("Price")
    ax.margins(0.06, 0.18)
    _finish(ax, metric, sign, keys)
    return artists | {"steps_": [key.get_label() for key in keys]}


def _step_name(before: tuple[str, ...], after: tuple[str, ...]) -> str:
    old, new = set(before), set(after)
    added = [short_name(name) for name in after if name not in old]
    dropped = [short_name(name) for name in before if name not in new]
    shown = added[: _MAX_NAMES if len("".join(added[:_MAX_NAMES])) < 32 else 1]
    more = f" and {len(added) - len(shown):,} more" if len(added) > len(shown) else ""
    words = [f"+ {', '.join(shown)}{more}"] if added else []
    if dropped:
        fits = len(dropped) == 1 and len("".join(words) + dropped[0]) < 36
        words.append(f"drops {dropped[0] if fits else len(dropped)}")
    return ", ".join(words)


def _landmarks(
    ax: Axes, selected: tuple[float, float] | None, whole: float, sign: int, place: str
) -> dict[str, Any]:
    artists: dict[str, Any] = dict.fromkeys(["baseline_", "marker_"])
    if np.isfinite(whole):
        label = f"All features: {sign * whole:{number_style(whole)}}"
        artists["baseline_"] = ax.axhline(sign * whole, color="0.3", ls="--", lw=1, label=label)
    if selected is not None:
        x, score = selected
        label = f"Selected: {place.format(x)}".replace(" 1 features", " 1 feature")
        if np.isfinite(score):
            style: Any = {"ms": 13, "color": "C3", "mec": "white", "mew": 0.5, "zorder": 4}
            (artists["marker_"],) = ax.plot(x, sign * score, "*", label=label, **style)
        else:
            artists["marker_"] = ax.axvline(x, color="C3", lw=1, label=label)
    return artists


def _finish(ax: Axes, metric: str, sign: int, keys: list[Line2D] | None = None) -> None:
    ax.set_ylabel(capital(metric), parse_math=False)
    handles = [*(keys or []), *ax.get_legend_handles_labels()[0]]
    # The scores rise to the right, which leaves that corner free, but not for many names.
    place: Any = {"loc": "lower right" if sign > 0 else "upper right"}
    if keys:
        below = ax.transAxes + ScaledTranslation(-0.3, -0.45, ax.figure.dpi_scale_trans)
        place = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": below}
    for text in ax.legend(handles=handles, fontsize="small", frameon=not keys, **place).get_texts():
        text.set_parse_math(False)
