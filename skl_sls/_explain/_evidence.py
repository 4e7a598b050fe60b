"""Which subsets to score for the evidence, and what their scores say of each feature."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._types import Floats, Indices, Mask
from ..strategy import Estimate
from ._likeness import Likeness
from ._scores import Scores

#: A difference of this many paired errors is clear.
CLEAR = 2.0
#: A feature that holds this share of another's variance can stand in for it without more proof.
_ALIKE = 0.5
#: So many of the best additions are scored again, for errors from the rows.
_CLOSER_LOOK = 50


class Plan(NamedTuple):
    """The subsets to score, beside the selected one less each of its features."""

    additions: list[int]
    #: By selected feature, the others to flip once it is dropped.
    swaps: dict[int, list[int]]

    def size(self) -> int:
        """Return their number."""
        return len(self.additions) + sum(map(len, self.swaps.values()))


class Figures(NamedTuple):
    """By feature. NaN, or -1 for a substitute, stands for none or for not tried."""

    loss: Floats
    gain: Floats
    error: Floats
    substitute: Indices
    swap_loss: Floats


def make_plan(bits: Mask, order: Indices, alike: Likeness, budget: float, *, add_all: bool) -> Plan:
    """Spend ``budget`` on the likeliest swaps, and a quarter or the rest on the top of ``order``.

    With ``add_all``, every addition is scored on top of it.
    """
    others, worth = order[~bits[order]], dict[tuple[int, int], float]()
    for bit, partners in alike.items():
        for place, (partner, share) in enumerate(partners.items()):
            # Each feature's first choice comes before most second choices.
            value = share / (1 + place) ** 2
            if not bits[bit]:
                worth.setdefault((partner, bit), value * 1e-6)
            elif not bits[partner]:
                worth[bit, partner] = value
            elif share < _ALIKE:  # Dropping both only shows whether one covers for the other.
                worth[bit, partner] = value / 4
    pairs = sorted(worth, key=lambda pair: -worth[pair])
    spared = 0 if add_all else min(len(others), np.ceil((min(budget, 1e9) - 1) / 4))
    pairs = pairs[: int(min(budget - spared, len(pairs)))]
    swaps = defaultdict(list)
    for dropped, other in pairs:
        swaps[dropped].append(other)
    count = len(others) if add_all else int(min(budget - len(pairs), len(others)))
    return Plan(others[:count].tolist(), dict(swaps))


def gather(scores: Scores, bits: Mask, plan: Plan, *, refits: bool) -> None:
    """Score the plan, the most telling subsets first."""
    scores.by_row([bit] for bit in np.flatnonzero(bits).tolist())
    for dropped, others in plan.swaps.items():
        scores.quickly((dropped,), others)
    scores.quickly((), plan.additions)
    if not refits:
        found = {bit: one.score for bit in plan.additions if (one := scores.get(bit))}
        scores.by_row([bit] for bit in sorted(found, key=lambda bit: -found[bit])[:_CLOSER_LOOK])


def figures(
    scores: Scores, bits: Mask, alike: Likeness, allows: Callable[[int, int], bool]
) -> Figures:
    """Return what the scores so far say. ``allows`` tells whether a swap obeys the rules."""
    base = scores.get()
    assert base
    change, error, swap_loss = np.full((3, len(bits)), np.nan)
    substitute = np.full(len(bits), -1)
    for bit in range(len(bits)):
        if flipped := scores.get(bit):
            change[bit], error[bit] = flipped.score - base.score, scores.error(flipped - base)
        swaps = {}
        for partner, share in alike.get(bit, {}).items():
            out, other = (bit, partner) if bits[bit] else (partner, bit)
            if share >= _ALIKE or _makes_up_for(scores, bits, out, other):
                swaps[partner] = scores.get(out) if bits[other] else scores.get(out, other)
        if swaps:
            # A feature that was left out is covered by what is most like it.
            best = _best_allowed(bit, swaps, allows) if bits[bit] else next(iter(swaps))
            substitute[bit] = best
            swap_loss[bit] = base.score - swap.score if (swap := swaps[best]) else np.nan
    loss, gain = np.where(bits, 0 - change, np.nan), np.where(bits, np.nan, change)
    return Figures(loss, gain, error, substitute, swap_loss)


def _makes_up_for(scores: Scores, bits: Mask, out: int, other: int) -> bool:
    """Tell whether ``other`` is worth clearly more once the selected feature ``out`` is gone."""
    base, dropped, both = scores.get(), scores.get(out), scores.get(out, other)
    if not (base and dropped and both):
        return False
    # An addition that was not tried is taken to gain nothing, as the search left it out.
    extra = (both - dropped) - ((scores.get(other) or base) - base)
    if bits[other]:
        return -extra.score > CLEAR * scores.error(extra)
    return both.score > dropped.score and extra.score > CLEAR * scores.error(extra)


def _best_allowed(
    out: int, swaps: dict[int, Estimate | None], allows: Callable[[int, int], bool]
) -> int:
    """Return the best swap that obeys the rules, or the best of all if none does."""
    left = dict(swaps)
    while left:
        if allows(out, best := _best(left)):
            return best
        del left[best]
    return _best(swaps)


def _best(swaps: dict[int, Estimate | None]) -> int:
    """Return the first that no other clearly beats: the top of many has selection bias."""
    top = max(filter(None, swaps.values()), key=lambda one: one.score, default=None)

    def holds(swap: Estimate | None) -> bool:
        return not top or bool(swap and top.score - swap.score <= CLEAR * (top - swap).error + 1e-9)

    return next(partner for partner, swap in swaps.items() if holds(swap))
