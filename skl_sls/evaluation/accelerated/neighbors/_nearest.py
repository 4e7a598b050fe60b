"""The kernel that answers a batch of flips from the nearest training rows.

Float32 bounds on the distances rule out nearly every training row. Where they leave the choice
open, distances computed from the data settle it, so rounding in the bounds, which depends on the
path to the base subset, never reaches an answer.
"""

import numpy as np
from numba import typeof, types

from ...._kernel import kernel_with
from ...._types import Floats, Indices, Mask, Singles
from ....search import NO_FLIP
from ._distances import TABLE, term
from ._shortlist import (
    CELL,
    LARGEST,
    ROUNDING,
    Rows,
    count_votes,
    shortlist_many,
    shortlist_one,
    split_by_lane,
)
from ._simd import WIDTH, load, lowest_bit, part
from ._votes import LABEL, MEAN, Rule, agree, settle, vote

#: Up to this many flips are quicker one by one than in one pass with most lanes empty.
_FEW = 3
#: scikit-learn's brute force computes x^2 - 2xy + y^2, which is off by this share of x^2.
_EXPANSION_ERROR = 2.0**-48


@part
def _distance(x: Floats, y: Floats, columns: Indices, without: int, power: int) -> float:
    even = odd = 0.0
    for c in columns:
        gap = x[np.uintp(c)] - y[np.uintp(c)] if c != without else 0.0
        # With two running sums, an addition need not wait for the one before.
        even, odd = odd, even + term(gap, power)
    return even + odd


@part
def _measure(
    X_train: Floats,
    X_test: Floats,
    i: int,
    rows: Rows,
    count: int,
    base: Indices,
    flip: int,
    sign: float,
    power: int,
    work: Floats,
) -> None:
    """Compute test row ``i``'s distances to ``count`` rows, and then to the origin, in ``work[0]``.

    The base subset's distances are remembered for the row's other flips.
    """
    exact, known, known_for, origin = work[0], work[1], work[2], work[3]
    point = X_test[i]
    for m in range(count + 1):
        j = np.intp(rows[m]) if m < count else len(X_train)
        other = X_train[j] if m < count else origin
        if known_for[j] != i + 1:
            known[j], known_for[j] = _distance(point, other, base, np.intp(NO_FLIP), power), i + 1
        gap = point[flip] - other[flip] if sign else 0.0
        exact[m] = known[j] + sign * term(gap, power)
        if not exact[m] >= known[j] / 64:
            # Subtracting the column has cancelled most digits, so add up the others anew.
            exact[m] = _distance(point, other, base, flip, power)


_VECTOR, _INDICES = types.float64[::1], types.intp[::1]
_SIGNATURE = (
    *(
        typeof(Rule(1, 1, True, 1, 1, 1, 1.0)),
        TABLE,
        TABLE,
        _VECTOR,
        types.float64[:, ::1],
        _VECTOR,
    ),
    *(_INDICES, types.float32[:, ::1], _VECTOR, types.intp, _INDICES, _VECTOR, _VECTOR),
    *(types.float64[:, :, ::1], types.float32[:, ::1], types.bool_[::1]),
)


