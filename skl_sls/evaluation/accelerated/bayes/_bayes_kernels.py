"""Kernels of the naive Bayes families.

A class's *cost* for a row is minus their joint log likelihood: an offset, plus one term for each
chosen column. The terms' sums are kept as ``high + low``, with the rounding errors in ``low``
(Knuth's two-sum), so that taking a term away leaves no trace of it, however large it was.

Arrays have test rows on their last axis, along which the loops are vectorised. A row whose answer
rounding could change is *rough*: it gets the label ``ROUGH``, or NaN for its probabilities.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._kernel import inner_kernel, kernel, kernel_with
from ...._types import Floats, Indices, Mask
from ....search import NO_FLIP

ROUGH = -1
Labels = NDArray[np.int32]

#: Rows are taken this many at a time, so that their sums stay in the first-level cache.
_TILE = 256
#: The largest rounding error that is accepted in a log probability.
_LOG_ERROR = 1e-10
#: A class that costs this much more than the best has less than 1e-17 of its probability.
_NEGLIGIBLE = 40.0


@inner_kernel
def _two_sum(high: float, low: float, term: float) -> tuple[float, float]:
    total = high + term
    kept = total - high
    return total, low + ((high - (total - kept)) + (term - kept))


@inner_kernel
def _ordered(one: float, other: float) -> tuple[float, float]:
    return (one if one < other else other), (other if other > one else one)


@kernel_with(no_cpython_wrapper=True)
def _tile_arrays(n_classes: int) -> tuple[Floats, Floats]:
    """Return room for a tile's costs, with a hopeless class to make an even number, and scratch."""
    costs = np.empty((n_classes + n_classes % 2, _TILE))
    for row in range(_TILE):
        costs[-1, row] = np.inf
    return costs, np.empty((6, _TILE))


@inner_kernel
def _label(
    costs: Floats, n: int, rounding: float, scale: float, scratch: Floats, out: Labels
) -> bool:
    """Write the cheapest class of a tile's ``n`` rows to ``out``, and tell whether any is rough.

    A cost's error is at most ``rounding * (|cost| + scale)``.
    """
    for row in range(n):
        one, other = costs[0, row], costs[1, row]
        scratch[0, row], scratch[1, row] = _ordered(one, other)
        scratch[2, row] = 1.0 if other < one else 0.0
    # The best cost, the second best and the winner move between two halves of ``scratch``.
    # Updated in place they compile to masked stores, which are several times slower.
    old, new = 0, 3
    for label in range(2, len(costs), 2):
        for row in range(n):
            one, other = costs[label, row], costs[label + 1, row]
            low, high = _ordered(one, other)
            held, winner = scratch[old, row], scratch[old + 2, row]
            best, beaten = _ordered(held, low)
            second = _ordered(_ordered(scratch[old + 1, row], high)[0], beaten)[0]
            challenger = label + 1.0 if other < one else label + 0.0
            scratch[new, row], scratch[new + 1, row] = best, second
            scratch[new + 2, row] = challenger if low < held else winner
        old, new = new, old
    rough = False
    for row in range(n):
        best, winner = scratch[old, row], scratch[old + 2, row]
        clear = scratch[old + 1, row] - best > 2 * rounding * (abs(best) + scale)
        out[row] = np.int32(winner if clear else np.float64(ROUGH))
        rough |= not clear
    return rough


@inner_kernel
def _normalise(costs: Floats, n: int, rounding: float, scale: float, out: Floats) -> bool:
    """Write the probabilities of a tile's rows to ``out``, and tell whether any is rough."""
    rough, n_classes = False, out.shape[1]
    for row in range(n):
        winner = 0
        for label in range(1, n_classes):
            if costs[label, row] < costs[winner, row]:
                winner = label
        best, gap, rest = costs[winner, row], np.inf, 0.0
        for label in range(n_classes):
            if label != winner:
                gap = min(gap, costs[label, row] - best)
                out[row, label] = np.exp(best - costs[label, row])
                rest += out[row, label]
        error = rounding * (abs(best) + scale)
        if error < _LOG_ERROR or gap > _NEGLIGIBLE + 2 * error:
            # Rounded as scikit-learn rounds it, for that decides which rows tie near 1.
            top = np.exp(-best - (np.log1p(rest) - best))
            out[row, winner] = 1.0
            for label in range(n_classes):
                out[row, label] *= top
        else:
            for label in range(n_classes):
                out[row, label] = np.nan
            rough = True
    return rough


