"""What the Displays share."""

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter


def axes_or_new(ax: Axes | None) -> Axes:
    """Return ``ax``, or the axes of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # Only here, so that the cost report starts no GUI backend.

    return plt.subplots(layout="constrained")[1]


def whole_numbers(axis: Axis) -> None:
    """Put the ticks of a linear axis at round integers."""
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def log_x(ax: Axes) -> None:
    """Make the x axis logarithmic, with plain numbers at the powers of ten."""
    ax.set_xscale("log")
    short = EngFormatter(sep="")  # 100k and 1M, as 100,000 would touch 1,000,000.
    ax.xaxis.set_major_formatter(lambda value, _: short(value) if value > 1 else f"{value:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
