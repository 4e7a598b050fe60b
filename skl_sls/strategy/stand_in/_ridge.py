"""A ridge fit of the target, which ranks by forward selection and scores subsets in closed form."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ..._types import Floats, Indices, Mask, Singles
from ...search import Prices, Space, lead, mask_of, with_needs
from ._protocol import Ranking, Scorer, columns_of, discounts

#: Gives, for a set of bits, a factor on each bit's merit: less for a dear or a doubtful one.
Discount = Callable[[Mask], Floats]

#: The penalty, as a share of the rows. It grows with the columns for each row, where forward
#: selection would soon fit noise: a heavier one spreads the choice over correlated columns.
_PENALTY = 0.005
#: The false discovery rate among the likely bits, and the chance of any among the certain ones.
_LIKELY, _CERTAIN = 0.2, 0.05
#: Later columns are ranked all at once, by what they would add to these.
_MAX_STEPS = 256


class Ridge:
    """A `StandIn` for linear models: the products of standardised columns ``X`` and a target.

    ``bits`` is -1 for included columns. ``order`` has all bits, also those without a column, and
    ``trust`` a factor on each one's gain. With ``keeps_most``, only a few bits may be dropped.
    """

    def __init__(
        self,
        X: Singles,
        target: Singles,
        bits: Indices,
        order: Indices,
        trust: Floats,
        *,
        keeps_most: bool = False,
    ) -> None:
        self._gram, self._products = (X.T @ X).astype(float), (X.T @ target).astype(float)
        self._total, self._n_rows = float((target**2).sum()), len(X)
        self._bits, self._n_bits = bits, len(order)
        self._penalty = _PENALTY * max(len(order) / len(X), 1) ** 2
        self._order, self._trust, self._keeps_most = order, trust, keeps_most

    def rank(self, prices: Prices | None) -> Ranking:
        """Rank by forward selection, or by elimination if it is the last to go that matter."""
        discount = partial(self._discount, prices)
        first, gains = self.forward(discount, Space(self._n_bits, 0, self._n_bits))
        if self._keeps_most:
            first = self.backward(first, discount)
        return Ranking(lead(self._order, first), self._supported(gains))

    def rank_again(self, ranking: Ranking, prices: Prices | None, space: Space) -> Ranking:
        """Rank by forward selection within ``space``."""
        first, gains = self.forward(partial(self._discount, prices), space)
        return Ranking(lead(ranking.order, first), self._supported(gains))

    def _discount(self, prices: Prices | None, mask: Mask) -> Floats:
        return self._trust * discounts(prices, mask)

    def scorer(self, pool: Indices) -> Scorer:
        """Return a scorer for the subsets of ``pool``."""
        columns = columns_of(mask_of(pool, self._n_bits), self._bits)
        gram = self._gram[np.ix_(columns, columns)] + self._penalty * self._n_rows * np.eye(
            len(columns)
        )
        # A doubtful column is penalised until it alone explains only its trusted share.
        trust = np.append(self._trust, 1)[self._bits[columns]]
        gram[np.diag_indices_from(gram)] /= trust
        return _Scorer(gram, self._products[columns], self._bits[columns])

    def forward(self, discount: Discount, space: Space) -> tuple[Indices, Floats]:
        """Return the bits in the order in which they lower the penalised error most.

        With them come the steps' trusted gains, in units of the variance that is left.
        """
        bits, ridge = self._bits, self._penalty * self._n_rows
        diagonal, products, left = self._gram.diagonal() + ridge, self._products.copy(), self._total
        factor = np.empty_like(self._gram)  # The rows of a Cholesky factor.
        chosen, order, count = np.zeros(self._n_bits, dtype=bool), list[int](), 0
        open_bits, bit, steps = np.unique(bits[bits >= 0]), -1, list[float]()
        queue, barred = list[int](), list[int]()
        while True:
            for column in np.flatnonzero(bits == bit):
                root = np.sqrt(diagonal[column])
                row = (self._gram[column] - factor[:count, column] @ factor[:count]) / root
                effect = products[column] / root
                products -= row[:, None] * effect
                diagonal = np.maximum(diagonal - row**2, ridge)
                factor[count], count, left = row, count + 1, left - effect @ effect
            gains = np.einsum("ij,ij->i", products, products) / diagonal
            gains = self._by_bit(gains, bits, left * (1 - ridge / diagonal))
            merits = gains * discount(chosen)
            is_full = count >= min(_MAX_STEPS, self._n_rows // 2) or len(order) >= space.max_weight
            while len(open_bits) and not (queue or is_full):
                bit = int(open_bits[merits[open_bits].argmax()])
                queue = with_needs(space.rules, order, [bit]) if space.rules else [bit]
                if space.rules and space.obstacle(mask_of(np.array(order + queue), self._n_bits)):
                    queue, open_bits = [], open_bits[open_bits != bit]
                    barred.append(bit)
            if not queue:
                rest = open_bits[np.argsort(-merits[open_bits], kind="stable")]
                return np.array([*order, *rest, *barred], dtype=np.intp), np.array(steps)
            bit = queue.pop(0)
            order.append(bit)
            variance = max(left, 1e-12) / ((self._n_rows - count) * products.shape[1])
            steps.append(gains[bit] * self._trust[bit] / variance)
            chosen[bit], open_bits = True, open_bits[open_bits != bit]

    def _supported(self, gains: Floats) -> list[int]:
        """Return after how many steps the gains are furthest above what chance would give.

        A step's bar is that of Benjamini and Hochberg for a likely bit, and of Bonferroni for a
        certain one. With more columns than rows, chance hides too much for any size to stand out.
        """
        if self._n_bits > self._n_rows:
            return []
        counts, n_outputs = [], self._products.shape[1]
        for chances in _LIKELY * np.arange(1, len(gains) + 1), _CERTAIN:
            excess = gains - chdtri(n_outputs, chances / self._n_bits)
            counts.append(max(int(np.append(0, excess).cumsum().argmax()), 1))
        return counts

    def backward(self, order: Indices, discount: Discount | None = None) -> Indices:
        """Return ``order`` sorted anew by dropping, in rounds, the bits that are missed least."""
        order, size, ridge = (
            order.copy(),
            min(len(order), 2 * _MAX_STEPS),
            self._penalty * self._n_rows,
        )
        while size > 1:
            inside = mask_of(order[:size], self._n_bits)
            columns = columns_of(inside, self._bits)
            matrix = self._gram[np.ix_(columns, columns)] + ridge * np.eye(len(columns))
            inverse, products = np.linalg.inv(matrix), self._products[columns]
            weights, diagonal = inverse @ products, inverse.diagonal()
            left = self._total - (weights * products).sum()
            losses = (weights**2).sum(axis=1) / diagonal
            merits = self._by_bit(losses, self._bits[columns], left * (1 - ridge * diagonal))
            merits = (merits * (discount(inside) if discount else self._trust))[order[:size]]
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


class _Scorer(NamedTuple):
    """A `Scorer` by how much of the target a subset explains."""

    gram: Floats
    products: Floats
    bits: Indices

    def __call__(self, mask: Mask) -> float:
        columns = columns_of(mask, self.bits)
        products, gram = self.products[columns], self.gram[columns][:, columns]
        return float((products * np.linalg.solve(gram, products)).sum())

    def promise(self, mask: Mask) -> Floats:
        """Return what each bit's columns would explain of the rest, each by itself."""
        columns = columns_of(mask, self.bits)
        rows = self.gram[columns]
        solved = np.linalg.solve(rows[:, columns], rows)
        left = np.maximum(self.gram.diagonal() - (rows * solved).sum(axis=0), 1e-12)
        gains = ((self.products - solved.T @ self.products[columns]) ** 2).sum(axis=1) / left
        return np.bincount(self.bits + 1, gains, len(mask) + 1)[1:].astype(float)
