"""Which neighbours a step looks at."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from .._types import Floats, Indices, Mask
from ._objective import flipped
from ._space import Space


class Proposals(Protocol):
    """Draws neighbours."""

    @property
    def space(self) -> Space:
        """Where the walk may go."""

    def __call__(self, mask: Mask, count: int, rng: np.random.Generator) -> tuple[Mask, Indices]:
        """Return up to ``count`` allowed neighbours of ``mask``, as a base and its flips."""


@dataclass(frozen=True)
class UniformProposals:
    """The paper's: any neighbour is as likely as another."""

    space: Space

    def __call__(self, mask: Mask, count: int, rng: np.random.Generator) -> tuple[Mask, Indices]:
        base, flips = self.space.neighbours(mask, rng)
        if count == 1:
            return base, flips[rng.integers(len(flips))][None]
        return base, rng.choice(flips, min(count, len(flips)), replace=False)


class PromisingProposals:
    """Adds only bits of a ``pool``. Of several neighbours it takes those with the most promise."""

    def __init__(
        self, space: Space, pool: Mask, promise: Callable[[Mask], Floats] | None = None
    ) -> None:
        self.space, self._pool, self._promise = space, pool, promise
        self._known: dict[bytes, Floats] = {}

    def __call__(self, mask: Mask, count: int, rng: np.random.Generator) -> tuple[Mask, Indices]:
        space = self.space
        if np.count_nonzero(mask) == space.max_weight > 0:
            base, flips = space.swaps(mask, rng.choice(np.flatnonzero(mask)))
        else:
            base, flips = space.neighbours(mask, rng)
        if (near := (base | self._pool)[flips]).any():
            flips = flips[near]
        if self._promise is None or count == 1:
            flips = rng.permutation(flips)
        elif count < len(flips):
            if (key := np.packbits(base).tobytes()) not in self._known:
                self._known[key] = np.where(base, -np.inf, self._promise(base))
            flips = flips[np.argsort(-self._known[key][flips], kind="stable")]
        allowed = (flip for flip in flips if space.allows(flipped(base, flip)))
        return base, np.array(list(islice(allowed, count)) or flips[:1], dtype=np.intp)


@dataclass(frozen=True)
class RankedProposals:
    """Adds mostly from the top of a ranking and removes from its bottom. At a limit it swaps."""

    space: Space
    #: Each bit's place in the ranking, from 0.
    ranks: Indices
    #: The cost of an evaluation, by weight.
    costs: Floats

    def __call__(self, mask: Mask, count: int, rng: np.random.Generator) -> tuple[Mask, Indices]:
        weight = int(np.count_nonzero(mask))
        if weight == self.space.max_weight < self.space.n_bits:
            inside = np.flatnonzero(mask)
            (leaving,) = inside[_draw(self.ranks[inside].astype(float) + 1, 1, rng)]
            base, flips = self.space.swaps(mask, leaving)
        else:
            base, flips = self.space.neighbours(mask, rng)
        if count >= len(flips):
            return base, flips
        down, place = base[flips], self.ranks[flips] + (weight + 1.0)
        odds = np.where(down, np.sqrt(place), 1 / (place * np.sqrt(place)))
        # Each direction gets an equal share of the cost, however many flips it has.
        shares = np.bincount(down, odds, minlength=2)
        costs = self.costs[[min(weight + 1, len(base)), max(weight - 1, 0)]]
        if costs.min() > 0 and costs.max() < np.inf:
            shares *= costs / costs.max()
        return base, flips[_draw(odds / shares[down.view(np.int8)], count, rng)]


def _draw(odds: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Return a weighted sample without replacement: the first arrivals of an exponential race."""
    return np.sort((rng.standard_exponential(len(odds)) / odds).argpartition(count - 1)[:count])
