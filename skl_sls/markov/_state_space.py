"""The states of the full and of the lumped chain, and Eq. 4 to 6 on either."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from .._cost_models import Cost
from .._types import Floats, Mask
from ._checks import Ints
from ._landscapes import DistanceLandscape, Landscape
from ._logs import from_log, log, log_cost_table, log_sum
from ._shells import log_errors
from ._step import Steps
from .solvers import eliminate, iterate

#: Elimination holds matrices as wide as the middle level: 3,432 strings, about 0.7 GB in all.
MAX_FULL_BITS = 14
MAX_LUMPED_STATES = 200_000
#: From this many states on a level, iteration is quicker than elimination.
_WIDE_LEVEL = 70


@dataclass(frozen=True)
class StateSpace:
    """All that a chain holds apart from Pn, Pr and the Greedy flag."""

    states: Ints | Mask
    #: The state in each class of neighbours, with the classes on the first axis.
    neighbors: Ints
    steps: Steps
    log_cost: Floats
    log_start: Floats
    is_target: Mask
    #: Every flip changes the level by one.
    level: Ints

    def moves(self, noise_prob: Floats, restart_prob: Floats, soft: Mask) -> csr_array:
        """Return the chances of the Greedy and Noise moves; none leaves a target."""
        chance = np.exp(self.steps.log_moves(noise_prob, restart_prob, soft)) * ~self.is_target
        kind, state = np.nonzero(chance)
        entries = chance[kind, state], (state, self.neighbors[kind, state])
        return csr_array(entries, shape=(len(self.level),) * 2)

    def log_step_costs(self, noise_prob: Floats, restart_prob: Floats) -> Floats:
        """Return the log of Eq. 5 for each state; a target takes no step."""
        restart_cost = log_sum(self.log_start + self.log_cost)
        class_cost = self.log_cost[self.neighbors]
        cost = self.steps.log_cost(class_cost, restart_cost, noise_prob, restart_prob)
        return np.where(self.is_target, -np.inf, cost)

    def log_passage_costs(self, noise_prob: Floats, restart_prob: Floats, soft: Mask) -> Floats:
        """Return the log of Eq. 6 for each state."""
        moves = self.moves(noise_prob, restart_prob, soft)
        lost = np.zeros_like(self.is_target)
        if noise_prob == 0 and restart_prob == 0:
            lost = _can_reach(moves, ~_can_reach(moves, self.is_target))
        log_cost = self.log_step_costs(noise_prob, restart_prob)
        passage = self._solve(moves, float(restart_prob), log_cost, ~(self.is_target | lost))
        return np.where(lost, np.inf, passage)

    def log_mean(self, log_values: Floats) -> Floats:
        """Return the log of a mean over the starts."""
        return log_sum(self.log_start + log_values)

    def _solve(self, moves: csr_array, restart: float, log_cost: Floats, live: Mask) -> Floats:
        """Solve for the ``live`` states, whose moves lead to each other or to a target."""
        if live.any() and np.bincount(self.level).max() >= _WIDE_LEVEL:
            rows, restarts = moves[live], restart * np.exp(self.log_start[live])
            found = iterate(
                rows[:, live], rows.sum(axis=1) + restart, restarts, from_log(log_cost[live])
            )
            if found is not None:
                passage = np.zeros(len(live))
                passage[live] = found
                return log(passage)
        # One try ends at a target or a restart. Collect its cost and the chance of either end.
        rewards = np.column_stack([log_cost, log(1.0 * self.is_target), log(restart * live)])
        leak = np.where(live, restart, 1.0)
        spent, hit, missed = eliminate(moves, leak, rewards, self.level).T
        if restart == 0:
            return spent
        return np.logaddexp(spent, missed + self.log_mean(spent) - self.log_mean(hit))


def _can_reach(moves: csr_array, goal: Mask) -> Mask:
    """Return the states from which some path leads into ``goal``."""
    while ((wider := goal | (moves @ goal > 0)) != goal).any():
        goal = wider
    return goal


def full_space(
    landscape: Landscape, cost: Cost, sample_size: int | None, density: float
) -> StateSpace:
    """Return the space of all bit strings; bit ``j`` of a state's index is feature ``j``."""
    n_bits = landscape.n_bits
    if n_bits > MAX_FULL_BITS:
        raise ValueError(
            f"The full chain has 2 ** n_bits states and holds at most n_bits={MAX_FULL_BITS}, "
            f"got n_bits={n_bits}. Only the synthetic landscapes can be lumped."
        )
    index, flips = np.arange(2**n_bits), 1 << np.arange(n_bits)
    bits = index[:, None] & flips > 0
    fitness, weight, neighbors = landscape(bits), bits.sum(axis=1), index ^ flips[:, None]
    return StateSpace(
        states=bits,
        neighbors=neighbors,
        steps=Steps(fitness, np.ones_like(neighbors), fitness[neighbors], n_bits, sample_size),
        log_cost=log_cost_table(cost, n_bits)[weight],
        log_start=weight * np.log(density) + (n_bits - weight) * np.log1p(-density),
        is_target=fitness == landscape.best_score,
        level=weight,
    )


def lumped_space(
    landscape: Landscape, cost: Cost, sample_size: int | None, density: float
) -> StateSpace:
    """Return the space of super states, as rows of weight and distance."""
    if not isinstance(landscape, DistanceLandscape):
        raise ValueError(
            "The lumped chain needs a landscape that depends only on the distance to its optimum "
            f"(CosineTrap, Hurdle or OneMax), got {landscape!r}. Use FullChain."
        )
    n_bits, ones = int(landscape.n_bits), int(landscape.optimum_weight)
    shape = ones + 1, n_bits - ones + 1
    if shape[0] * shape[1] > MAX_LUMPED_STATES:
        raise ValueError(
            f"The lumped chain holds at most {MAX_LUMPED_STATES:,} states, got "
            f"{shape[0] * shape[1]:,} for n_bits={n_bits} and optimum_weight={ones}. hitting_time "
            "does without it if init is 'uniform' or the cost is constant or linear."
        )
    # A state lacks i of the optimum's ones and has j others. A flip changes either by one.
    i, j = np.indices(shape).reshape(2, -1)
    count = np.stack([i, j, ones - i, n_bits - ones - j])
    neighbors = np.ravel_multi_index(([i - 1, i, i + 1, i], [j, j - 1, j, j + 1]), shape, "clip")
    weight, distance = ones - i + j, i + j
    fitness = landscape.by_distance[distance]
    lacking, extra = log_errors(n_bits, ones, density)
    return StateSpace(
        states=np.column_stack([weight, distance]),
        neighbors=neighbors,
        steps=Steps(fitness, count, fitness[neighbors], n_bits, sample_size),
        log_cost=log_cost_table(cost, n_bits)[weight],
        log_start=lacking[i] + extra[j],
        is_target=distance == 0,
        level=distance,
    )
