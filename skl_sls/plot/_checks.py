"""What the Displays check."""

from numbers import Integral
from typing import Any


def check_top(top: Any) -> None:
    """Raise unless ``top`` is a number of features to show."""
    if isinstance(top, bool) or not isinstance(top, Integral) or int(top) < 1:
        raise ValueError(f"top must be an integer of at least 1, got {top!r}.")
