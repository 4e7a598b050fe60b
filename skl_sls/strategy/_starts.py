"""The subsets that a search scores before its first step."""

from collections.abc import Iterator

import numpy as np

from .._types import Indices, Mask
from ..search import ITSELF, Gate, flipped
from ._effort import Effort

#: The ladder goes at least this high.
_MIN_HEIGHT = 32


def ladder(gate: Gate, ranks: Indices, effort: Effort, few: int | None) -> Iterator[Mask]:
    """Yield top-k subsets for doubling k, then for sizes around the best; at most ``few`` + 1.

    ``ranks`` holds each bit's place, and may be changed. The gate must score a subset before the
    next is asked for.
    """
    low, high = gate.space.min_weight, gate.space.max_weight
    if few is not None:
        high = max(low, min(high, few + 1))
    if low == 1 and high > 1:
        # One column that makes the estimator fail would spoil every rung, so it goes last.
        yield ranks == 0
        if _score(gate, ranks == 0) == -np.inf:
            yield ranks == 1
            if _score(gate, ranks == 1) > -np.inf:
                ranks[:] = (ranks - 1) % len(ranks)
    size, scores = low, {}
    while True:
        yield ranks < size
        scores[size] = _score(gate, ranks < size)
        best = max(scores, key=scores.__getitem__)
        # Large subsets cost the most, so stop once they have long ceased to help.
        past = size >= max(_MIN_HEIGHT, best * effort.past_best) and np.isfinite(scores[best])
        if past or size == high:
            break
        size = min(max(2 * size, 1), high)
    for factor in effort.between:
        yield ranks < np.clip(round(best * factor), low, high)


def grow_small_subsets(gate: Gate, ranks: Indices, effort: Effort) -> None:
    """Run a few rounds of forward selection among the top of a ranking.

    That fills the front at small sizes, and passes over the near copies that a ranking keeps.
    """
    order = ranks.argsort()
    mask = ranks < max(gate.space.min_weight - 1, 0)
    for _ in range(min(effort.small_sizes, gate.space.max_weight - int(mask.sum()))):
        flips = order[~mask[order]][: effort.small_tries]
        values = gate.values(mask, flips, "start")
        if values.max() == -np.inf:
            return
        mask = flipped(mask, flips[values.argmax()])


def _score(gate: Gate, mask: Mask) -> float:
    return float(np.fmax(gate.history.rows["score"][gate.rows(mask, ITSELF)[0]], -np.inf))
