"""Column importances from extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

Only the importances are wanted, so no tree is kept, and a node tries a block of adjacent columns
in one vector pass over its rows. scikit-learn's forest would take longer than the whole search.
"""

import numpy as np

from ..._kernel import kernel
from ..._types import Floats, Indices, Singles
from ...search import mask_of
from ._numbers import Numbers
from ._order import MEMORY, Discount

#: A node with fewer rows is not split: its gains would be mostly noise.
_MIN_SPLIT = 10
#: The last round has at most this many features.
_LAST_ROUND = 12
#: Trees in a round, times rows: small tables are noisy, and their trees are cheap.
_TREE_ROWS = 24_000


def rank_by_forest(
    numbers: Numbers, columns: Indices, n_bits: int, discount: Discount, rng: np.random.Generator
) -> Indices:
    """Return the bits of ``columns``, best first, by forests on the better half in turn.

    Columns that matter only together show once the noise around them has thinned out.
    """
    n_rows = len(numbers.weights)
    # Each row comes about as often as its weight says.
    rows = numbers.weights.cumsum().searchsorted(np.arange(n_rows) + 0.5).clip(max=n_rows - 1)
    X, bits = numbers.columns(columns, rooted=False)[rows], numbers.bits[columns]
    outputs = [(slots[rows], values[rows]) for slots, values in numbers.outputs]
    n_trees = -(-int(np.clip(_TREE_ROWS // n_rows, 24, 120)) // len(outputs))
    order, merits = np.unique(bits[bits >= 0]), np.zeros(n_bits)
    size = len(order)
    while size:
        inside = mask_of(order[:size], n_bits)
        pool = np.flatnonzero(np.append(inside, True)[bits])
        gains = sum(importances(X.take(pool, axis=1), *one, n_trees, rng) for one in outputs)
        merits = np.bincount(bits[pool] + 1, gains, n_bits + 1)[1:] + MEMORY * merits
        order[:size] = order[np.argsort(-(merits * discount(inside))[order[:size]], kind="stable")]
        size = size // 2 if size > _LAST_ROUND else 0
    return order


def importances(
    X: Singles, slots: Indices, values: Singles, n_trees: int, rng: np.random.Generator
) -> Floats:
    """Return each column's mean reduction of squared error over ``n_trees`` trees.

    The target of row ``i`` is ``values[i]`` in position ``slots[i]`` and zero elsewhere: a class
    as one-hot, which gives the Gini criterion, or a number in the only position.
    """
    n_columns = X.shape[1]
    width = min(n_columns, 8 * int(np.ceil(np.sqrt(n_columns) / 4)))
    left = np.zeros((slots.max() + 1, width), np.float32)
    draws = rng.random((n_trees, 3 * len(X) // 2 + 3), dtype=np.float32)
    total = np.zeros(n_columns)
    # In one fixed order a column would always meet the same rivals.
    for part in np.array_split(draws, min(n_trees, 6)):
        order, gains = rng.permutation(n_columns), np.zeros(n_columns)
        # The first columns come again at the end, so that a block may start anywhere.
        _grow(X.take(np.append(order, order[:width]), axis=1), slots, values, left, part, gains)
        total[order] += gains
    return total / n_trees


@kernel
def _grow(
    X: Singles, slots: Indices, values: Singles, left: Singles, draws: Singles, gains: Floats
) -> None:
    n_rows, (n_slots, width) = len(X), left.shape
    rows = np.arange(n_rows)
    pending = np.empty((n_rows + 1, 2), np.intp)
    totals = np.empty(n_slots, np.float32)
    cuts, counts, scores = np.empty((3, width), np.float32)
    for draw in draws:
        pending[0, 0], pending[0, 1], n_pending, used = 0, n_rows, 1, 0
        while n_pending and used + 3 <= len(draw):
            n_pending -= 1
            start, stop = pending[n_pending]
            size = stop - start
            totals[:] = 0
            error = 0.0
            for row in rows[start:stop]:
                totals[slots[row]] += values[row]
                error += values[row] ** 2
            explained = (totals**2).sum() / size
            if error - explained < 1e-4 * error or error == 0:
                continue

            # Cutting between two of the node's rows follows the data, whatever its outliers.
            first = int(np.float64(draw[used]) * len(gains))
            one = X[rows[start + int(np.float64(draw[used + 1]) * size)], first:]
            other = X[rows[start + int(np.float64(draw[used + 2]) * size)], first:]
            used += 3
            for j in range(width):
                cuts[j] = (one[j] + other[j]) * np.float32(0.5)
                counts[j] = scores[j] = 0
            left[:] = 0
            for row in rows[start:stop]:
                x, sums, value = X[row, first:], left[slots[row]], values[row]
                for j in range(width):
                    below = np.float32(x[j] <= cuts[j])
                    counts[j] += below
                    sums[j] += below * value
            for slot in range(n_slots):
                total, sums = totals[slot], left[slot]
                if total or n_slots == 1:
                    share = total / np.float32(size)
                    for j in range(width):
                        scores[j] += (sums[j] - share * counts[j]) ** 2

            best, gain = -1, 0.0
            for j in range(width):
                spread = counts[j] * (size - counts[j]) / size
                if spread > 0 and scores[j] > gain * spread:
                    best, gain = j, scores[j] / spread
            if best < 0:
                continue
            gains[(first + best) % len(gains)] += gain
            middle = start
            for place in range(start, stop):
                row = rows[place]
                rows[place], rows[middle] = rows[middle], row
                middle += X[row, first + best] <= cuts[best]
            for low, high in ((start, middle), (middle, stop)):
                if high - low >= _MIN_SPLIT:
                    pending[n_pending, 0], pending[n_pending, 1] = low, high
                    n_pending += 1