@kernel_with(signature=_SIGNATURE)
def answer(
    rule: Rule,
    X_train: Floats,
    X_test: Floats,
    y: Floats,
    priorities: Floats,
    centre: Floats,
    base: Indices,
    bounds: Singles,
    slack: Floats,
    first_row: int,
    flips: Indices,
    signs: Floats,
    allowance: Floats,
    out: Floats,
    doubts: Singles,
    unsure: Mask,
) -> None:
    """Answer, for each flip, the test rows from ``first_row`` on that ``bounds`` covers.

    A base distance is under its bound by at most twice the slacks of its two rows, which are listed
    test rows first. A flip becomes ``unsure`` once its ``doubts``, as `settle` gives them, have
    used up its allowance.
    """
    k, n_train, padded = rule.k, len(X_train), bounds.shape[1]
    singles = np.empty((3, (padded + 2 * WIDTH) * WIDTH), np.float32)
    table, chosen, space = singles[0], singles[1], singles[2]
    # The unused places of a vector are computed too, so they must not hold NaN.
    table[:] = 0
    by_lane = np.zeros((4, WIDTH), np.float32)
    xs, lane_signs, margins, flip_margins = by_lane[0], by_lane[1], by_lane[2], by_lane[3]
    votes = np.empty((1, (rule.n_classes + 1) * WIDTH), np.float32)[0]
    slacks = np.zeros((2, padded), np.float32)
    train_slack, cell_slack = slacks[0], slacks[1][: padded // CELL]
    near, counts = np.empty((WIDTH + 1, 2 * padded), np.uint32), np.empty(WIDTH, np.intp)
    listed = near[WIDTH]
    work = np.zeros((7, max(2 * padded, X_train.shape[1])))
    exact, weights, ones, scratch = work[0], work[4], work[5], work[6]
    tally = np.zeros((3, rule.n_classes))
    for j in range(n_train):
        ones[j], train_slack[j] = 1.0, 2 * slack[len(X_test) + j]
        cell_slack[j // CELL] = max(cell_slack[j // CELL], train_slack[j])
    offset = 0.0
    for c in base:
        offset += centre[c] * centre[c]
    noise_share, largest_gap = (
        (_EXPANSION_ERROR, LARGEST**0.5) if rule.power == 2 else (0.0, LARGEST)
    )

    for first in range(0, len(flips), WIDTH):
        n_lanes = min(WIDTH, len(flips) - first)
        row_step, lane_step = (WIDTH, 1) if n_lanes > _FEW else (1, padded)
        for j in range(padded):
            for lane in range(n_lanes):
                f, value = first + lane, 0.0
                if signs[f] and j < n_train:
                    value = X_train[j, flips[f]] - centre[flips[f]]
                if not abs(value) < largest_gap:
                    unsure[f], value = True, 0.0
                table[j * row_step + lane * lane_step] = value
        live = 0
        for lane in range(WIDTH):
            # A negative limit makes a flip's shortlist empty.
            f, margins[lane] = first + lane, -np.inf
            if lane < n_lanes and not unsure[f]:
                live |= 1 << lane
                lane_signs[lane], shift = signs[f], signs[f] * centre[flips[f]]
                flip_margins[lane] = min(
                    4 * noise_share * (offset + shift * shift) + 1e-36, LARGEST
                )

        for i in range(first_row, first_row + len(bounds)):
            for lane in range(n_lanes):
                f = first + lane
                x = X_test[i, flips[f]] - centre[flips[f]] if signs[f] else 0.0
                if unsure[f] or not abs(x) < largest_gap:
                    live &= ~(1 << lane)
                    unsure[f], xs[lane], margins[lane] = True, 0.0, -np.inf
                else:
                    added = max(signs[f], 0.0) * term(x, rule.power)
                    xs[lane] = x
                    margins[lane] = 2 * slack[i] + flip_margins[lane] + 128 * ROUNDING * added
            if not live:
                break

            row, waiting = bounds[i - first_row], live
            if n_lanes <= _FEW:
                for lane in range(n_lanes):
                    counts[lane] = shortlist_one(
                        row, train_slack, table[lane * padded :], xs[lane], lane_signs[lane],
                        margins[lane], rule, space, scratch, near[lane],
                    )  # fmt: skip
            else:
                n = shortlist_many(
                    row, train_slack, cell_slack, table, load(xs, 0), load(lane_signs, 0),
                    load(margins, 0), rule, space, listed, chosen,
                )  # fmt: skip
                if rule.output != MEAN and not rule.weighted:
                    waiting &= ~count_votes(listed, chosen, n, y, k, votes)
                    for lane in range(n_lanes):
                        if rule.output == LABEL:
                            out[first + lane, i, 0] = votes[rule.n_classes * WIDTH + lane]
                        else:
                            for c in range(rule.n_classes):
                                out[first + lane, i, c] = votes[c * WIDTH + lane] / float(k)
                if waiting:
                    split_by_lane(listed, chosen, n, waiting, near, counts)

            while waiting:
                lane = lowest_bit(waiting)
                waiting &= waiting - 1
                f, rows, count, shares = first + lane, near[lane], counts[lane], ones
                if count < k:  # only an overflow can lose rows
                    unsure[f] = True
                    continue
                if (count > k or rule.weighted) and not agree(rows, count, y):
                    _measure(
                        X_train, X_test, i, rows, count, base, flips[f], signs[f], rule.power, work
                    )
                    brute = len(base) + signs[f] > rule.tree_columns
                    noise, order = noise_share * exact[count] * brute, priorities[int(brute)]
                    doubt = settle(
                        rows, count, exact, noise, order, y, rule, weights, scratch, tally
                    )
                    shares = ones if agree(rows, k, y) else weights
                    doubts[f, i] = doubt
                    allowance[f] -= doubt
                    unsure[f] = allowance[f] < 0
                vote(rows, shares, y, rule, tally[2], out[f, i])
