"""What the Displays and the reports draw alike. Needs matplotlib."""

from ._axes import axes_or_new, log_x, whole_numbers
from ._cost_fit import draw_cost_fit
from ._fronts import draw_price_front, draw_size_curve

__all__ = [
    "axes_or_new",
    "draw_cost_fit",
    "draw_price_front",
    "draw_size_curve",
    "log_x",
    "whole_numbers",
]
