"""Float32 upper bounds on one subset's distances from the test rows to the training rows."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from ...._kernel import kernel
from ...._types import Floats, Indices, Mask, Singles
from ....search import flipped
from ._distances import add_columns, gather, term
from ._shortlist import LARGEST, ROUNDING
from ._simd import WIDTH


@kernel
def _account(
    values: Floats, signs: Floats, power: int, size: Floats, slack: Floats, spread: Floats
) -> Floats:
    """Update the rows' sizes and slacks, add to the columns' spreads, and return the new slack."""
    needed = np.zeros(len(size))
    for c in range(len(signs)):
        # Flipping this column in float32 can be off by 14 roundings of the two rows' sizes.
        total, sign, charge = 0.0, signs[c], 14 * ROUNDING * max(signs[c], 0.0)
        for i in range(len(size)):
            share = term(values[c, i], power)
            size[i] += sign * share
            needed[i] += charge * share
            total += share
        spread[c] += total
    for i in range(len(size)):
        # Storing the new distance in float32 can be off by 2 more.
        needed[i] += 2 * ROUNDING * abs(size[i])
        slack[i] += needed[i]
    return needed


class Bounds:
    """The bounds, kept for as many test rows as fit in ``memory`` and computed anew for the rest.

    A row's *size* is its distance from the centre of the data, and its *slack* is the most that
    rounding can take off its distances. A bound is a distance plus the slacks of its two rows.
    """

    def __init__(self, X_train: Floats, X_test: Floats, power: int, memory: int) -> None:
        self.X_train, self.X_test, self._power = X_train, X_test, power
        self.centre = X_train.mean(axis=0)
        padded = -(-len(X_train) // WIDTH) * WIDTH
        fitting = memory // (4 * padded)
        self._block_rows = min(max(fitting // 16, 1), 128)
        self._kept = np.empty((min(len(X_test), fitting * 3 // 4), padded), np.float32)
        #: By column, once it has been chosen: the sum of the rows' distances from the centre.
        self._spread = np.zeros(X_train.shape[1])
        self._forget()

    def _forget(self) -> None:
        self.mask = np.zeros(len(self.centre), dtype=bool)
        self.columns: Indices = np.empty(0, np.intp)
        #: By row, test rows first: its distance from the centre, and its slack.
        self._size, self.slack = np.zeros((2, len(self.X_test) + len(self.X_train)))
        #: A column so large that its rounding errors exceed the other columns' distances, if any.
        self.dominant: int | None = None
        #: Whether float32 can hold the distances.
        self.in_range = True
        self._clear(self._kept)

    def _clear(self, bounds: Singles) -> None:
        bounds[:, : len(self.X_train)] = 0
        bounds[:, len(self.X_train) :] = np.inf

    def move(self, base: Mask) -> None:
        """Update the bounds to those of ``base``, or start afresh if that is better."""
        columns, changed = base.nonzero()[0], (base != self.mask).nonzero()[0]
        if not len(changed):
            return
        if len(changed) > len(columns) or not self.in_range:
            self._forget()
            changed = columns
        n_test, signs, spread = len(self.X_test), base[changed] * 2.0 - 1, np.zeros(len(changed))
        test = gather(self.X_test, changed, self.centre)
        train = gather(self.X_train, changed, self.centre)
        offsets = (
            _account(test, signs, self._power, self._size[:n_test], self.slack[:n_test], spread),
            _account(train, signs, self._power, self._size[n_test:], self.slack[n_test:], spread),
        )
        self._spread[changed] = spread
        spread = self._spread[columns]
        total = spread.sum()
        # Many moves, or the loss of a column that dwarfed the rest, leave the bounds too loose.
        if (
            len(self.columns)
            and self.slack.sum() > (32 + 8 * len(columns) ** 0.5) * ROUNDING * total
        ):
            self._forget()
            self.move(base)
            return
        self.mask, self.columns, self.in_range = base.copy(), columns, bool(total < LARGEST)
        if self.in_range:
            add_columns(self._kept, test, train, signs, self._power, offsets)
        widest = spread.argmax() if len(columns) > 1 else None
        dominates = widest is not None and spread[widest] > 0.99 * min(total, 1e300)
        self.dominant = int(columns[widest]) if dominates else None

    def blocks(self) -> Iterator[tuple[int, Singles]]:
        """Yield the first test row and the bounds of each block of test rows."""
        yield 0, self._kept
        n_test = len(self.X_test)
        if len(self._kept) == n_test:
            return
        train, signs = gather(self.X_train, self.columns, self.centre), np.ones(len(self.columns))
        space = np.empty((self._block_rows, self._kept.shape[1]), np.float32)
        for first in range(len(self._kept), n_test, len(space)):
            rows = slice(first, min(first + len(space), n_test))
            test = gather(self.X_test[rows], self.columns, self.centre)
            block = space[: rows.stop - first]
            self._clear(block)
            offsets = self.slack[rows], self.slack[n_test:]
            add_columns(block, test, train, signs, self._power, offsets)
            yield first, block

    def without(self, column: int) -> Bounds:
        """Return fresh bounds, which keep no rows, for this subset less a column."""
        other = copy(self)
        other._kept, other._spread = self._kept[:0], self._spread.copy()
        other._forget()
        other.move(flipped(self.mask, column))
        return other
