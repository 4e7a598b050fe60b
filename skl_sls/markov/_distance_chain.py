"""The chain of distances to the optimum, which gives the mean cost in O(n)."""

import numpy as np
from numpy.typing import NDArray

from ._checks import Floats, Ints
from ._cyclic_reduction import log_cost_and_hit
from ._logs import log, log_sum
from ._step import Neighbors, Step, greedy_steps, mixed_step, noise_step


class DistanceChain:
    """The search on a row of shells, of which the first is the target.

    Each array has the shells on its first axis and one column for each landscape.

    Parameters
    ----------
    fitness, log_cost, log_start : ndarray
        Each shell's fitness, the log of its mean cost, and the log chance to start on it.
    n_nearer : ndarray
        How many of a string's neighbours lie on the shell before.
    n_bits, sample_size : int
        The number of neighbours, and how many Greedy scores (None for first choice).
    """

    def __init__(
        self,
        fitness: Floats,
        log_cost: Floats,
        log_start: Floats,
        n_nearer: Ints,
        n_bits: int,
        sample_size: int | None,
    ) -> None:
        # The last axis is for the settings.
        fitness, log_cost, self.log_start, n_nearer = (
            a[..., None] for a in np.broadcast_arrays(fitness, log_cost, log_start, n_nearer)
        )
        shells = np.arange(len(fitness))
        beside = np.clip([shells - 1, shells + 1], 0, shells[-1])
        neighbors = Neighbors(
            np.stack([n_nearer, n_bits - n_nearer]), fitness[beside], log_cost[beside]
        )
        self.noise = noise_step(neighbors, n_bits)
        self.strict, self.soft = greedy_steps(fitness, neighbors, n_bits, sample_size)
        self.log_restart_cost = log_sum(self.log_start + log_cost, axis=0)

    def step(self, noise_prob: Floats, restart_prob: Floats, soft: NDArray[np.bool_]) -> Step:
        """Return the step under each of a vector of settings."""
        log_move = np.where(soft, self.soft.log_move, self.strict.log_move)
        greedy = Step(log_move, self.soft.log_cost)
        return mixed_step(greedy, self.noise, self.log_restart_cost, noise_prob, restart_prob)

    def log_hitting_time(
        self, noise_prob: Floats, restart_prob: Floats, soft: NDArray[np.bool_]
    ) -> Floats:
        """Return the log of the expected cost, with a row a landscape and a column a setting."""
        (down, up), cost = self.step(noise_prob, restart_prob, soft)
        spent, hit = log_cost_and_hit(down, up, log(restart_prob), cost, self.log_start)
        # Restarts cut the search into independent tries, of which it takes 1 / hit.
        return spent - hit
