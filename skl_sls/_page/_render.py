"""Fill a template, and embed a figure. Both need the ``plot`` extra."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any


def require_plot_extra() -> None:
    """Raise an ImportError with the install command unless a page can be drawn."""
    try:
        import jinja2  # noqa: F401
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise ImportError(
            'The report needs the plot extra. In a clone of skl_sls: pip install ".[plot]"'
        ) from error


def render(
    template: str,
    path: str | PathLike[str] | None,
    filters: Mapping[str, Callable[..., Any]],
    **values: Any,
) -> str:
    """Return a page, and write it to ``path``. ``template`` is a file's path inside skl_sls."""
    require_plot_extra()
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("skl_sls", "")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(filters)
    page = environment.get_template(template).render(values)
    if path is not None:
        Path(path).write_text(page, encoding="utf-8", errors="backslashreplace")
    return page


def picture(draw: Callable[[Any], object], width: float, height: float) -> str:
    """Let ``draw`` fill a figure of so many inches, and return the address of its SVG image."""
    from matplotlib import style
    from matplotlib.figure import Figure

    # The page looks the same whatever the user's style. Text as text halves the size.
    settings = {"svg.fonttype": "none", "font.size": 10.5, "svg.hashsalt": "skl_sls"}
    with style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts will draw the text.
        figure, image = Figure(figsize=(width, height)), io.BytesIO()
        draw(figure)
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    # XML forbids control characters, so one in a name would cost the whole image.
    svg = re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b"", image.getvalue())
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
