"""One step of Algorithm 1 (Eq. 4 and 5), for every chain.

A chain sorts the neighbours of each state into classes that it does not tell apart: single
strings in the full chain, four kinds of flip in the lumped one, nearer and further in the
chain of distances. Arrays have the classes on their first axis.
"""

import numpy as np
from numpy.typing import ArrayLike

from .._types import Floats
from ._checks import Ints
from ._logs import log, log_sum


class Steps:
    """Where each kind of step leads from each state, and which neighbours it pays for.

    Parameters
    ----------
    fitness : ndarray
        The fitness of each state.
    count, class_fitness : ndarray
        The size and the fitness of each class of its neighbours.
    n_bits, sample_size : int
        The number of neighbours, and how many Greedy scores (None for first choice).
    """

    def __init__(
        self,
        fitness: Floats,
        count: Ints,
        class_fitness: Floats,
        n_bits: int,
        sample_size: int | None,
    ) -> None:
        improves = class_fitness > fitness
        best = _log_best_of_sample(count, class_fitness, n_bits, sample_size or n_bits)
        self._noise = log(count / n_bits)
        if sample_size is None:
            n_improving = (count * improves).sum(axis=0)
            # In a random order, a neighbour is reached if it precedes every other improving one.
            self._paid = log(count / np.maximum(n_improving + ~improves, 1))
            self._strict = np.where(improves, self._paid, -np.inf)
            self._soft = np.where(n_improving > 0, self._strict, best)
        else:
            self._paid = self._noise + np.log(sample_size)
            self._strict = np.where(improves, best, -np.inf)
            self._soft = best

    def log_moves(self, noise_prob: Floats, restart_prob: Floats, soft: ArrayLike) -> Floats:
        """Return the log chance that a Greedy or a Noise step is taken into each class."""
        greedy = np.where(soft, self._soft, self._strict)
        return _mix(greedy, self._noise, noise_prob, restart_prob)

    def log_cost(
        self,
        class_cost: Floats,
        restart_cost: Floats | float,
        noise_prob: Floats,
        restart_prob: Floats,
    ) -> Floats:
        """Return the log of a step's expected cost, from the logs of single evaluations'."""
        greedy = log_sum(self._paid + class_cost, axis=0)
        noise = log_sum(self._noise + class_cost, axis=0)
        local = _mix(greedy, noise, noise_prob, restart_prob)
        return np.logaddexp(local, log(restart_prob) + restart_cost)


def _mix(greedy: Floats, noise: Floats, noise_prob: Floats, restart_prob: Floats) -> Floats:
    """Weigh two logarithms by the chances of a Greedy and of a Noise step."""
    return np.logaddexp(
        greedy + log((1 - restart_prob) * (1 - noise_prob)),
        noise + log((1 - restart_prob) * noise_prob),
    )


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
