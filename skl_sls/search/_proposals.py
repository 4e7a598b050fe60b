"""Which neighbours a step looks at."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._types import Floats, Indices, Mask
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
    #: If given, no other bit is added while there is another way to go.
    pool: Mask | None = None

    def __call__(self, mask: Mask, count: int, rng: np.random.Generator) -> tuple[Mask, Indices]:
        base, flips = self.space.neighbours(mask, rng)
        if self.pool is not None and (near := (base | self.pool)[flips]).any():
            flips = flips[near]
        if count == 1:
            return base, flips[rng.integers(len(flips))][None]
        return base, rng.choice(flips, min(count, len(flips)), replace=False)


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
