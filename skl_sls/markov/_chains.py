"""The paper's two Markov chains, for those who want more than the mean cost."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .._cost_models import Cost
from .._types import Floats
from ._checks import check_greedy, check_init, check_neighborhood, check_probabilities
from ._landscapes import Landscape, check_landscape
from ._logs import from_log
from ._state_space import StateSpace, full_space, lumped_space

#: A dense matrix of this many states takes 2.1 GB.
MAX_MATRIX_STATES = 2**14


class _Chain:
    """One setting of the search on a state space."""

    _build: Callable[[Landscape, Cost, int | None, float], StateSpace]

    def __init__(
        self,
        landscape: Landscape,
        cost: Cost,
        *,
        noise_prob: float,
        restart_prob: float,
        greedy: str,
        neighborhood: str | int = "full",
        init: str | float = "uniform",
    ) -> None:
        check_landscape(landscape)
        self._noise_prob = check_probabilities("noise_prob", noise_prob)
        self._restart_prob = check_probabilities("restart_prob", restart_prob)
        self._soft = check_greedy(greedy)
        if self._noise_prob.ndim or self._restart_prob.ndim or self._soft.ndim:
            raise ValueError(
                f"A chain takes one setting, got noise_prob={noise_prob!r}, "
                f"restart_prob={restart_prob!r} and greedy={greedy!r}. hitting_time takes arrays."
            )
        sample_size = check_neighborhood(neighborhood, landscape.n_bits)
        self._space = self._build(landscape, cost, sample_size, check_init(init))
        self.states = self._space.states
        self.n_states = len(self.states)
        self.start = np.exp(self._space.log_start)
        self.is_target = self._space.is_target

    @cached_property
    def transition_matrix(self) -> Floats:
        """Eq. 4 as a dense array, in which the targets absorb."""
        if self.n_states > MAX_MATRIX_STATES:
            raise ValueError(
                f"transition_matrix holds at most {MAX_MATRIX_STATES:,} states, got "
                f"{self.n_states:,}. The costs are computed without it."
            )
        matrix = self._space.moves(self._noise_prob, self._restart_prob, self._soft).toarray()
        matrix += self._restart_prob * self.start
        matrix[self.is_target] = 0
        matrix.flat[:: self.n_states + 1] += np.maximum(1 - matrix.sum(axis=1), 0)
        return matrix

    @property
    def step_costs(self) -> Floats:
        """Eq. 5: the expected cost of one step from each state, and 0 at a target."""
        return from_log(self._space.log_step_costs(self._noise_prob, self._restart_prob))

    @cached_property
    def _log_passage_costs(self) -> Floats:
        return self._space.log_passage_costs(self._noise_prob, self._restart_prob, self._soft)

    @property
    def passage_costs(self) -> Floats:
        """Eq. 6: the expected cost from each state to a target."""
        return from_log(self._log_passage_costs)

    @property
    def log10_passage_costs(self) -> Floats:
        """The same as logarithms, which are finite where only float64 overflows."""
        return from_log(self._log_passage_costs, log10=True)

    def hitting_time(self, *, log10: bool = False) -> float:
        """Return the mean passage cost over the starts, or its logarithm to base 10."""
        return float(from_log(self._space.log_mean(self._log_passage_costs), log10))


class FullChain(_Chain):
    """The search as a Markov chain on all ``2 ** n_bits`` strings, for up to 14 bits.

    Parameters
    ----------
    landscape : CosineTrap, Hurdle, OneMax or TabulatedLandscape
        Every string with the highest fitness is a target.
    cost, noise_prob, restart_prob, greedy, neighborhood, init
        As for :func:`hitting_time`, with one value each.

    Attributes
    ----------
    n_states : int
    states : boolean ndarray of shape (n_states, n_bits)
        The strings. Bit ``j`` of a row's index is feature ``j``.
    start, is_target : ndarray of shape (n_states,)
        The chance to start or restart at each state, and whether the search ends there.
    transition_matrix : ndarray of shape (n_states, n_states)
    step_costs, passage_costs, log10_passage_costs : ndarray of shape (n_states,)
        The expected cost of the next step, and of all steps up to a target.

    Examples
    --------
    >>> from skl_sls.cost import ConstantCost
    >>> from skl_sls.markov import TabulatedLandscape
    >>> landscape = TabulatedLandscape([0.0, 0.7, 0.2, 0.6])
    >>> chain = FullChain(landscape, ConstantCost(), noise_prob=0, restart_prob=0, greedy="strict")
    >>> chain.passage_costs.round(6).tolist(), round(chain.hitting_time(), 6)
    ([2.0, 0.0, 4.0, 2.0], 2.0)
    """

    _build = staticmethod(full_space)


class LumpedChain(_Chain):
    """The search as a Markov chain on the paper's super states, for up to 200,000 of them.

    A super state holds the strings of one weight at one distance from the optimum. There are
    ``(optimum_weight + 1) * (n_bits - optimum_weight + 1)``.

    Parameters
    ----------
    landscape : CosineTrap, Hurdle or OneMax
    cost, noise_prob, restart_prob, greedy, neighborhood, init
        As for :func:`hitting_time`, with one value each.

    Attributes
    ----------
    n_states : int
    states : ndarray of shape (n_states, 2)
        The weight and the distance of each super state. The optimum comes first.
    start, is_target : ndarray of shape (n_states,)
        The chance to start or restart at each state, and whether the search ends there.
    transition_matrix : ndarray of shape (n_states, n_states)
        For up to 16,384 states.
    step_costs, passage_costs, log10_passage_costs : ndarray of shape (n_states,)
        The expected cost of the next step, and of all steps up to the optimum.

    Examples
    --------
    >>> from skl_sls.cost import ConstantCost
    >>> from skl_sls.markov import CosineTrap
    >>> trap = CosineTrap(5, difficulty=2, optimum_weight=3)
    >>> chain = LumpedChain(trap, ConstantCost(), noise_prob=0.3, restart_prob=0, greedy="strict")
    >>> chain.n_states, round(chain.hitting_time(), 2)
    (12, 57.91)
    """

    _build = staticmethod(lumped_space)
