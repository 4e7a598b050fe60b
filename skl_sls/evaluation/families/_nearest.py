"""The kernel that finds each test row's nearest training rows, and lets them vote.

Float32 lower bounds on the distances rule out nearly every training row. Where they leave the
choice open, distances computed from the data settle it, so rounding in the bounds, which depends
on the path to the base subset, never reaches an answer.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, typeof, types
from numpy.typing import NDArray

from ...search._objective import Floats, Indices, Mask
from ._distances import TABLE
from ._lanes import (
    WIDTH,
    at_most,
    if_less,
    largest,
    load,
    lowest_bit,
    multiply_add,
    splat,
    store,
    subtract,
)

Singles = NDArray[np.float32]

#: The training rows that one turn of the scan covers; arrays of bounds are padded to a multiple.
TILE = 4 * WIDTH
#: What is written for each test row.
MEAN, LABEL, PROBABILITIES = range(3)
#: Half a unit in the last place of a float32.
ROUNDING = 2.0**-24
#: Distances or votes within this share of each other are tied.
_TIED = 1e-11


class Rule(NamedTuple):
    """How the neighbours are chosen and combined."""

    k: int
    power: int
    weighted: bool
    output: int
    #: Subsets of up to this many columns are searched with a tree by scikit-learn.
    tree_columns: int
    #: The share of a distance that the real estimator's float32 differences leave in doubt.
    precision: float


# The helpers allocate nothing, and counting references to their arrays would double the time.
_helper: Any = njit(nogil=True, _nrt=False, forceinline=True, error_model="numpy")


@_helper
def _flipped_lanes(
    bounds: Singles, column: Singles, start: int, x: Any, sign: Any, power: int
) -> Any:
    gap = subtract(x, load(column, start))
    zero = splat(0.0)
    if power == 2:
        return multiply_add(multiply_add(sign, gap, zero), gap, load(bounds, start))
    negative = subtract(zero, gap)
    return multiply_add(sign, if_less(negative, gap, gap, negative), load(bounds, start))


@_helper
def _kth_smallest(values: Singles, n: int, k: int) -> float:
    """Return it by counting, which has no branch to mispredict; ``values`` is padded with inf."""
    zero, minus_one, best = splat(0.0), splat(-1.0), splat(-np.inf)
    for start in range(0, n, WIDTH):
        lanes, smaller = load(values, start), zero
        for i in range(n):
            smaller = subtract(smaller, if_less(splat(values[i]), lanes, minus_one, zero))
        lanes = if_less(smaller, splat(k), lanes, best)
        best = if_less(best, lanes, lanes, best)
    return largest(best)


@_helper
def _scan(
    bounds: Singles,
    column: Singles,
    x: float,
    sign: float,
    rule: Rule,
    flipped: Singles,
    cells: Singles,
    groups: Singles,
) -> float:
    """Fill in the bounds after a flip, and return a value that at least k of them do not exceed.

    A cell is the least of four bounds, and a group the least of many cells. With a few times more
    groups than neighbours, few neighbours share one, so the k-th group is hardly above the k-th row.
    """
    xs, signs = splat(x), splat(sign)
    n_groups = len(groups)
    for group in range(0, n_groups, WIDTH):
        least = splat(np.inf)
        tile = 4 * group
        while tile < len(bounds):
            cell = splat(np.inf)
            for part in range(4):
                start = tile + part * WIDTH
                lanes = _flipped_lanes(bounds, column, start, xs, signs, rule.power)
                store(flipped, start, lanes)
                cell = if_less(lanes, cell, lanes, cell)
            store(cells, tile >> 2, cell)
            least = if_less(cell, least, cell, least)
            tile += 4 * n_groups
        store(groups, group, least)
    return _kth_smallest(groups, n_groups, rule.k)


@_helper
def _collect(flipped: Singles, cells: Singles, limit: float, near: NDArray[np.uint32]) -> int:
    """List the training rows whose bound is at most ``limit``, in a fixed order."""
    count, single = 0, np.float32(limit)
    limits = splat(single)
    for word in range(0, len(cells), 4 * WIDTH):
        bits = 0
        for part in range(4):
            bits |= at_most(load(cells, word + part * WIDTH), limits) << (part * WIDTH)
        while bits:
            cell = word + lowest_bit(bits)
            bits &= bits - 1
            first = (cell // WIDTH) * TILE + cell % WIDTH
            for part in range(4):
                j = np.uint32(first + part * WIDTH)
                near[np.uint32(count)] = j
                count += flipped[j] <= single
    return count


@_helper
def _keep(near: NDArray[np.uint32], count: int, flipped: Singles, limit: float) -> int:
    kept = 0
    for i in range(count):
        j = near[i]
        near[np.uint32(kept)] = j
        kept += flipped[j] <= limit
    return kept


@njit(nogil=True, _nrt=False, fastmath={"reassoc"})
def _distance(x: Floats, y: Floats, columns: Indices, without: int, power: int) -> float:
    total = 0.0
    for i in range(len(columns)):
        c = np.uintp(columns[i])
        gap = abs(x[c] - y[c]) if columns[i] != without else 0.0
        total += gap * (gap if power == 2 else 1.0)
    return total


@njit(nogil=True, _nrt=False)
def _select(values: Floats, n: int, k: int, heap: Floats) -> float:
    """Return the k-th smallest of the first ``n`` values."""
    for i in range(k):
        heap[i] = np.inf
    for i in range(n):
        value, parent = values[i], 0
        if value < heap[0]:
            while 2 * parent + 1 < k:
                child = 2 * parent + 1
                child += child + 1 < k and heap[child + 1] > heap[child]
                if heap[child] <= value:
                    break
                heap[parent], parent = heap[child], child
            heap[parent] = value
    return heap[0]


@_helper
def _weight(distance: float, nearest: float, rule: Rule) -> float:
    if not rule.weighted:
        return 1.0
    if nearest == 0:
        return 1.0 if distance == 0 else 0.0
    return 1 / (np.sqrt(distance) if rule.power == 2 else distance)


@njit(nogil=True, _nrt=False, error_model="numpy")
def _settle(
    near: NDArray[np.uint32],
    count: int,
    exact: Floats,
    noise: float,
    priority: Floats,
    y: Floats,
    rule: Rule,
    weights: Floats,
    work: Floats,
    tally: Floats,
) -> float:
    """Move the k nearest to the front, and weigh them.

    Returns 0 if no tie bears on the answer, else the share of the neighbours that ties chose.
    """
    k = rule.k
    last = _select(exact, count, k, weights)
    band = (_TIED + rule.precision) * last + noise
    nearest, n_tied, places = last, 0, k
    for i in range(count):
        nearest = min(nearest, exact[i])
        if exact[i] < last - band:
            places -= 1
        elif exact[i] <= last + band:
            work[n_tied] = priority[near[i]]
            n_tied += 1
    cutoff = _select(work, n_tied, places, weights)

    sure, tied = tally[0], tally[1]
    for c in range(len(sure)):
        sure[c] = tied[c] = 0
    kept, one_tied, mixed = 0, np.nan, False
    for i in range(count):
        j, distance = near[i], exact[i]
        if distance > last + band:
            continue
        weight, inside = _weight(distance, nearest, rule), distance < last - band
        if not inside:
            mixed |= one_tied == one_tied and one_tied != y[j]
            one_tied = y[j]
        if rule.output == LABEL:
            tally[0 if inside else 1, int(y[j])] += weight if inside else 1.0
        if inside or priority[j] <= cutoff:
            near[kept], weights[kept] = j, weight
            kept += 1

    vote = _weight(last, nearest, rule)
    contested = mixed and n_tied > places and vote > 0
    if rule.output != LABEL:
        if contested:
            return places / k
        if rule.weighted and nearest < 1e6 * noise:
            # One over a distance that is mostly rounding error: the real weights are arbitrary.
            for i in range(1, k):
                if y[near[i]] != y[near[0]]:
                    return 1 / k
        return 0.0
    if not (contested or rule.weighted):
        return 0.0
    # The answer stands if some class wins even when each rival takes all the places it can.
    winner = 0
    for c in range(len(sure)):
        if sure[c] + vote * min(places, tied[c]) > sure[winner] + vote * min(places, tied[winner]):
            winner = c
    for c in range(len(sure)):
        taken = min(places, tied[c])
        left = max(0, places - taken - (n_tied - tied[c] - tied[winner]))
        ours, theirs = sure[winner] + vote * left, sure[c] + vote * taken
        if rule.weighted and nearest > 0:
            loses = theirs >= ours * (1 - _TIED - rule.precision - noise / nearest)
        else:
            loses = theirs > ours or (
                theirs == ours and (c < winner or (rule.weighted and noise > 0))
            )
        if loses and c != winner:
            return (places if contested else 1) / k
    return 0.0


@_helper
def _vote(
    near: NDArray[np.uint32], weights: Floats, y: Floats, rule: Rule, votes: Floats, out: Floats
) -> None:
    """Write one row's answer; ``votes`` is all zero before and after."""
    total = 0.0
    if rule.output == MEAN:
        weighted_sum = 0.0
        for i in range(rule.k):
            total += weights[i]
            weighted_sum += weights[i] * y[near[i]]
        out[0] = weighted_sum / total
        return
    for i in range(rule.k):
        total += weights[i]
        votes[np.uint32(y[near[i]])] += weights[i]
    if rule.output == PROBABILITIES:
        for c in range(len(votes)):
            out[c], votes[c] = votes[c] / total, 0.0
        return
    most, winner = 0.0, 0
    for c in range(len(votes)):
        better = votes[c] > most * (1 + _TIED)
        most, winner = (votes[c] if better else most), (c if better else winner)
        votes[c] = 0.0
    out[0] = winner