@kernel_with(_nrt=False)
def add_up_moments(
    X: NDArray[Any], labels: Indices, weights: NDArray[Any], counts: NDArray[Any], out: NDArray[Any]
) -> None:
    """Add means, then variances, to ``out``: row after row and in its type, as NumPy does."""
    for moment in range(2):
        for row in range(len(X)):
            label, weight = labels[row], weights[row]
            x, mean, total = X[row], out[0, label], out[moment, label]
            if moment == 0:
                for column in range(len(x)):
                    total[column] += x[column] * weight
            else:
                for column in range(len(x)):
                    gap = x[column] - mean[column]
                    total[column] += gap * gap * weight
        for label in range(len(counts)):
            for column in range(X.shape[1]):
                out[moment, label, column] /= counts[label]


@inner_kernel
def _gaussian_offsets(
    variance: Floats, prior_cost: Floats, chosen: Indices, epsilon: float, out: Floats
) -> float:
    """Write each class's offset to ``out``, and return the size of what was added up."""
    scale = 0.0
    for label in range(len(out)):
        total = size = 0.0
        for column in chosen:
            term = 0.5 * np.log(2 * np.pi * (variance[column, label] + epsilon))
            total += term
            size += abs(term)
        out[label] = total + prior_cost[label]
        scale = max(scale, size)
    return scale


@kernel_with(_nrt=False)
def gaussian_move(
    columns: NDArray[Any],
    moments: Floats,
    prior_cost: Floats,
    epsilons: Floats,
    base: Mask,
    chosen: Indices,
    held: Mask,
    sums: Floats,
    offsets: Floats,
    state: Floats,
) -> None:
    """Bring ``held``, ``sums``, ``offsets`` and ``state`` (epsilon, scale) to ``base``."""
    mean, variance = moments[0], moments[1]
    epsilon, n_changes = 0.0, 0
    for column in range(len(base)):
        n_changes += base[column] != held[column]
        if base[column]:
            epsilon = max(epsilon, epsilons[column])
    afresh = epsilon != state[0] or n_changes >= len(chosen)
    if not afresh:
        # In a sum this large, ``low`` has rounding errors of its own that matter.
        for label in range(len(offsets)):
            for row in range(sums.shape[2]):
                afresh |= not sums[0, label, row] < 1e15
    for label in range(len(offsets) if afresh else 0):
        for row in range(sums.shape[2]):
            sums[0, label, row] = sums[1, label, row] = 0.0
    for column in range(len(base)):
        held[column] &= not afresh
        if base[column] != held[column]:
            held[column] = base[column]
            for label in range(len(offsets)):
                centre = mean[column, label]
                weight = (0.5 if base[column] else -0.5) / (variance[column, label] + epsilon)
                x, high, low = columns[column], sums[0, label], sums[1, label]
                for row in range(len(x)):
                    term = (x[row] - centre) * (x[row] - centre) * weight
                    high[row], low[row] = _two_sum(high[row], low[row], term)
    state[0] = epsilon
    state[1] = _gaussian_offsets(variance, prior_cost, chosen, epsilon, offsets)


