"""The rule that chooses a point of the curve."""

import numpy as np

from ._curve import Curve, Point
from ._errors import TIE, Estimate
from ._job import Settings
from .stand_in import handling

#: A difference counts from this many paired standard errors.
SURE = 1.5
#: The default tolerance, in standard errors of the score.
_MARGIN = 0.3
#: One wild prediction can sink a score and blow up its error with it, and would then hide any
#: difference. So a difference's error is at most this many times that of the better score.
_WILD = 4


def beats(one: Estimate, other: Estimate) -> bool:
    """Tell whether a score is clearly above another."""
    gain = one - other
    return gain.score > SURE * min(gain.error, _WILD * one.error) + TIE * abs(one.score)


def worst_loss(point: Point, reference: Point) -> float:
    """Return the most that a point may well lose against another on new rows."""
    loss = reference.estimate - point.estimate
    return loss.score + SURE * loss.error - TIE * abs(reference.score)


def baseline(curve: Curve) -> Point:
    """Return what a tolerance is measured from: all features, or if that is wild, the most."""
    complete = sorted(filter(curve.is_complete, curve.points), key=lambda one: -one.size)
    if curve.whole.failure:
        return curve.whole
    best = max(complete, key=lambda one: one.score)
    return next(one for one in complete if one.estimate.error <= _WILD * best.estimate.error)


def choose(curve: Curve, settings: Settings) -> Point | None:
    """Return the cheapest, or smallest, point that is sure to lose no more than a margin.

    The margin is the user's ``tolerance``, against all features. Otherwise it is a part of the
    score's error, against the supported size, or against the first that is clearly better.
    """
    extra = handling(curve.space.prices, curve.space.n_bits) * (settings.tolerance is None)
    points = [one for one in curve.points if curve.is_complete(one) and curve.allows(one)]
    points.sort(key=lambda one: (one.price + extra * one.size, one.size, -one.score))
    if not points:
        return None
    best = _top(points, [one.score for one in points])
    if settings.tolerance is not None:
        reference, margin = baseline(curve), settings.tolerance
    elif settings.size_penalty != "auto":
        return _top(points, [one.score - settings.size_penalty * one.size for one in points])
    else:
        supported = curve.supported and curve.find(curve.supported)
        reference = next((one for one in points if one is supported), best)
        while better := [one for one in points if beats(one.estimate, reference.estimate)]:
            reference = better[0]
        margin = _MARGIN * reference.estimate.error
    return next((one for one in points if worst_loss(one, reference) <= margin), best)


def _top(points: list[Point], values: list[float]) -> Point:
    """Return the first point with the top value, give or take rounding."""
    return points[int(np.argmax(np.array(values) >= max(values) - TIE * np.ptp(values)))]
