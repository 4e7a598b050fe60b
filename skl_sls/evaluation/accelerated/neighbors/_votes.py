"""How one test row's nearest training rows are chosen from a shortlist, and how they vote."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...._types import Floats
from ._simd import part, small_part

#: What is written for each test row.
MEAN, LABEL, PROBABILITIES = range(3)
#: Distances or votes within this share of each other are tied.
_TIED = 1e-11


class Rule(NamedTuple):
    """How the neighbours are chosen and combined."""

    k: int
    power: int
    weighted: bool
    output: int
    #: 0 for a regressor.
    n_classes: int
    #: Subsets of up to this many columns are searched with a tree by scikit-learn.
    tree_columns: int
    #: The share of a distance that the real estimator's float32 differences leave in doubt.
    precision: float


@part
def kth_smallest(values: Floats, n: int, k: int, heap: Floats) -> float:
    """Return the k-th smallest of the first ``n`` values."""
    if n == k:
        largest = values[0]
        for i in range(1, n):
            largest = max(largest, values[i])
        return largest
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


@small_part
def _weight(distance: float, nearest: float, rule: Rule) -> float:
    if not rule.weighted:
        return 1.0
    if nearest == 0:
        return 1.0 if distance == 0 else 0.0
    return 1 / (np.sqrt(distance) if rule.power == 2 else distance)


@part
def settle(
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
    last = kth_smallest(exact, count, k, weights)
    band = (_TIED + rule.precision) * last + noise
    nearest, n_tied, places = last, 0, k
    for i in range(count):
        if exact[i] < last - band:
            nearest = min(nearest, exact[i])
            places -= 1
        elif exact[i] <= last + band:
            work[n_tied] = priority[near[i]]
            n_tied += 1
    cutoff = kth_smallest(work, n_tied, places, weights) if n_tied > places else np.inf

    sure, tied = tally[0], tally[1]
    for c in range(len(sure)):
        sure[c] = tied[c] = 0
    kept, one_tied, mixed = 0, np.nan, False
    for i in range(count):
        j, distance = near[i], exact[i]
        if distance > last + band:
            continue
        inside = distance < last - band
        weight = _weight(distance if inside else last, nearest, rule)
        if not inside:
            mixed |= one_tied == one_tied and one_tied != y[j]
            one_tied = y[j]
        if rule.output == LABEL:
            tally[0 if inside else 1, int(y[j])] += weight if inside else 1.0
        if inside or priority[j] <= cutoff:
            near[kept], weights[kept] = j, weight
            kept += 1

    share = _weight(last, nearest, rule)
    contested = mixed and n_tied > places and share > 0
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
    # Ties do not matter if one class wins even when they all go to its rivals.
    winner, best = 0, 0.0
    for c in range(len(sure)):
        most = sure[c] + share * min(places, tied[c])
        if most > best:
            winner, best = c, most
    for c in range(len(sure)):
        taken = min(places, tied[c])
        left = max(0, places - taken - (n_tied - tied[c] - tied[winner]))
        ours, theirs = sure[winner] + share * left, sure[c] + share * taken
        if rule.weighted and nearest > 0:
            loses = theirs >= ours * (1 - _TIED - rule.precision - noise / nearest)
        else:
            loses = theirs > ours or (
                theirs == ours and (c < winner or (rule.weighted and noise > 0))
            )
        if loses and c != winner:
            return (places if contested else 1) / k
    return 0.0


@small_part
def vote(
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


@small_part
def agree(near: NDArray[np.uint32], count: int, y: Floats) -> bool:
    """Tell whether the first ``count`` rows have the same target."""
    same = True
    for i in range(1, count):
        same &= y[near[i]] == y[near[0]]
    return same
