"""Self-contained HTML pages: the frame, the styles and the pictures that the reports share."""

from ._render import picture, render, require_plot_extra

__all__ = ["picture", "render", "require_plot_extra"]
