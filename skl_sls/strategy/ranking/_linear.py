"""Rankings for linear models: forward and backward selection for a ridge fit of the target."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ..._types import Floats, Indices, Singles
from ...search import mask_of
from ._order import Discount

#: Penalties, as shares of the rows. The heavy one spreads the choice over correlated columns, which
#: helps on noisy tables; the light one finds what only several columns together show.
HEAVY, LIGHT = 0.3, 0.003
#: Later columns are ranked all at once, by what they would add to these.
MAX_STEPS = 256


class RidgeProblem:
    """The products of standardised columns ``X`` and a target. ``bits`` is -1 for fixed columns."""

    def __init__(self, X: Singles, target: Singles, bits: Indices, n_bits: int) -> None:
        self._gram, self._products = (X.T @ X).astype(float), (X.T @ target).astype(float)
        self._total, self._n_rows = float((target**2).sum()), len(X)
        self._bits, self._n_bits = bits, n_bits

    def forward(self, penalty: float, discount: Discount, steps: int = MAX_STEPS) -> Indices:
        """Return the bits in the order in which they lower the penalised error most."""
        bits, ridge = self._bits, penalty * self._n_rows
        diagonal, products, left = self._gram.diagonal() + ridge, self._products.copy(), self._total
        factor = np.empty_like(self._gram)  # The rows of a Cholesky factor.
        chosen, order, count = np.zeros(self._n_bits, dtype=bool), list[int](), 0
        open_bits, bit = np.unique(bits[bits >= 0]), -1
        while True:
            for column in np.flatnonzero(bits == bit):
                root = np.sqrt(diagonal[column])
                row = (self._gram[column] - factor[:count, column] @ factor[:count]) / root
                effect = products[column] / root
                products -= row[:, None] * effect
                diagonal = np.maximum(diagonal - row**2, ridge)
                factor[count], count, left = row, count + 1, left - effect @ effect
            gains = np.einsum("ij,ij->i", products, products) / diagonal
            merits = self._by_bit(gains, bits, left * (1 - ridge / diagonal)) * discount(chosen)
            if count >= min(steps, self._n_rows // 2) or len(open_bits) <= 1:
                rest = open_bits[np.argsort(-merits[open_bits], kind="stable")]
                return np.append(order, rest).astype(np.intp)
            bit = open_bits[merits[open_bits].argmax()]
            order.append(bit)
            chosen[bit], open_bits = True, open_bits[open_bits != bit]

    def backward(self, penalty: float, discount: Discount, order: Indices) -> Indices:
        """Return ``order`` sorted anew by dropping, in rounds, the bits that are missed least."""
        order, size, ridge = order.copy(), min(len(order), 2 * MAX_STEPS), penalty * self._n_rows
        while size > 1:
            inside = mask_of(order[:size], self._n_bits)
            columns = np.flatnonzero(np.append(inside, True)[self._bits])
            identity, products = np.eye(len(columns)), self._products[columns]
            matrix = self._gram[np.ix_(columns, columns)] + ridge * identity
            inverse = cho_solve(cho_factor(matrix, check_finite=False), identity)
            weights, diagonal = inverse @ products, inverse.diagonal()
            left = self._total - (weights * products).sum()
            losses = (weights**2).sum(axis=1) / diagonal
            merits = self._by_bit(losses, self._bits[columns], left * (1 - ridge * diagonal))
            merits = (merits * discount(inside))[order[:size]]
            order[:size] = order[np.argsort(-merits, kind="stable")]
            size -= size // 6 + 1
        return order

    def _by_bit(self, gains: Floats, bits: Indices, luck: Floats) -> Floats:
        """Add up the gains of each bit's columns, less what all but one would gain by luck."""
        widths, sums, lucks = (
            np.bincount(bits + 1, values, self._n_bits + 1)[1:] for values in (None, gains, luck)
        )
        widths = np.maximum(widths, 1)
        return np.maximum(sums - lucks / self._n_rows * (1 - 1 / widths), sums / widths)
