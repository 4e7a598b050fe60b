"""One step of Algorithm 1 (Eq. 4 and 5), for every chain.

A chain sorts the neighbours of each state into classes that it does not tell apart: single
strings in the full chain, four kinds of flip in the lumped one, nearer and further in the
chain of distances. Arrays have the classes on their first axis.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._checks import Floats, Ints
from ._logs import log, log_sum


class Step(NamedTuple):
    """Logarithms of the chance to move to each class, and of the expected cost."""

    log_move: Floats
    log_cost: Floats


class Neighbors(NamedTuple):
    """The size and fitness of each class, and the logarithm of one member's mean cost."""

    count: Ints  # type: ignore[assignment]
    fitness: Floats
    log_cost: Floats


def noise_step(neighbors: Neighbors, n_bits: int) -> Step:
    """Flip one bit, and pay for the new string."""
    log_move = log(neighbors.count / n_bits)
    return Step(log_move, log_sum(log_move + neighbors.log_cost, axis=0))


def greedy_steps(
    fitness: Floats, neighbors: Neighbors, n_bits: int, sample_size: int | None
) -> tuple[Step, Step]:
    """Return the strict and the soft Greedy step; a ``sample_size`` of None is first choice."""
    count, theirs, log_cost = neighbors
    improves = theirs > fitness
    soft = _log_best_of_sample(count, theirs, n_bits, sample_size or n_bits)
    if sample_size is None:
        n_improving = (count * improves).sum(axis=0)
        # In a random order, a neighbour is reached if it precedes every other improving one.
        log_paid = log(count / np.maximum(n_improving + ~improves, 1))
        strict = np.where(improves, log_paid, -np.inf)
        soft = np.where(n_improving > 0, strict, soft)
    else:
        log_paid = log(count * (sample_size / n_bits))
        strict = np.where(improves, soft, -np.inf)
    total = log_sum(log_paid + log_cost, axis=0)
    return Step(strict, total), Step(soft, total)


def _log_best_of_sample(count: Ints, fitness: Floats, n_bits: int, size: int) -> Floats:
    """Return the log chance that the best of ``size`` distinct neighbours is in each class."""
    better = (count * (fitness > fitness[:, None])).sum(axis=1)
    tied = (count * (fitness == fitness[:, None])).sum(axis=1)
    # log_miss[r]: the sample holds none of r given neighbours.
    log_miss = np.full(n_bits + 1, -np.inf)
    log_miss[0] = 0
    log_miss[1 : n_bits - size + 1] = np.log1p(-size / np.arange(n_bits, size, -1)).cumsum()
    none_better = log_miss[better]
    with np.errstate(invalid="ignore"):
        some_tied = -np.expm1(log_miss[better + tied] - none_better)
        chance = none_better + log(some_tied * count / tied)
    return np.where((count > 0) & (none_better > -np.inf), chance, -np.inf)


def mixed_step(
    greedy: Step, noise: Step, log_restart_cost: ArrayLike, noise_prob: Floats, restart_prob: Floats
) -> Step:
    """Weigh the three kinds of step. The moves leave out Restart; the cost includes it."""
    log_greedy = log((1 - restart_prob) * (1 - noise_prob))
    log_noise = log((1 - restart_prob) * noise_prob)
    log_local_cost = np.logaddexp(log_greedy + greedy.log_cost, log_noise + noise.log_cost)
    return Step(
        np.logaddexp(log_greedy + greedy.log_move, log_noise + noise.log_move),
        np.logaddexp(log_local_cost, log(restart_prob) + log_restart_cost),
    )
