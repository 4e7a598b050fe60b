"""A ranking that begins with the bits that can join under the rules."""

from dataclasses import replace

import numpy as np

from .._types import Indices, Mask
from ..search import Prices, Rule, Space, fill, lead, mask_of
from .stand_in import Ranking, StandIn

#: Under rules, a ranking is followed this far beyond its supported bits.
_BEYOND = 24
#: So many bits at the top are each tried for whether they stand in the way of better ones.
_SUSPECTS = 3


def rank_by_rules(stand_in: StandIn, prices: Prices | None, space: Space) -> Ranking:
    """Return the stand-in's ranking, made again if the rules forbid its supported bits."""
    ranking = stand_in.rank(prices)
    if not space.rules:
        return ranking
    space = reach(ranking, replace(space, prices=None, max_price=np.inf))
    head = ranking.order[: max(ranking.supported, default=_BEYOND)]
    # A function may forbid a set for what it lacks, which says nothing against any of its bits.
    lasting = replace(space, min_weight=0, rules=tuple(r for r in space.rules if r.lasting))
    if lasting.rules and lasting.obstacle(mask_of(head[: space.max_weight], space.n_bits)):
        barred = _in_the_way(stand_in, head, lasting)
        rule = Rule("", lambda mask: not mask[barred].any())
        ranking = stand_in.rank_again(
            ranking, prices, replace(lasting, rules=(rule, *lasting.rules))
        )
        stays = ~np.isin(ranking.order, barred)
        counts = [int(stays[:count].sum()) for count in ranking.supported]
        ranking = Ranking(lead(ranking.order, ranking.order[stays]), counts)
    return obeying(ranking, space)


def obeying(ranking: Ranking, space: Space) -> Ranking:
    """Return a ranking in which the bits that break a rule come after the others."""
    if not space.rules:
        return ranking
    taken = reach(ranking, replace(space, prices=None, max_price=np.inf)).fill(ranking.order)
    places = ranking.order.argsort()[taken]
    # A bit that a supported one needs comes before it.
    counts = [int(np.flatnonzero(np.append(True, places < n))[-1]) for n in ranking.supported]
    return Ranking(lead(ranking.order, taken), [max(count, 1) for count in counts])


def reach(ranking: Ranking, space: Space) -> Space:
    """Return the space up to a size that is worth the tests of its rules."""
    size = max(max(ranking.supported, default=_BEYOND) + _BEYOND, space.min_weight)
    return replace(space, max_weight=int(min(size, space.max_weight)))


def _in_the_way(stand_in: StandIn, head: Indices, space: Space) -> Indices:
    """Return the bits of ``head`` to do without, if its first ones shut out a better set.

    A total may be the best single column, and be correlated with all of its parts.
    """

    def filled(order: Indices) -> Mask:
        bits = fill(space, order, space.max_weight)
        return mask_of(order[:0] if bits is None else bits, space.n_bits)

    first = filled(head)
    suspects = head[first[head]][:_SUSPECTS]
    orders = [stand_in.backward(head), *(head[head != bit] for bit in suspects)]
    masks = [first, *map(filled, orders)]
    score = stand_in.scorer(np.flatnonzero(np.any(masks, axis=0)))
    best = max({mask.tobytes(): mask for mask in masks}.values(), key=score)
    return head[:0] if np.array_equal(best, first) else head[~best[head]]
