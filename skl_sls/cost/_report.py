"""The cost-fit report: one self-contained HTML page."""

import base64
import io
import math
from collections.abc import Iterable
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._cost_models import ConstantCost
from ._profile import CostProfile

if TYPE_CHECKING:
    from ..markov import Recommendation

#: The search that the advice is for. The line to paste sets it too.
SEARCH = {"neighborhood": "auto", "init": "auto"}
#: How many neighbours that search scores in a step, by model. A profile holds only the text of
#: its estimator, so the page gives a line for each.
NEIGHBOURS = {
    "naive Bayes, k-nearest neighbours, least squares, ridge or LDA": 16,
    "any other model": 4,
}


def cost_report(
    profiles: CostProfile | Iterable[CostProfile], path: str | PathLike[str] | None = None
) -> str:
    """Make the cost-fit report. Needs the ``plot`` extra.

    Each profile gets a panel with its timings and fits, the residuals, the figures, the machine,
    and the recommended search settings as a line of code. The page has no script and loads nothing.

    Parameters
    ----------
    profiles : CostProfile or iterable of CostProfile
        What `profile_cost` or `CostProfile.from_json` returned.
    path : str or path, optional
        Where to write the page.

    Returns
    -------
    str
        The page.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skl_sls.cost import cost_report, profile_cost
    >>> X, y = load_wine(return_X_y=True)
    >>> profile = profile_cost(GaussianNB(), X, y, n_sizes=13, name="wine")
    >>> "noise_prob=" in cost_report([profile])
    True
    """
    if isinstance(profiles, str) or not isinstance(profiles, Iterable):
        profiles = [profiles]
    profiles = list(profiles)
    if not profiles or not all(isinstance(profile, CostProfile) for profile in profiles):
        raise ValueError(f"profiles must be one or more CostProfile objects, got {profiles!r:.80}.")
    require_plot_extra()
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(
        duration=_duration, share=_share, picture=_picture, advice=_advice, arguments=_arguments
    )
    template = files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(profiles=profiles)
    if path is not None:
        Path(path).write_text(page, encoding="utf-8")
    return page


def require_plot_extra() -> None:
    """Raise an ImportError with the install command unless the report can be drawn."""
    try:
        import jinja2  # noqa: F401
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise ImportError(
            'The report needs the plot extra. In a clone of skl_sls: pip install ".[plot]"'
        ) from error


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


def _picture(profile: CostProfile) -> str:
    """Draw the fit above its residuals, as the address of an embedded SVG image."""
    from matplotlib import style
    from matplotlib.figure import Figure

    from .._drawing import draw_cost_fit

    # The page looks the same whatever the user's style. Text as text halves the size.
    with style.context(["default", {"svg.fonttype": "none", "font.size": 10.5}]):
        figure = Figure(figsize=(4.2, 3.9))
        margins = {"left": 0.16, "right": 0.98, "bottom": 0.125, "top": 0.98, "hspace": 0.08}
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1], gridspec_kw=margins)
        draw_cost_fit(top, profile, "fit")
        draw_cost_fit(bottom, profile, "residuals")
        top.set(title="", xlabel="")
        bottom.set(title="")
        figure.align_ylabels()
        image = io.BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _advice(profile: CostProfile) -> dict[str, "Recommendation"]:
    from ..markov import recommend

    # A clock too coarse to see any fit cannot tell the sizes apart.
    cost = (profile.better_model or profile.model) if profile.seconds.any() else ConstantCost()
    return {
        models: recommend(cost, profile.subsets.shape[1], neighborhood=count, init=SEARCH["init"])
        for models, count in NEIGHBOURS.items()
    }


def _arguments(params: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value!r}"
        for name, value in (params | SEARCH).items()
    )