@kernel
def gaussian_predict(
    columns: NDArray[Any],
    moments: Floats,
    prior_cost: Floats,
    epsilons: Floats,
    base: Mask,
    chosen: Indices,
    sums: Floats,
    base_offsets: Floats,
    state: Floats,
    roundings: Floats,
    lone_roundings: Floats,
    least_epsilon: float,
    flips: Indices,
    labels: Labels | None,
    probabilities: Floats | None,
) -> Mask:
    """Fill whichever of ``labels`` and ``probabilities`` is given. Tell which flips are rough.

    ``roundings`` bounds the relative error by subset size, and ``lone_roundings`` by column for a
    subset of one. Under ``least_epsilon`` every row is rough.
    """
    mean, variance = moments[0], moments[1]
    n_classes, n_rows = sums.shape[1:]
    top, runner_up = -1, 0.0
    for column in chosen:
        if top < 0 and epsilons[column] == state[0]:
            top = column
        else:
            runner_up = max(runner_up, epsilons[column])

    offsets = np.empty((len(flips), n_classes))
    plans, rough = np.empty((len(flips), 4)), np.empty(len(flips), np.bool_)
    for i in range(len(flips)):
        flip, rough[i] = flips[i], False
        sign = 0 if flip == NO_FLIP else -1 if base[flip] else 1
        epsilon, scale = state[0], state[1]
        if sign > 0:
            epsilon = max(epsilon, epsilons[flip])
        elif sign < 0 and flip == top:
            epsilon = runner_up
        if epsilon == state[0]:
            for label in range(n_classes):
                offsets[i, label] = base_offsets[label]
        else:
            scale = _gaussian_offsets(variance, prior_cost, chosen, epsilon, offsets[i])
        largest = 0.0
        for label in range(n_classes if sign else 0):
            term = 0.5 * np.log(2 * np.pi * (variance[flip, label] + epsilon))
            offsets[i, label] += sign * term
            largest = max(largest, abs(term))
        rounding = roundings[len(chosen) + sign]
        if len(chosen) + sign == 1:
            kept = flip if sign > 0 else chosen[1] if chosen[0] == flip else chosen[0]
            rounding = lone_roundings[kept]
        if epsilon < least_epsilon:
            rounding = np.nan
        plans[i, 0], plans[i, 1] = sign, epsilon
        plans[i, 2], plans[i, 3] = rounding, 2 * (scale + largest) + 1

    costs, scratch = _tile_arrays(n_classes)
    for start in range(0, n_rows, _TILE):
        n = min(_TILE, n_rows - start)
        # Unsigned, so that indexing needs no check for negative positions.
        first, rows = np.uint64(start), np.uint64(n)
        for i in range(len(flips)):
            flip = flips[i]
            sign, epsilon, rounding, scale = plans[i, 0], plans[i, 1], plans[i, 2], plans[i, 3]
            if epsilon == state[0]:
                for label in range(n_classes):
                    centre, offset = mean[flip, label], offsets[i, label]
                    weight = 0.5 * sign / (variance[flip, label] + epsilon) if sign else 0.0
                    for row in range(rows):
                        gap = columns[flip, first + row] - centre
                        high = sums[0, label, first + row] + gap * gap * weight
                        costs[label, row] = high + sums[1, label, first + row] + offset
            else:
                # Smoothing follows the subset's largest variance, so every term is new.
                for label in range(n_classes):
                    for row in range(rows):
                        costs[label, row] = offsets[i, label]
                for position in range(len(chosen) + (sign > 0)):
                    column = chosen[position] if position < len(chosen) else flip
                    for label in range(0 if sign < 0 and column == flip else n_classes):
                        centre = mean[column, label]
                        weight = 0.5 / (variance[column, label] + epsilon)
                        for row in range(rows):
                            gap = columns[column, first + row] - centre
                            costs[label, row] += gap * gap * weight
            if labels is not None:
                rough[i] |= _label(costs, n, rounding, scale, scratch, labels[i, start:])
            if probabilities is not None:
                rough[i] |= _normalise(costs, n, rounding, scale, probabilities[i, start:])
    return rough


