"""The rule that chooses a point of the curve, and what that choice gains by luck."""

from typing import NamedTuple

import numpy as np

from .._types import Floats
from ._curve import Curve, Point
from ._errors import TIE, Estimate, residuals
from ._job import Settings
from ._propose import SMALL
from .stand_in import handling

#: A difference counts from this many paired standard errors.
_SURE = 1.25
#: Twice the size, or twice the price, must gain this many standard errors of the score. With
#: fewer rows than these, it is the error that so many would give: noise makes no column dearer.
_MARGIN, _ROWS = 0.6, 3000
#: A tolerance is a promise for nine fits in ten. Several sizes try for it, and a loss has about
#: twice the variance that its rows show, since each row also trains the other folds' models.
_PROMISED = 2.5
#: One wild prediction can sink a score and blow up its error with it, which would then hide any
#: difference. So an error counts as wild from this many times that of a better score.
_WILD = 4
_DRAWS = 200


class _Options(NamedTuple):
    """The points that may be chosen, the cheapest first, and what is taken off each one's score."""

    points: list[Point]
    charges: Floats


def beats(one: Estimate, other: Estimate) -> bool:
    """Tell whether a score is clearly above another."""
    return one.score - other.score > _doubt(one, other) + TIE * abs(one.score)


def worst_loss(point: Point, curve: Curve) -> float:
    """Return the most that a point may well lose on new rows, against all the features.

    If their score is wild, it is against the most features whose score is not.
    """
    if curve.whole.failure:
        return np.nan
    complete = sorted(filter(curve.is_complete, curve.points), key=lambda one: -one.size)
    best = max(complete, key=lambda one: one.score).estimate
    reference = next(one for one in complete if one.estimate.error <= _WILD * best.error)
    loss = reference.estimate - point.estimate
    return loss.score + _PROMISED * loss.error - TIE * abs(reference.score)


def choose(curve: Curve, settings: Settings) -> Point | None:
    """Return the point that the settings ask for, if any has a score.

    By default that is the supported size, unless another is sure to be better by the margin, or to
    be smaller at a loss within it. With a ``tolerance`` it is the smallest that is sure to lose no
    more than that.
    """
    points, charges = _options(curve, settings)
    if settings.tolerance is not None:
        for point in points:
            if worst_loss(point, curve) <= settings.tolerance:
                return point
    values = np.array([point.score for point in points]) - charges
    return points[np.argmax(values >= values.max() - TIE * np.ptp(values))] if points else None


def optimism(curve: Curve, settings: Settings, seed: int) -> float:
    """Return by how much the chosen point's score is too high, for being the pick of several.

    The rule is repeated on resampled scores, and the picks' mean luck is returned. This is a
    multiplier form of the bootstrap correction in Tsamardinos, Greasidou and Borboudakis (2018).
    """
    points, charges = _options(curve, settings)
    if settings.tolerance is not None:  # That rule has allowed for luck already.
        return 0.0
    best = max(points, key=lambda one: one.score).estimate
    tame = np.array([one.estimate.error <= _WILD * best.error for one in points])
    spread = residuals([point.estimate for point in points])[tame]
    draws = np.random.default_rng(seed).standard_normal((_DRAWS, spread.shape[1]))
    luck = np.vstack([draws, -draws]) @ spread.T
    picks = (luck + ([point.score for point in points] - charges)[tame]).argmax(axis=1)
    return max(float(luck[np.arange(len(luck)), picks].mean()), 0.0)


def _doubt(one: Estimate, other: Estimate) -> float:
    return _SURE * min((one - other).error, _WILD * one.error)


def _options(curve: Curve, settings: Settings) -> _Options:
    # A tolerance asks for the very cheapest.
    extra = handling(curve.space.prices, curve.space.n_bits) * (settings.tolerance is None)
    points = [one for one in curve.points if curve.is_complete(one) and curve.allows(one)]
    points.sort(key=lambda one: (one.price + extra * one.size, one.size, -one.score))
    sizes = np.array([one.size for one in points])
    if settings.tolerance is not None or not points:
        return _Options(points, np.zeros(len(points)))
    if settings.size_penalty != "auto":
        return _Options(points, settings.size_penalty * sizes)
    supported = [limit[:2] for limit in curve.supported]
    starts = [one for one in points if one.limit[:2] in supported] or points[-1:]
    doubts = np.min([[_doubt(p.estimate, start.estimate) for p in points] for start in starts], 0)
    # Among a handful of features, one more or less is worth little to the user.
    expenses = SMALL + sizes + [one.price / extra if extra else 0 for one in points]
    error = max(points, key=lambda one: one.score).estimate.error
    error *= np.sqrt(min(curve.errors.n_rows / _ROWS, 1))
    return _Options(points, doubts + _MARGIN * error * np.log2(expenses))
