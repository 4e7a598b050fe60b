"""Lay out the cost-fit report: one self-contained HTML page."""

import math
from os import PathLike
from typing import TYPE_CHECKING, Any

from .._cost_models import ConstantCost
from .._page import picture, render
from ._preset import KINDS

if TYPE_CHECKING:
    from ..markov import Recommendation

#: The search that the advice is for. The line to paste sets it too.
SEARCH = {"neighborhood": "auto", "init": "auto"}
#: A profile that version 0.1 saved does not tell its kind of model, so it gets a line for each.
_MODELS = {
    "closed form": "naive Bayes, k-nearest neighbours, least squares, ridge or LDA",
    "single": "most other single models",
    "ensemble": "boosters and forests",
}


def render_page(profiles: list[Any], path: str | PathLike[str] | None) -> str:
    """Return the page for some `CostProfile` objects, and write it to ``path`` if there is one."""
    filters: dict[str, Any] = {
        "duration": _duration,
        "roughly": _roughly,
        "share": _share,
        "picture": _picture,
        "advice": _advice,
        "arguments": _arguments,
    }
    return render("cost/report.html", path, filters, profiles=profiles)


def _roughly(seconds: float) -> str:
    if not seconds >= 1:
        return "n/a" if math.isnan(seconds) else "under a second"
    size, unit = (3600, "h") if seconds >= 6000 else (60, "min") if seconds >= 100 else (1, "s")
    return f"{float(f'{seconds / size:.2g}'):,g}\N{NO-BREAK SPACE}{unit}"


def _duration(seconds: float) -> str:
    if seconds == 0 or math.isinf(seconds):
        return "∞" if seconds else "0"
    # Rounded first, so that 0.9999 ms becomes 1 ms and not 1e+03 µs.
    seconds = float(f"{seconds:.3g}")
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((pair for pair in units if seconds >= pair[0]), (1e-9, "ns"))
    return f"{seconds / size:g}\N{NO-BREAK SPACE}{unit}"


def _share(r2: float) -> str:
    return "n/a" if math.isnan(r2) else f"{r2:.2f}".replace("-", "\N{MINUS SIGN}")


def _picture(profile: Any) -> str:
    """Draw the fit above its residuals, as the address of an embedded SVG image."""
    from .._drawing import draw_cost_fit

    def draw(figure: Any) -> None:
        margins = {"left": 0.16, "right": 0.98, "bottom": 0.125, "top": 0.98, "hspace": 0.08}
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1], gridspec_kw=margins)
        draw_cost_fit(top, profile, "fit")
        draw_cost_fit(bottom, profile, "residuals")
        top.set(title="", xlabel="")
        bottom.set(title="")
        figure.align_ylabels()

    return picture(draw, 4.2, 3.9)


def _advice(profile: Any) -> dict[str, Recommendation]:
    from ..markov import recommend

    # A clock too coarse to see any fit cannot tell the sizes apart.
    cost = (profile.better_model or profile.model) if profile.seconds.any() else ConstantCost()
    kinds = {profile.search[0]: "this model"} if profile.search else _MODELS
    n_features, init = profile.subsets.shape[1], SEARCH["init"]
    return {
        models: recommend(cost, n_features, neighborhood=KINDS[kind].neighbours, init=init)
        for kind, models in kinds.items()
    }


def _arguments(params: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value!r}"
        for name, value in (params | SEARCH).items()
    )
