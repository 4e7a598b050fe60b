"""The bit strings that a search may visit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp

from .._types import Floats, Indices, Mask
from ._objective import ITSELF, flipped
from ._prices import Prices
from ._rules import Rule, fill

#: Up to this many bits, the strings within a price limit are counted one by one.
_COUNTABLE_BITS = 16


@dataclass(frozen=True)
class Space:
    """Strings of ``n_bits`` within bounds on their weight and price, and that obey all rules."""

    n_bits: int
    min_weight: int
    max_weight: int
    prices: Prices | None = None
    max_price: float = np.inf
    #: The cheap ones first.
    rules: tuple[Rule, ...] = ()

    @cached_property
    def size(self) -> float:
        """The number of strings, or a bound on it; infinite where no search could see them all."""
        if self.prices and self.max_price < np.inf and self.n_bits <= _COUNTABLE_BITS:
            codes, prices = np.arange(2**self.n_bits), self.prices
            members = np.bincount(prices.bundles, 2.0**prices.bits, len(prices.amounts)).astype(int)
            totals = prices.fixed + ((codes[:, None] & members) > 0) @ prices.amounts
            weights = sum(codes >> bit & 1 for bit in range(self.n_bits))
            sized = (self.min_weight <= weights) & (weights <= self.max_weight)
            return int(np.count_nonzero(sized & self.affords(totals)))
        log_size = logsumexp(self._log_counts())
        return round(np.exp(log_size)) if log_size < 20 else np.inf

    def subsets(self) -> Iterator[Mask]:
        """Yield every string of a small space."""
        return filter(self.allows, self.candidates())

    def candidates(self) -> Iterator[Mask]:
        """Yield every string whose weight is within the bounds."""
        for weight in range(self.min_weight, self.max_weight + 1):
            for bits in combinations(range(self.n_bits), weight):
                yield mask_of(np.array(bits, dtype=np.intp), self.n_bits)

    def affords(self, price: Any) -> Any:
        """Tell whether a price is within the limit, as 0.1 + 0.2 is within 0.3."""
        return price <= self.max_price * (1 + 1e-12)

    def allows(self, mask: Mask) -> bool:
        """Tell whether a string is in the space."""
        return bool(np.count_nonzero(mask) >= self.min_weight and self.obstacle(mask) is None)

    def obstacle(self, mask: Mask) -> Rule | str | None:
        """Return a rule or a limit that a string breaks, other than the least weight."""
        if np.count_nonzero(mask) > self.max_weight:
            return "weight"
        if self.prices and not self.affords(self.prices.of(mask)):
            return "price"
        return next((rule for rule in self.rules if not rule(mask)), None)

    @cached_property
    def example(self) -> Indices | None:
        """The bits of a light string that is allowed, if one can be found."""
        return fill(self, np.arange(self.n_bits), self.min_weight)

    def neighbours(self, mask: Mask, rng: np.random.Generator) -> tuple[Mask, Indices]:
        """Return a base and the flips of it that lead to neighbours within the limits.

        The base is ``mask`` itself, or for `swaps` it lacks one random bit. A string swaps if no
        single flip is allowed, and half of the time if the price limit or a rule may forbid some.
        The rules are left to the gate, which tests only the neighbours that a step looks at.
        """
        weight = np.count_nonzero(mask)
        flips = np.flatnonzero(np.where(mask, weight > self.min_weight, weight < self.max_weight))
        within = self.affordable(mask, flips)
        hindered = within.size < flips.size or self.rules
        if weight and (not within.size or (hindered and rng.random() < 0.5)):
            return self.swaps(mask, rng.choice(np.flatnonzero(mask)))
        return mask, within if within.size else ITSELF

    def swaps(self, mask: Mask, bit: int | np.integer) -> tuple[Mask, Indices]:
        """Return ``mask`` without ``bit``, and the bits that may take its place, or else itself."""
        base = flipped(mask, int(bit))
        flips = self.affordable(base, np.flatnonzero(~mask))
        return base, flips if flips.size else np.array([bit])

    def fill(self, order: Indices) -> Indices:
        """Return the bits of ``order`` that join in turn, passing over what breaks a limit.

        There are none if no string is found that obeys the rules.
        """
        if self.rules:
            found = fill(self, order, self.max_weight)
            return order[:0] if found is None else found
        taken = self._take(order)
        if len(taken) >= self.min_weight:
            return taken
        # The first bits cost too much to reach min_weight. Drop some, and fill up with cheap ones.
        while True:
            taken = taken[:-1]
            again = self._take(pd.unique(np.concatenate([taken, self.cheapest, order])))
            if len(again) >= self.min_weight:
                return again

    @cached_property
    def cheapest(self) -> Indices:
        """The bits of the cheapest string that is heavy enough, whether or not it is affordable."""
        assert self.prices
        return np.flatnonzero(self.prices.cheapest(self.n_bits, self.min_weight))

    def _take(self, order: Indices) -> Indices:
        if self.prices is None:
            return order[: self.max_weight]
        while True:
            count = np.count_nonzero(self.affords(self.prices.along(order, self.n_bits)))
            if count >= min(len(order), self.max_weight):
                return order[: self.max_weight]
            rest = self.affordable(mask_of(order[:count], self.n_bits), order[count + 1 :])
            order = np.append(order[:count], rest)

    def affordable(self, base: Mask, flips: Indices) -> Indices:
        """Return the flips of ``base`` that stay within the price limit."""
        if self.prices is None:
            return flips
        return flips[self.affords(self.prices.of(base) + self.prices.changes(base)[flips])]

    def draw_weight(self, density: float, rng: np.random.Generator) -> int:
        """Draw the weight of an allowed string whose bits are set with chance ``density``."""
        chances = _weight_cdf(self.n_bits, self.min_weight, self.max_weight, density)
        return self.min_weight + int(chances.searchsorted(rng.random(), "right"))

    def _weights(self) -> Indices:
        return np.arange(self.min_weight, self.max_weight + 1)

    def _log_counts(self) -> Floats:
        weights = self._weights()
        return gammaln(self.n_bits + 1) - gammaln(weights + 1) - gammaln(self.n_bits - weights + 1)


@lru_cache(maxsize=8)
def _weight_cdf(n_bits: int, least: int, most: int, density: float) -> Floats:
    space = Space(n_bits, least, most)
    log_odds = space._log_counts() + space._weights() * np.log(density / (1 - density))
    cumulative = np.exp(log_odds - log_odds.max()).cumsum()
    return cumulative / cumulative[-1]


def mask_of(bits: Indices, n_bits: int) -> Mask:
    """Return the string in which ``bits`` are set."""
    mask = np.zeros(n_bits, dtype=bool)
    mask[bits] = True
    return mask


def lead(order: Indices, first: Indices) -> Indices:
    """Return ``order`` with the bits of ``first`` at its head."""
    return pd.unique(np.append(first, order))


def random_subset(n_bits: int, weight: int, seed: int) -> Mask:
    """Return a uniform string of this weight.

    Stored histories hold only the seed, so this uses the raw stream, which NumPy never changes.
    """
    mask = np.zeros(n_bits, dtype=bool)
    if weight:
        mask[np.random.PCG64(seed).random_raw(n_bits).argpartition(weight - 1)[:weight]] = True
    return mask
