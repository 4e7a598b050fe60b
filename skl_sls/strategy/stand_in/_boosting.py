"""Gradient boosting on binned columns, which measures each split on rows that it was not grown on.

No model is kept. Trees grow level by level, and node ``i`` has the children ``2i`` and ``2i + 1``.
With several outputs, a tree is grown for a random mix of them and has a value for each in its
leaves. Indices are cast to unsigned in the hot loops, which spares numba's test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._kernel import inner_kernel, kernel
from ..._types import Floats, Indices, Singles

Bytes = NDArray[np.uint8]
Sums = NDArray[np.int64]
Keys = NDArray[np.int32]
#: What is added to a hessian; a split's least hessian, gain and share; the mean gain of a random
#: split. `_pack` sets the scales.
Limits = tuple[np.float32, np.float32, np.float32, np.float32, np.float32]

#: Columns come in blocks of this many, so that a block's sums for one bin fill one cache line.
LANES = 8
BINS = 32
_CELLS = LANES * BINS
#: A gradient and a hessian share one 64-bit integer, so that one addition counts a row. Each is
#: scaled so that its sum over all rows is within this.
_RANGE = 2.0**30
#: A mean is shrunk as if it had this many more rows, and a leaf holds at least a fifth as many.
PRIOR_ROWS = 20
_TINY = 1e-20
_u, _f = np.uint64, np.float32


class Rows(NamedTuple):
    """Training rows, and then held-out ones."""

    #: A row of bins for each column.
    table: Bytes
    #: A row for each output: its values, and the predictions to start from.
    y: Singles
    start: Singles
    weights: Singles
    #: 0 for a training row, and otherwise the number of its part of the held-out rows.
    parts: Bytes
    #: Whether the loss is the logistic one, or the squared one.
    binary: bool
    #: How many cuts each column has.
    cuts: Indices

    def only(self, columns: Indices) -> Rows:
        """Return the rows with some of their columns."""
        return self._replace(table=self.table[columns], cuts=self.cuts[columns])


class Trees(NamedTuple):
    """How to boost."""

    n_trees: int
    rate: float
    depth: int = 4
    #: A split below the root must gain this many times what a random one would. Splits on noise are
    #: charged to the columns that they use, and would hide the weaker ones.
    luck: float = 6
    #: In two trees of three, each side of a split holds at least this share of its node.
    balance: float = 0
    #: Each tree draws this many columns at most, in whole blocks.
    max_columns: int | None = None
    #: Whether a column with few cuts is given the luck that the best of many cuts has.
    even: bool = False


def boost(
    rows: Rows, trees: Trees, rng: np.random.Generator, factors: Floats | None = None
) -> tuple[Floats, Singles]:
    """Fit the training rows. Return the columns' gains, and the predictions for all rows.

    There are gains only if there are ``factors``, by which each column's splits are weighed against
    the others'. They are by part and column, and of the first order.
    """
    (n_columns, n), n_nodes, raw = rows.table.shape, 2 << trees.depth, rows.start.copy()
    n_train, n_blocks = n - np.count_nonzero(rows.parts), -(-n_columns // LANES)
    X, padded = np.zeros((n_blocks, n, LANES), np.uint8), np.ones(n_blocks * LANES, np.float32)
    for lane in range(min(LANES, n_columns)):
        X[: len(rows.table[lane::LANES]), :, lane] = rows.table[lane::LANES]
    padded[:n_columns] = 1 if factors is None else factors
    bonuses = np.zeros(len(padded), np.float32)
    if trees.even:
        bonuses[:n_columns] = np.log((BINS - 1) / rows.cuts)
    bonuses = np.tile(bonuses.reshape(n_blocks, LANES), BINS)
    gains = np.zeros((1 if factors is None else 1 + int(rows.parts.max()), len(padded)))
    mixes = rng.standard_normal((trees.n_trees, len(raw)), dtype=np.float32)
    blocks = rng.random((trees.n_trees, n_blocks)).argsort(axis=1)
    blocks = np.sort(blocks[:, : trees.max_columns and trees.max_columns // LANES], axis=1)
    prior = min(PRIOR_ROWS, n_train / 5)
    ridge = prior / 20 if rows.binary else prior  # About a row's hessian, once the fit is good.
    settings = map(_f, (trees.rate, ridge, prior / 5, trees.luck, trees.balance))
    # The work space is made here, since that would take much of the kernel's time to compile.
    merits = np.empty(_CELLS, np.float32)
    data = X.reshape(-1), padded, bonuses, rows.y, raw, rows.weights, rows.parts, blocks, mixes
    arguments: Any = *data, rows.binary, trees.depth, *settings
    _boost(  # type: ignore[misc]
        *arguments,
        slopes=np.empty((2 * len(raw) + 2, n), np.float32),
        node=np.empty(n, np.uint8),
        splits=np.empty((4, n_nodes), np.intp),
        totals=np.empty((len(gains) + 2, n_nodes, 2), np.float32),
        training=np.empty((2, n_train), np.int64),
        sums=np.empty((blocks.shape[1], n_nodes // 2 * _CELLS), np.int64),
        merits=merits,
        keys=merits.view(np.int32),
        gains=gains,
    )
    return gains[:, :n_columns], raw


@kernel
def _boost(
    X: Bytes,
    factors: Singles,
    bonuses: Singles,
    y: Singles,
    raw: Singles,
    weights: Singles,
    parts: Bytes,
    blocks: Indices,
    mixes: Singles,
    binary: bool,
    depth: int,
    rate: np.float32,
    ridge: np.float32,
    least: np.float32,
    luck: np.float32,
    balance: np.float32,
    slopes: Singles,
    node: Bytes,
    splits: Indices,
    totals: Singles,
    training: Sums,
    sums: Sums,
    merits: Singles,
    keys: Keys,
    gains: Floats,
) -> None:
    packed, rows = training[0], training[1]
    for tree in range(len(mixes)):
        for k in range(len(y)):
            _derive(y[k], raw[k], weights, binary, slopes[2 * k], slopes[2 * k + 1])
        scale, noise = _pack(slopes, mixes[tree], packed)
        limits = (
            _f(scale * ridge * len(y)),
            _f(least * _RANGE / len(packed)),
            luck * noise,
            balance if tree % 3 else _f(0),
            noise,
        )
        _grow(
            X,
            factors,
            bonuses,
            blocks[tree],
            depth,
            limits,
            packed,
            rows,
            sums,
            merits,
            keys,
            splits,
            node,
        )
        for k in range(len(y)):
            g, h = slopes[2 * k], slopes[2 * k + 1]
            _update(g, h, parts, len(rows), node, splits[0], rate, ridge, totals, raw[k], gains)


@inner_kernel(fastmath=True)
def _derive(
    y: Singles, raw: Singles, weights: Singles, binary: bool, g: Singles, h: Singles
) -> None:
    """Write the negative gradient and the hessian of the logistic or the squared loss."""
    for i in range(len(y)):
        # The sixteenth power of a short series for exp(-x / 16). Unlike exp, it is vectorised.
        x = raw[i] if abs(raw[i]) < _f(16) else _f(16) if raw[i] > 0 else _f(-16)
        x *= _f(-1 / 16)
        e = _f(1) + x * (_f(1) + x * (_f(1 / 2) + x * (_f(1 / 6) + x * _f(1 / 24))))
        e *= e
        e *= e
        e *= e
        p = _f(1) / (_f(1) + e * e)
        g[i] = weights[i] * (y[i] - (p if binary else raw[i]))
        h[i] = weights[i] * (p * (_f(1) - p) if binary else _f(1))


@inner_kernel(fastmath=True)
def _pack(slopes: Singles, mix: Singles, packed: Sums) -> tuple[np.float32, np.float32]:
    """Pack the mix of the training rows' gradients with their hessian.

    Return the hessian's scale, and the mean gain of a split that is drawn at random.
    """
    g, h = slopes[len(slopes) - 2], slopes[len(slopes) - 1]
    for i in range(len(packed)):
        g[i] = h[i] = 0
    for k in range(len(mix)):
        share, own_g, own_h = mix[k], slopes[2 * k], slopes[2 * k + 1]
        for i in range(len(packed)):
            g[i] += share * own_g[i]
            h[i] += own_h[i]
    g_total = h_total = squares = _f(_TINY)
    for i in range(len(packed)):
        g_total += abs(g[i])
        squares += g[i] * g[i]
        h_total += h[i]
    g_scale, h_scale = _f(_RANGE) / g_total, _f(_RANGE) / h_total
    for i in range(len(packed)):
        packed[i] = (np.int64(np.int32(g[i] * g_scale)) << 32) + np.int32(h[i] * h_scale)
    return h_scale, _f(_RANGE) * (squares / g_total / g_total)


@inner_kernel
def _grow(
    X: Bytes,
    factors: Singles,
    bonuses: Singles,
    blocks: Indices,
    depth: int,
    limits: Limits,
    packed: Sums,
    rows: Sums,
    sums: Sums,
    merits: Singles,
    keys: Keys,
    splits: Indices,
    node: Bytes,
) -> None:
    """Choose each node's column and cut, and leave each row's leaf in ``node``.

    Only the smaller of two siblings is counted. The other has what is left of its parent's sums.
    Below a node that has no cut there can be none, so nothing is counted there.
    """
    n, column, cut, best, counted = len(node), splits[0], splits[1], splits[2], splits[3]
    for i in range(n):
        node[i] = 1
    counted[1], cut[0] = 1, 0
    for level in range(depth):
        first, n_rows = 1 << level, 0
        # The root always splits, or columns that matter only together would never show.
        own_limits = limits[0], limits[1], limits[2] if level else _f(0), limits[3], limits[4]
        for i in range(len(rows)):
            rows[_u(n_rows)] = i
            n_rows += counted[node[i]]
        for a in range(first, 2 * first):
            # Until a cut is found, all rows go left.
            best[a], column[a], cut[a], counted[2 * a], counted[2 * a + 1] = 0, 0, BINS, 0, 1
        for place in range(len(blocks)):
            block, own = blocks[place], sums[place]
            for a in range(first, 2 * first):
                for cell in range(_CELLS if counted[a] and cut[a // 2] < BINS else 0):
                    own[_u(a * _CELLS + cell)] = 0
            for i in range(n_rows):
                row = _u(rows[i])
                value, source = packed[row], (_u(block * n) + row) * _u(LANES)
                target = _u(node[row]) * _u(_CELLS)
                for lane in range(LANES):
                    own[target + _u(X[source + _u(lane)]) * _u(LANES) + _u(lane)] += value
            for pair in range(first, 2 * first, 2):
                if cut[pair // 2] == BINS:
                    continue
                small = pair + 1 - counted[pair]
                here, other, parent = small * _CELLS, (small ^ 1) * _CELLS, pair // 2 * _CELLS
                for cell in range(_CELLS - LANES):
                    own[_u(here + cell + LANES)] += own[_u(here + cell)]
                for cell in range(_CELLS if level else 0):
                    own[_u(other + cell)] = own[_u(parent + cell)] - own[_u(here + cell)]
            for a in range(first, 2 * first):
                if cut[a // 2] == BINS:
                    continue
                left = own[a * _CELLS :]
                top = _best_cut(
                    left, factors[block * LANES :], bonuses[block], own_limits, merits, keys
                )
                if top > best[a]:
                    cell = 0
                    while keys[cell] != top:
                        cell += 1
                    best[a], column[a], cut[a] = top, block * LANES + cell % LANES, cell // LANES
                    counted[2 * a] = np.int32(left[cell]) < np.int32(left[_CELLS - 1]) // 2
                    counted[2 * a + 1] = 1 - counted[2 * a]
        for a in range(first, 2 * first):
            best[a] = column[a] // LANES * n * LANES + column[a] % LANES  # Where it starts in X.
        for i in range(n):
            b = _u(node[i])
            node[i] = _u(2) * b + _u(X[_u(best[b] + i * LANES)] > cut[b])


@inner_kernel(fastmath=True)
def _best_cut(
    left: Sums, factors: Singles, bonuses: Singles, limits: Limits, merits: Singles, keys: Keys
) -> Any:
    """Write the gain of each cut of a block. Return the largest as the integer with its bits.

    ``keys`` is the same memory as ``merits``. Only a maximum of integers is vectorised.
    """
    (ridge, least, luck, balance, noise), total = limits, left[_CELLS - 1]
    g_all, h_all = _f(np.int32(total >> 32)), _f(np.int32(total))
    if h_all < _f(2) * least:
        return 0
    least = max(least, balance * h_all)
    whole = g_all * g_all / (h_all + ridge) + luck
    for cell in range(_CELLS):
        g, h = _f(np.int32(left[cell] >> 32)), _f(np.int32(left[cell]))
        g_right, h_right = g_all - g, h_all - h
        gain = g * g / (h + ridge) + g_right * g_right / (h_right + ridge) - whole
        gain += noise * bonuses[cell]
        merits[cell] = gain if (h >= least) & (h_right >= least) else _f(0)
    for lane in range(LANES):
        if factors[lane] != 1:
            for cell in range(lane, _CELLS, LANES):
                merits[cell] *= factors[lane]
    top = np.int32(0)
    for cell in range(_CELLS):
        top = max(top, keys[cell])
    return top


@inner_kernel
def _update(
    g: Singles,
    h: Singles,
    parts: Bytes,
    n_train: int,
    node: Bytes,
    column: Indices,
    rate: np.float32,
    ridge: np.float32,
    totals: Singles,
    raw: Singles,
    gains: Floats,
) -> None:
    """Add one output's leaves to ``raw``, and what each split gains in each part to ``gains``."""
    n_parts, n_nodes = len(gains), totals.shape[1]
    held_out, steps = totals[n_parts], totals[n_parts + 1]
    for part in range(n_parts + 1):
        for a in range(n_nodes):
            totals[part, a, 0] = totals[part, a, 1] = 0
    for i in range(len(raw) if n_parts > 1 else n_train):
        totals[parts[i], node[i], 0] += g[i]
        totals[parts[i], node[i], 1] += h[i]
    for part in range(n_parts):
        for a in range(n_nodes - 1, 1, -1):
            for j in range(2):
                totals[part, a // 2, j] += totals[part, a, j]
                held_out[a // 2, j] += totals[part, a, j] if part else 0
    for a in range(1, n_nodes):
        steps[a, 0] = rate * totals[0, a, 0] / (totals[0, a, 1] + ridge)
    for i in range(len(raw)):
        raw[i] += steps[node[i], 0]
    for child in range(2, n_nodes if n_parts > 1 else 0):
        a = child // 2
        for part in range(n_parts):
            # What the parent's rows have in common is not the split's doing.
            parent = held_out[a] if part else totals[0, a]
            usual = totals[part, child, 1] * parent[0] / (parent[1] + _TINY)
            change = (steps[child, 0] - steps[a, 0]) * (totals[0, child, 1] > 0)
            gains[part, column[a]] += change * (totals[part, child, 0] - usual)
