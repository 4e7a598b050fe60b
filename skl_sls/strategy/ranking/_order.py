"""An order of the features, and how a model's importances improve it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._types import Floats, Indices, Mask
from ...search import mask_of

#: Gives, for a set of bits, a factor on each bit's merit: less for a dear or a doubtful one.
Discount = Callable[[Mask], Floats]

#: How much of a feature's merit carries over to the next round, which evens out the noise.
MEMORY = 0.3


@dataclass(frozen=True)
class Order:
    """Bits, best first. One with a ``discount`` learns from each fit: recursive elimination."""

    bits: Indices
    discount: Discount | None = None
    merits: Floats | float = 0.0

    def after(self, size: int, importances: Floats | None) -> "Order":
        """Return the order after a model was fitted on the first ``size`` bits."""
        if self.discount is None or importances is None:
            return self
        merits = importances / (importances.sum() or 1) + MEMORY * self.merits
        head = self.bits[:size]
        worth = merits * self.discount(mask_of(head, len(importances)))
        bits = np.append(head[np.argsort(-worth[head], kind="stable")], self.bits[size:])
        return Order(bits, self.discount, merits)


def consensus(orders: list[Order]) -> Order:
    """Return the order by the mean logarithm of the places, where the first places weigh most."""
    places = np.log1p([order.bits.argsort() for order in orders]).mean(axis=0)
    merits = sum(order.merits for order in orders) / len(orders)
    return Order(places.argsort(kind="stable"), orders[0].discount, merits)


def lead(order: Indices, first: Indices) -> Indices:
    """Return ``order`` with the bits of ``first`` at its head."""
    return pd.unique(np.append(first, order))
