"""Which training rows could be among a test row's k nearest, judged from float32 upper bounds.

A true distance is below its bound by at most its training row's slack plus a margin. The training
rows are dealt into several times k groups, so that few neighbours share one. The k-th smallest of
the groups' minima, which one quick pass finds, then rules out all rows but a few more than k.

A *lane* is one of the sixteen places in a vector register (see ``_simd``), and holds one flip.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._types import Floats, Indices, Singles
from ._simd import (
    WIDTH,
    add,
    at_most,
    if_less,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply,
    multiply_add,
    part,
    small_part,
    splat,
    store,
    subtract,
)
from ._votes import Rule, kth_smallest

Rows = NDArray[np.uint32]

#: The training rows that are ruled out together.
CELL = 8
#: Half a unit in the last place of a float32.
ROUNDING = 2.0**-24
#: Distances up to this are safe from overflow in float32.
LARGEST = 1e30


@small_part
def _with_gap(bound: Any, gap: Any, signs: Any, power: int) -> Any:
    if power == 2:
        return multiply_add(multiply(signs, gap), gap, bound)
    return multiply_add(signs, maximum(gap, multiply(gap, splat(-1.0))), bound)


@small_part
def _flipped(bounds: Singles, table: Singles, j: int, x: Any, signs: Any, power: int) -> Any:
    """Return training row ``j``'s bound after each flip."""
    gap = subtract(x, load(table, j * WIDTH))
    return _with_gap(splat(bounds[np.uintp(j)]), gap, signs, power)


@part
def _kth_by_lane(values: Singles, n: int, k: int, least: Singles) -> Any:
    """Return, for each lane, the k-th smallest of ``n`` values or slightly more."""
    if k <= WIDTH:
        for place in range(k):
            store(least, place * WIDTH, splat(np.inf))
        for i in range(n):
            value = load(values, i * WIDTH)
            for place in range(k):
                held = load(least, place * WIDTH)
                store(least, place * WIDTH, minimum(held, value))
                value = maximum(held, value)
        return load(least, (k - 1) * WIDTH)
    # Bisection does not slow down as k grows.
    zero, half = splat(0.0), splat(0.5)
    low = high = zero
    for i in range(n):
        high = maximum(high, load(values, i * WIDTH))
    high = minimum(high, splat(1e3 * LARGEST)) if n >= k else splat(np.inf)
    for _ in range(18):
        middle, missing = multiply_add(half, low, multiply(half, high)), splat(k)
        for i in range(n):
            missing = subtract(missing, if_less(load(values, i * WIDTH), middle, splat(1.0), zero))
        low, high = if_less(missing, half, low, middle), if_less(missing, half, middle, high)
    return high


@small_part
def _reach(kth: Any, margin: Any) -> Any:
    """Return how high the bound may be of a row that is no farther than one bounded by ``kth``."""
    reach = multiply_add(maximum(kth, splat(0.0)), splat(1 + 64 * ROUNDING), margin)
    return minimum(reach, splat(1e3 * LARGEST))