@kernel
def discrete_move(
    starts: Indices,
    rows: NDArray[np.int32],
    values: Floats,
    table: Floats,
    base: Mask,
    held: Mask,
    sums: Floats,
    totals: Floats,
    longest_row: Floats,
) -> None:
    """Bring ``held``, ``sums``, ``totals`` and ``longest_row`` to ``base``.

    The test rows come as compressed sparse columns. ``table`` holds, by column and class, the cost
    of each count, and what the column adds to the class's total. The extra class at the end of
    ``sums`` has a cost of 1, so it adds up each row's counts.
    """
    size = n_changes = 0
    for column in range(len(base)):
        size += base[column]
        n_changes += base[column] != held[column]
    if n_changes >= size or not longest_row[0] < 1e13:
        sums.fill(0.0)
        totals.fill(0.0)
        held.fill(False)
    n_classes = table.shape[2]
    for column in range(len(base)):
        if base[column] == held[column]:
            continue
        held[column] = base[column]
        sign = 1.0 if base[column] else -1.0
        for label in range(n_classes + 1):
            slope = sign * table[0, column, label] if label < n_classes else sign
            for entry in range(starts[column], starts[column + 1]):
                row = rows[entry]
                sums[0, label, row], sums[1, label, row] = _two_sum(
                    sums[0, label, row], sums[1, label, row], slope * values[entry]
                )
        for label in range(n_classes):
            totals[0, label], totals[1, label] = _two_sum(
                totals[0, label], totals[1, label], sign * table[1, column, label]
            )
    longest = 0.0
    for row in range(sums.shape[2]):
        longest = max(longest, abs(sums[0, n_classes, row] + sums[1, n_classes, row]))
    longest_row[0] = longest


@kernel
def discrete_predict(
    starts: Indices,
    rows: NDArray[np.int32],
    values: Floats,
    peaks: Floats,
    table: Floats,
    prior_cost: Floats,
    base: Mask,
    sums: Floats,
    totals: Floats,
    longest_row: Floats,
    multinomial: bool,
    rounding: float,
    steepest: float,
    flips: Indices,
    labels: Labels | None,
    probabilities: Floats | None,
) -> Mask:
    """Fill whichever of ``labels`` and ``probabilities`` is given. Tell which flips are rough.

    A class's total is part of its offset, or for the multinomial model what counts are divided by.
    ``peaks`` has each column's largest count, and ``steepest`` is the largest cost of a count.
    """
    n_classes, n_rows = table.shape[2], sums.shape[2]
    rough = np.zeros(len(flips), dtype=np.bool_)
    costs, scratch = _tile_arrays(n_classes)
    change, lengths = np.empty(n_rows), np.empty(_TILE)
    offsets, rates = prior_cost.copy(), np.zeros(n_classes)
    for i, flip in enumerate(flips):
        sign = 0.0 if flip == NO_FLIP else -1.0 if base[flip] else 1.0
        change.fill(0.0)
        if sign:
            for entry in range(np.uint64(starts[flip]), np.uint64(starts[flip + 1])):
                change[np.uint64(rows[entry])] = sign * values[entry]
        longest = longest_row[0] + peaks[flip] * abs(sign)
        scale = 1.0
        for label in range(n_classes):
            total = (totals[0, label] + sign * table[1, flip, label]) + totals[1, label]
            if multinomial:
                rates[label] = np.log(total)
                scale = max(scale, longest * (steepest + abs(rates[label])))
            else:
                offsets[label] = prior_cost[label] + total
                scale = max(scale, longest * steepest + abs(total))
        for start in range(0, n_rows, _TILE):
            n = min(_TILE, n_rows - start)
            first, count = np.uint64(start), np.uint64(n)
            for row in range(count):
                high = sums[0, n_classes, first + row] + change[first + row]
                lengths[row] = high + sums[1, n_classes, first + row]
            for label in range(n_classes):
                slope, rate, offset = table[0, flip, label], rates[label], offsets[label]
                for row in range(count):
                    high = sums[0, label, first + row] + slope * change[first + row]
                    rest = rate * lengths[row] + offset
                    costs[label, row] = high + sums[1, label, first + row] + rest
            if labels is not None:
                rough[i] |= _label(costs, n, rounding, scale, scratch, labels[i, start:])
            if probabilities is not None:
                rough[i] |= _normalise(costs, n, rounding, scale, probabilities[i, start:])
    return rough
