"""What is taken off a subset's score."""

from dataclasses import dataclass

import numpy as np

from .._types import Floats, Indices, Mask
from ._objective import weights_after
from ._prices import Prices


@dataclass(frozen=True)
class Penalty:
    """So much for each bit, and so much for each unit of price."""

    per_bit: float = 0.0
    per_price: float = 0.0
    prices: Prices | None = None

    def __call__(self, base: Mask, flips: Indices) -> Floats:
        """Return the charge for ``base`` with each flip."""
        charges = np.multiply(self.per_bit, weights_after(base, flips), dtype=float)
        if self.prices is None:
            return charges
        return charges + self.per_price * (self.prices.of(base) + self.prices.changes(base)[flips])
