"""What a proposal asks of a stand-in for the user's model."""

from typing import NamedTuple, Protocol

import numpy as np

from ..._types import Floats, Indices, Mask
from ...search import Prices, Space

#: In a ratio of gain to price, every feature costs this share of the mean price besides its own.
#: Otherwise a free column of noise would come before everything.
_HANDLING = 0.05


class Ranking(NamedTuple):
    """All bits, best first, and how many of them the rows speak for."""

    order: Indices
    #: How many are likely to help, and how many are certain to. Empty if the ranking cannot tell.
    supported: list[int]


class Scorer(Protocol):
    """Scores the subsets of a walk. It can be pickled."""

    def __call__(self, mask: Mask) -> float:
        """Return a subset's score."""

    def promise(self, mask: Mask) -> Floats:
        """Return by bit what it might add to a subset, for about the time of one score."""


class StandIn(Protocol):
    """A quick model of some rows. It only proposes: no user sees its scores."""

    def rank(self, prices: Prices | None) -> Ranking:
        """Rank the bits by their gain, or with ``prices`` by their gain for the price."""

    def rank_again(self, ranking: Ranking, prices: Prices | None, space: Space) -> Ranking:
        """Return a ranking in which no bit's gain depends on bits that ``space`` forbids."""

    def scorer(self, pool: Indices) -> Scorer:
        """Return a scorer for the subsets of ``pool``."""

    def backward(self, pool: Indices) -> Indices:
        """Return ``pool`` as a linear model would drop its bits, the last to go first.

        Where each of several proxies beats the columns that it stands for, a ranking and its swaps
        get stuck on the proxies. Beside all of those columns, a linear model has no use for them.
        """


def columns_of(mask: Mask, bits: Indices) -> Indices:
    """Return the columns of a subset. ``bits`` has each column's bit, or -1 if it is included."""
    return np.flatnonzero(np.append(mask, True)[bits])


def handling(prices: Prices | None, n_bits: int) -> float:
    """Return what each feature costs besides its own price."""
    return _HANDLING * float(prices.amounts.sum()) / n_bits if prices else 0.0


def discounts(prices: Prices | None, mask: Mask) -> Floats:
    """Return the factor on each bit's gain, given the bits that are paid for already."""
    extra = handling(prices, len(mask))
    return extra / (prices.shares(mask) + extra) if prices and extra else 1.0 + 0.0 * mask
