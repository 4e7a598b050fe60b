"""What the validation rows are judged by, where a booster's own choice would mislead."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from .._process import no_warnings
from .._types import Floats


class ObjectiveLoss:
    """How much the loss behind a custom objective has changed since the first round.

    An objective gives gradients and no loss, and its link is unknown. So the loss is found by
    integrating the gradient from each round's raw scores to the next, with Simpson's rule.
    """

    __name__ = "objective"

    def __init__(self, objective: Callable[..., Any], order: Literal["C", "F"]) -> None:
        #: ``order`` is that of a flat gradient for several classes.
        self._objective, self._order = objective, order
        self._last: tuple[Floats, Floats] | None = None
        self._loss = 0.0

    def __call__(self, y: Any, raw: Any, *extra: Any, **named: Any) -> float:
        def gradient(at: Floats) -> Floats:
            values = self._objective(y, at.copy(), *extra, **named)[0]
            return np.reshape(values, at.shape, order=self._order)

        raw = np.array(raw, dtype=float)
        slope = gradient(raw)
        if self._last is not None:
            start, first = self._last
            mean = (first + 4 * gradient((start + raw) / 2) + slope) / 6
            self._loss += float((mean * (raw - start)).sum()) / len(raw)
        self._last = raw, slope
        return self._loss


def is_score(metric: Callable[..., Any], y: Any, good: Any) -> bool:
    """Tell whether a metric is higher for ``good`` predictions than for them in reverse order."""
    order = np.argsort(y.reshape(len(y), -1)[:, 0], kind="stable")
    bad = np.empty_like(good)
    bad[order] = good[order[::-1]]
    # A function that cannot judge made-up predictions counts as a loss, as it does in XGBoost.
    with suppress(Exception), no_warnings():
        return bool(metric(y, good) > metric(y, bad))
    return False