@_helper
def _agree(near: NDArray[np.uint32], count: int, y: Floats) -> bool:
    same = True
    for i in range(1, count):
        same &= y[near[i]] == y[near[0]]
    return same


@_helper
def _widen(bound: float, margin: float) -> float:
    """Return how high the bound of a row may be that is no farther than one with ``bound``."""
    return bound + 64 * ROUNDING * abs(bound) + margin + 1e-36


_VECTOR, _INDICES = types.float64[::1], types.intp[::1]
_SIGNATURE = (
    *(typeof(Rule(1, 1, True, 1, 1, 1.0)), TABLE, TABLE, _VECTOR, types.float64[:, ::1], _VECTOR),
    *(_INDICES, types.float32[:, ::1], _VECTOR, _VECTOR, types.intp),
    *(
        _INDICES,
        _VECTOR,
        _VECTOR,
        types.float64[:, :, ::1],
        types.float32[:, ::1],
        types.bool_[::1],
    ),
)


@njit(_SIGNATURE, cache=True, nogil=True, error_model="numpy")
def answer(
    rule: Rule,
    X_train: Floats,
    X_test: Floats,
    y: Floats,
    priorities: Floats,
    centre: Floats,
    base: Indices,
    bounds: Singles,
    train_slack: Floats,
    test_slack: Floats,
    first_row: int,
    flips: Indices,
    signs: Floats,
    allowance: Floats,
    out: Floats,
    doubts: Singles,
    unsure: Mask,
) -> None:
    """Answer, for each flip, the test rows from ``first_row`` on that ``bounds`` covers.

    A base distance lies between its bound and that plus twice the slacks of its two rows. A flip
    becomes ``unsure`` once its ``doubts``, as `_settle` gives them, have used up its allowance.
    """
    k, n_train, padded = rule.k, len(X_train), bounds.shape[1]
    columns = np.zeros((len(flips), padded), np.float32)
    for first in range(0, len(flips), 8):
        for j in range(n_train):
            for f in range(first, min(first + 8, len(flips))):
                if signs[f]:
                    columns[f, j] = X_train[j, flips[f]] - centre[flips[f]]
    flipped = np.zeros(padded, np.float32)
    cells = np.zeros(-(-padded // (4 * TILE)) * TILE, np.float32)
    for i in range(len(cells)):
        cells[i] = np.inf
    groups = np.zeros(-(-k // 7) * WIDTH, np.float32)
    shortlist = np.zeros(len(groups) + 2 * WIDTH, np.float32)
    near = np.zeros(padded + 1, np.uint32)
    work = np.zeros((7, max(n_train + 1, X_train.shape[1], out.shape[2])))
    known, known_for, exact, weights, origin = work[0], work[1], work[2], work[3], work[4]
    tally = np.zeros((3, int(y.max()) + 1 if rule.output == LABEL else out.shape[2]))
    ones = work[5]
    for i in range(k):
        ones[i] = 1.0
    offset, usual_slack = 0.0, 0.0
    for c in base:
        offset += centre[c] ** 2
    for j in range(n_train):
        usual_slack += train_slack[j] / n_train

    for i in range(first_row, first_row + len(bounds)):
        row, point = bounds[i - first_row], X_test[i]
        for f in range(len(flips)):
            if unsure[f]:
                continue
            flip, sign = max(flips[f], 0), signs[f]
            x = point[flip] - centre[flip] if sign else 0.0
            brute = len(base) + sign > rule.tree_columns
            # scikit-learn's brute force expands the square, and so loses digits far from zero.
            noisy = 2.0**-48 if brute and rule.power == 2 else 0.0
            margin = 2 * test_slack[i] + 4 * noisy * (offset + abs(sign) * centre[flip] ** 2)
            margin += 128 * ROUNDING * abs(x) ** rule.power if sign > 0 else 0.0

            kth = _scan(row, columns[f], x, sign, rule, flipped, cells, groups)
            limit = min(_widen(kth, margin + 4 * usual_slack), 1e37)
            count = _collect(flipped, cells, limit, near)
            if k <= count <= len(shortlist) - WIDTH:
                for start in range(0, count, WIDTH):
                    store(shortlist, start, splat(np.inf))
                for m in range(count):
                    shortlist[m] = flipped[near[m]]
                kth = _kth_smallest(shortlist, count, k)
            slack = 0.0
            for m in range(count):
                slack = max(slack, train_slack[near[m]] if flipped[near[m]] <= kth else 0.0)
            reach = _widen(kth, margin + 2 * slack)
            if reach <= limit:
                count = _keep(near, count, flipped, reach)
            else:
                count = _collect(flipped, cells, min(reach, 1e37), near)
            if count < k or (not reach < 1e37 and kth < np.inf):
                unsure[f] = True  # past the range of float32
                continue

            if (count == k and not rule.weighted) or _agree(near, count, y):
                _vote(near, ones, y, rule, tally[2], out[f, i])
                continue
            # The last turn measures the distance to the origin.
            for m in range(count + 1):
                j = near[m] if m < count else n_train
                other = X_train[j] if m < count else origin
                if known_for[j] != i + 1:
                    known[j], known_for[j] = _distance(point, other, base, -1, rule.power), i + 1
                gap = abs(point[flip] - other[flip])
                exact[m] = known[j] + sign * gap * (gap if rule.power == 2 else 1.0)
                if exact[m] < known[j] / 64:
                    exact[m] = _distance(point, other, base, flip, rule.power)
            noise, priority = noisy * exact[count], priorities[1 if brute else 0]
            doubt = _settle(near, count, exact, noise, priority, y, rule, weights, work[6], tally)
            _vote(near, ones if _agree(near, k, y) else weights, y, rule, tally[2], out[f, i])
            doubts[f, i] = doubt
            allowance[f] -= doubt
            unsure[f] = allowance[f] < 0
