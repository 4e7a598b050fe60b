"""The rule that chooses a size from the curve, and what that choice gains by luck."""

from collections.abc import Iterator

import numpy as np

from .._types import Floats, Indices, Mask
from ..evaluation import Evaluator
from ._curve import Curve, Rung, score_folds
from ._errors import NEGLIGIBLE, TIE, residuals
from ._job import Settings
from .ranking import HANDLING

#: A size's score is lowered by this many paired standard errors against the largest allowed size,
#: so that columns stay when in doubt. Less loses score against all columns, and more keeps noise.
_CAUTION = 1.25
#: The chosen size may be this many paired standard errors below the best, but never more than this
#: share of the curve's span.
_SLACK, _MAX_LOSS = 1.5, 0.015
#: A drop of this share of the span, from one size to the next, is worth a look in between.
_CLIFF = 0.07
#: Folds are uneven if their scores spread this many times as much as their rows explain. By chance,
#: five folds do that once in 300 times.
_UNEVEN = 2.0
_DRAWS = 200


def choose(curve: Curve, settings: Settings) -> Rung | None:
    """Return the rung that the settings ask for, if any has a score."""
    rungs = _by_expense(curve, settings)
    scores = np.array([[rung.score for rung in rungs]])
    return rungs[_rule(rungs, scores, curve, settings)[0]] if rungs else None


def optimism(curve: Curve, settings: Settings, seed: int) -> float:
    """Return by how much the chosen rung's score flatters, for being the pick of many.

    The rule is repeated on resampled scores, and the picks' mean luck is returned. This is a
    multiplier form of the bootstrap correction in Tsamardinos, Greasidou and Borboudakis (2018).
    """
    rungs = _by_expense(curve, settings)
    spread = residuals([rung.estimate for rung in rungs])
    draws = np.random.default_rng(seed).standard_normal((_DRAWS, spread.shape[1]))
    # Luck that all rungs share does not change the choice.
    luck = np.vstack([draws, -draws]) @ (spread - spread.mean(axis=0)).T
    picks = _rule(rungs, [rung.score for rung in rungs] + luck, curve, settings)
    return max(float(luck[np.arange(len(luck)), picks].mean()), 0.0)


def refine(
    curve: Curve, evaluator: Evaluator, settings: Settings, *, frugal: bool
) -> Iterator[Curve]:
    """Yield the curve with sizes between the chosen one and its neighbours, by bisection.

    A ``frugal`` search only looks for the edge of a cliff, or for what a tolerance allows.
    """
    while chosen := choose(curve, settings):
        if not curve.is_whole(chosen):
            yield (curve := curve.with_size(evaluator, chosen.ranking, chosen.size))
            continue
        others = [rung for rung in curve.rungs if rung.ranking == chosen.ranking]
        others.sort(key=lambda rung: rung.size)
        below = [rung for rung in others if curve.space.min_weight <= rung.size < chosen.size][-1:]
        above = [rung for rung in others if chosen.size < rung.size <= curve.space.max_weight][:1]
        if frugal:
            above = []
            if settings.tolerance is None:
                below = [rung for rung in below if _is_cliff(rung, chosen, curve.span)]
        # A gap of a tenth of the size is not worth another round.
        sizes = [r.size for r in below + above if abs(r.size - chosen.size) > 1 + chosen.size // 10]
        if not sizes:
            return
        for size in sizes:
            curve = curve.with_size(evaluator, chosen.ranking, (size + chosen.size) // 2)
        yield curve


def is_borne_out(curve: Curve, chosen: Rung, evaluator: Evaluator, start: Mask) -> bool:
    """Tell whether all folds give ``start`` the score that the curve's first folds promise.

    They will not if the table is in some order, and a column matters in its later rows only.
    """
    n_folds = len(curve.whole.results)
    if curve.n_folds >= n_folds:
        return True
    results = score_folds(evaluator, [start] * n_folds)
    actual = chosen._replace(estimate=curve.errors(results))
    # Folds that differ more than their rows account for may differ at the other sizes too.
    whole = curve.whole.estimate
    alike = np.linalg.norm(whole.by_fold) <= _UNEVEN * whole.error
    return bool(alike and not actual.clearly_under(chosen))


def _is_cliff(lower: Rung, upper: Rung, span: float) -> bool:
    loss = upper.score - lower.score
    return lower.clearly_under(upper) and loss > _CLIFF * span


def _by_expense(curve: Curve, settings: Settings) -> list[Rung]:
    """Return the allowed rungs, the cheapest or smallest first, and of equals the best."""
    prices = curve.space.prices
    handling = HANDLING * prices.amounts.sum() / curve.space.n_bits if prices else 0.0
    handling *= settings.tolerance is None  # A tolerance asks for the very cheapest.
    # A size that got only one fold has clearly lost score, so only a tolerance can choose it.
    return sorted(
        (one for one in curve.allowed() if curve.is_whole(one) or settings.tolerance is not None),
        key=lambda rung: (rung.price + handling * rung.size, rung.size, -rung.score),
    )


def _rule(rungs: list[Rung], scores: Floats, curve: Curve, settings: Settings) -> Indices:
    """Return the position of the first rung that is good enough, for each row of ``scores``."""
    spread = residuals([rung.estimate for rung in rungs])
    paired = np.linalg.norm(spread[:, None] - spread, axis=2)
    whole = curve.whole.estimate
    automatic = settings.tolerance is None and settings.size_penalty == "auto"
    # Where a limit costs score already, no further column is given up for the sake of size.
    tight = automatic and max(rung.score for rung in rungs) < whole.score - NEGLIGIBLE * whole.error
    if automatic:
        doubts = paired[max(range(len(rungs)), key=lambda i: (rungs[i].size, rungs[i].score))]
        # The largest size gets the least doubt of any other, not none: a model such as a single
        # tree changes with any column, so it is no surer with all of them.
        least = doubts[doubts > 0].min() if doubts.any() and not tight else 0
        scores = scores - _CAUTION * np.maximum(doubts, least)
    elif settings.tolerance is None:
        scores = scores - settings.size_penalty * np.array([rung.size for rung in rungs])
    best = scores.max(axis=1, keepdims=True)
    enough = best - TIE * curve.span
    if automatic and not tight:
        top = (scores >= enough).argmax(axis=1)
        slack = _SLACK * paired[top] + NEGLIGIBLE * np.linalg.norm(spread[top], axis=1)[:, None]
        enough = enough - np.minimum(slack, _MAX_LOSS * curve.span)
    elif settings.tolerance is not None:
        enough = np.fmin(enough, curve.whole.score - settings.tolerance)
    return (scores >= enough).argmax(axis=1)
