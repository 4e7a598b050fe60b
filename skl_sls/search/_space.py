"""The bit strings that a search may visit."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import gammaln, logsumexp

from .._types import Floats, Indices, Mask


@dataclass(frozen=True)
class Space:
    """Strings of ``n_bits`` whose weight, the number of ones, is within bounds."""

    n_bits: int
    min_weight: int
    max_weight: int

    @cached_property
    def size(self) -> float:
        """The number of strings; infinite where no search could see them all."""
        log_size = logsumexp(self._log_counts())
        return round(np.exp(log_size)) if log_size < 20 else np.inf

    def neighbours(self, mask: Mask, rng: np.random.Generator) -> tuple[Mask, Indices]:
        """Return a base and the flips of it that lead to allowed neighbours of ``mask``.

        The base is ``mask`` itself, unless the weight is fixed. Then no single flip is allowed,
        and the neighbours are the swaps of one random bit for any other.
        """
        weight = np.count_nonzero(mask)
        if self.min_weight < weight < self.max_weight:
            return mask, np.arange(self.n_bits)
        if self.min_weight < self.max_weight:
            return mask, np.flatnonzero(mask if weight == self.max_weight else ~mask)
        base = mask.copy()
        base[rng.choice(np.flatnonzero(mask))] = False
        return base, np.flatnonzero(~mask)

    def draw_weight(self, density: float, rng: np.random.Generator) -> int:
        """Draw the weight of an allowed string whose bits are set with chance ``density``."""
        return self.min_weight + int(_weight_cdf(self, density).searchsorted(rng.random(), "right"))

    def _weights(self) -> Indices:
        return np.arange(self.min_weight, self.max_weight + 1)

    def _log_counts(self) -> Floats:
        weights = self._weights()
        return gammaln(self.n_bits + 1) - gammaln(weights + 1) - gammaln(self.n_bits - weights + 1)


@lru_cache(maxsize=8)
def _weight_cdf(space: Space, density: float) -> Floats:
    log_odds = space._log_counts() + space._weights() * np.log(density / (1 - density))
    cumulative = np.exp(log_odds - log_odds.max()).cumsum()
    return cumulative / cumulative[-1]


def random_subset(n_bits: int, weight: int, seed: int) -> Mask:
    """Return a uniform string of this weight.

    Stored histories hold only the seed, so this uses the raw stream, which NumPy never changes.
    """
    mask = np.zeros(n_bits, dtype=bool)
    if weight:
        mask[np.random.PCG64(seed).random_raw(n_bits).argpartition(weight - 1)[:weight]] = True
    return mask