@small_part
def _scan(
    bounds: Singles, table: Singles, x: Any, signs: Any, power: int, cells: Singles, groups: Singles
) -> None:
    """Find the least bound in each cell, and in each group of cells."""
    n_groups = len(groups) // WIDTH
    for group in range(n_groups):
        store(groups, group * WIDTH, splat(np.inf))
    group = 0
    for cell in range(len(bounds) // CELL):
        least = _flipped(bounds, table, cell * CELL, x, signs, power)
        for j in range(1, CELL):
            least = minimum(least, _flipped(bounds, table, cell * CELL + j, x, signs, power))
        store(cells, cell * WIDTH, least)
        store(groups, group * WIDTH, minimum(least, load(groups, group * WIDTH)))
        group = group + 1 if group + 1 < n_groups else 0


@part
def shortlist_many(
    bounds: Singles,
    slack: Singles,
    cell_slack: Singles,
    table: Singles,
    x: Any,
    signs: Any,
    margin: Any,
    rule: Rule,
    space: Singles,
    listed: Rows,
    chosen: Singles,
) -> int:
    """List the rows that any flip may need, with a flip in each lane, and return how many.

    ``table`` holds the flipped columns, row by row. ``chosen`` gets, for each listed row, a 1 in
    the lanes that need it.
    """
    n_cells = len(cell_slack)
    n_groups = min(3 * rule.k + 1, n_cells)
    least, cells = space[: WIDTH * WIDTH], space[(WIDTH + n_groups) * WIDTH :]
    groups = space[WIDTH * WIDTH : (WIDTH + n_groups) * WIDTH]
    # A constant power keeps the choice out of the innermost loop.
    if rule.power == 2:
        _scan(bounds, table, x, signs, np.intp(2), cells, groups)
    else:
        _scan(bounds, table, x, signs, np.intp(1), cells, groups)
    reach = _reach(_kth_by_lane(groups, n_groups, rule.k, least), margin)

    hits, n_hits = listed[len(bounds) :], 0
    for cell in range(n_cells):
        hits[np.uintp(n_hits)] = cell
        n_hits += at_most(subtract(load(cells, cell * WIDTH), splat(cell_slack[cell])), reach) != 0
    n = 0
    for hit in range(n_hits):
        for step in range(CELL):
            j = np.intp(hits[hit]) * CELL + step
            value = _flipped(bounds, table, j, x, signs, rule.power)
            store(chosen, n * WIDTH, value)
            listed[np.uintp(n)] = j
            n += at_most(subtract(value, splat(slack[np.uintp(j)])), reach) != 0

    reach = _reach(_kth_by_lane(chosen, n, rule.k, least), margin)
    for i in range(n):
        lower = subtract(load(chosen, i * WIDTH), splat(slack[listed[i]]))
        store(chosen, i * WIDTH, if_less(reach, lower, splat(0.0), splat(1.0)))
    return n


@small_part
def count_votes(listed: Rows, chosen: Singles, n: int, y: Floats, k: int, votes: Singles) -> int:
    """Count the chosen rows by class and lane, and return the lanes that chose just k, as bits.

    The last lanes of ``votes`` get the first class with the most votes.
    """
    n_classes = len(votes) // WIDTH - 1
    total = most = winner = splat(0.0)
    for c in range(n_classes):
        store(votes, c * WIDTH, total)
    for i in range(n):
        start, lanes = int(y[listed[i]]) * WIDTH, load(chosen, i * WIDTH)
        store(votes, start, add(load(votes, start), lanes))
        total = add(total, lanes)
    for c in range(n_classes):
        lanes = load(votes, c * WIDTH)
        most, winner = maximum(most, lanes), if_less(most, lanes, splat(c), winner)
    store(votes, n_classes * WIDTH, winner)
    return at_most(total, splat(k)) & at_most(splat(k), total)


@small_part
def split_by_lane(
    listed: Rows, chosen: Singles, n: int, wanted: int, near: Rows, counts: Indices
) -> None:
    """Give each of the ``wanted`` lanes its own list of rows."""
    for lane in range(WIDTH):
        counts[lane] = 0
    for i in range(n):
        bits = at_most(splat(1.0), load(chosen, i * WIDTH)) & wanted
        while bits:
            own = np.uintp(lowest_bit(bits))
            bits &= bits - 1
            near[own, np.uintp(counts[own])] = listed[i]
            counts[own] += 1


@part
def shortlist_one(
    bounds: Singles,
    slack: Singles,
    column: Singles,
    x: float,
    sign: float,
    margin: float,
    rule: Rule,
    space: Singles,
    work: Floats,
    near: Rows,
) -> int:
    """List the rows that one flip may need, with a row in each lane, and return how many."""
    n, k = len(bounds), rule.k
    n_groups = min(-(-3 * k // WIDTH) * WIDTH, n)
    flipped, groups, heap = space[:n], space[n:], work[n:]
    xs, signs, margins = splat(x), splat(sign), splat(margin)
    for group in range(0, n_groups, WIDTH):
        least = splat(np.inf)
        for j in range(group, n, n_groups):
            value = _with_gap(load(bounds, j), subtract(xs, load(column, j)), signs, rule.power)
            store(flipped, j, value)
            least = minimum(least, value)
        store(groups, group, least)
    for group in range(n_groups):
        work[group] = groups[group]
    reach = _reach(splat(kth_smallest(work, n_groups, k, heap)), margins)

    count = 0
    for j in range(0, n, WIDTH):
        bits = at_most(subtract(load(flipped, j), load(slack, j)), reach)
        while bits:
            near[count] = j + lowest_bit(bits)
            work[count] = flipped[near[count]]
            bits &= bits - 1
            count += 1
    if count <= k:
        return count
    reach, kept = _reach(splat(kth_smallest(work, count, k, heap)), margins), 0
    for i in range(count):
        row = near[kept] = near[i]
        kept += at_most(splat(flipped[row] - slack[row]), reach) & 1
    return kept
