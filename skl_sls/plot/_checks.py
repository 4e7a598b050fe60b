"""What the Displays check."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._selector import SLS4CFFSelector


def check_fitted_selector(selector: Any) -> None:
    """Raise unless ``selector`` has results to draw."""
    if not isinstance(selector, SLS4CFFSelector):
        raise TypeError(f"selector must be a fitted SLS4CFFSelector, got {selector!r:.80}.")
    check_is_fitted(selector)
