"""The chain of distances to the optimum, which gives the mean cost in O(n)."""

import numpy as np

from .._cost_models import Cost, LinearCost
from .._types import Floats, Mask
from ._checks import Ints
from ._landscapes import DistanceLandscape
from ._logs import log, log_sum
from ._shells import log_shell_chances, log_shell_costs, log_shell_sums, mean_weights
from ._step import Steps
from .solvers import log_cost_and_hit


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
        self.count = np.stack([n_nearer, n_bits - n_nearer])
        self.steps = Steps(fitness, self.count, fitness[beside], n_bits, sample_size)
        self.class_cost = log_cost[beside]
        self.restart_cost = log_sum(self.log_start + log_cost, axis=0)

    def log_hitting_time(self, noise_prob: Floats, restart_prob: Floats, soft: Mask) -> Floats:
        """Return the log of the expected cost, with a row a landscape and a column a setting."""
        spent, hit = self._one_try(noise_prob, restart_prob, soft)
        # Restarts cut the search into independent tries, of which it takes 1 / hit.
        return np.subtract(spent, hit, out=np.full_like(hit, np.inf), where=hit > -np.inf)

    def _one_try(
        self, noise_prob: Floats, restart_prob: Floats, soft: Mask
    ) -> tuple[Floats, Floats]:
        """Return the logs of the cost up to the first restart, and of the chance to hit by then."""
        down, up = self.steps.log_moves(noise_prob, restart_prob, soft)
        cost = self.steps.log_cost(self.class_cost, self.restart_cost, noise_prob, restart_prob)
        return log_cost_and_hit(down, up, log(restart_prob), cost, self.log_start)


class ShellChain(DistanceChain):
    """The exact chain of one landscape, if restarts are uniform or the cost is constant.

    With uniform restarts the string is uniform on its shell at every step, by symmetry, so a
    cost enters only through its mean on each shell.
    """

    def __init__(
        self, landscape: DistanceLandscape, cost: Cost, sample_size: int | None, density: float
    ) -> None:
        n_bits, weight = landscape.n_bits, landscape.optimum_weight
        super().__init__(
            landscape.by_distance[:, None],
            log_shell_costs(cost, n_bits, weight)[:, None],
            log_shell_chances(n_bits, weight, density)[:, None],
            np.arange(n_bits + 1)[:, None],
            n_bits,
            sample_size,
        )


class LinearShellChain(ShellChain):
    """The exact chain of one landscape for a linear cost, whatever the restarts' density.

    A restart's mean weight is offset from the mean of its shell. A flip chosen among ``c``
    alike shrinks that offset by ``1 - 1 / c``, so the offset is itself a walk on the shells,
    which leaks that share at each move. Its cost corrects that of the shell means.
    """

    def __init__(
        self,
        landscape: DistanceLandscape,
        cost: LinearCost,
        sample_size: int | None,
        density: float,
    ) -> None:
        super().__init__(landscape, cost, sample_size, density)
        n_bits, weight = landscape.n_bits, landscape.optimum_weight
        self.restart_cost = log(cost(density * n_bits))
        sums = log_shell_sums(log(np.arange(n_bits + 1)), weight, density, n_bits + 1)
        offset = np.exp(sums - self.log_start.ravel()) - mean_weights(n_bits, weight)
        self.log_offset = self.log_start + log(cost.alpha * np.abs(offset))[:, None, None]
        self.sign = np.sign(density - 0.5)

    def _one_try(
        self, noise_prob: Floats, restart_prob: Floats, soft: Mask
    ) -> tuple[Floats, Floats]:
        spent, hit = super()._one_try(noise_prob, restart_prob, soft)
        share = 1 / np.maximum(self.count, 1)
        kept = log(1 - share)
        moves = self.steps.log_moves(noise_prob, restart_prob, soft)
        leak = np.logaddexp(log(restart_prob), log_sum(moves + log(share), axis=0))
        cost = self.steps.log_cost(kept, -np.inf, noise_prob, restart_prob)
        down, up = moves + kept
        correction, _ = log_cost_and_hit(down, up, leak, cost, self.log_offset)
        finite = np.isfinite(spent)
        spent[finite] += np.log1p(self.sign * np.exp(correction[finite] - spent[finite]))
        return spent, hit
