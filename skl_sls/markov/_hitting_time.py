"""The expected cost of a search, by the cheapest exact route."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._cost_models import ConstantCost, Cost, LinearCost
from .._types import Floats, Mask
from ._checks import check_greedy, check_init, check_neighborhood, check_probabilities
from ._distance_chain import LinearShellChain, ShellChain
from ._landscapes import DistanceLandscape, Landscape, check_landscape
from ._logs import from_log
from ._state_space import full_space, lumped_space

#: From vectors of Pn, Pr and "Greedy is soft" to the log of each setting's expected cost.
Solver = Callable[[Floats, Floats, Mask], Floats]

#: Shells times settings in one pass: it bounds the memory, and keeps the arrays in the cache.
_BLOCK = 2**16


def hitting_time(
    landscape: Landscape,
    cost: Cost,
    *,
    noise_prob: ArrayLike,
    restart_prob: ArrayLike,
    greedy: ArrayLike,
    neighborhood: str | int = "full",
    init: str | float = "uniform",
    log10: bool = False,
) -> Floats:
    """Return the expected cost of searching until an optimum is reached.

    This is the mean of ``nominal_cost`` over runs of :func:`skl_sls.search.maximize`: the start
    is free and nothing is cached. ``noise_prob``, ``restart_prob`` and ``greedy`` broadcast.

    Parameters
    ----------
    landscape : CosineTrap, Hurdle, OneMax or TabulatedLandscape
        A table may have up to 14 bits.
    cost : callable
        The cost of one evaluation: a cost model, or a function of the number of ones.
    noise_prob, restart_prob : float or array-like
        Pn and Pr.
    greedy : {"strict", "soft"} or array-like of them
        Whether Greedy stays when no scored neighbour is better, or moves all the same.
    neighborhood : "full", "first" or int, default="full"
        Greedy scores every neighbour, neighbours in random order until one is better, or a
        sample of this many.
    init : "uniform" or float, default="uniform"
        The probability that the start and each restart set a bit; "uniform" is 0.5. With any
        other, a cost that is neither constant nor linear needs :class:`LumpedChain` and has its
        size limit.
    log10 : bool, default=False
        Return the logarithm to base 10, which also holds costs above 1e308.

    Returns
    -------
    float or ndarray
        Infinite if the search may never reach an optimum, or if it overflows without ``log10``.

    Examples
    --------
    >>> from skl_sls.cost import LinearCost
    >>> from skl_sls.markov import CosineTrap
    >>> trap = CosineTrap(14, difficulty=6, optimum_weight=5)
    >>> steps = {"noise_prob": [0, 0.4], "restart_prob": 0, "greedy": "strict"}
    >>> float(hitting_time(trap, LinearCost(), **steps)[0])
    inf
    """
    settings = np.broadcast_arrays(
        check_probabilities("noise_prob", noise_prob),
        check_probabilities("restart_prob", restart_prob),
        check_greedy(greedy),
    )
    solve = cheapest_solver(landscape, cost, neighborhood, check_init(init))
    log_costs = solve(*(array.ravel() for array in settings))
    return from_log(log_costs.reshape(settings[0].shape), log10)


def cheapest_solver(
    landscape: Landscape, cost: Cost, neighborhood: str | int, density: float
) -> Solver:
    """Build the smallest chain that is exact for this problem, once for any number of settings."""
    check_landscape(landscape)
    sample_size = check_neighborhood(neighborhood, landscape.n_bits)
    if not isinstance(landscape, DistanceLandscape):
        space = full_space(landscape, cost, sample_size, density)
    elif density == 0.5 or isinstance(cost, ConstantCost):
        return _in_blocks(ShellChain(landscape, cost, sample_size, density))
    elif isinstance(cost, LinearCost):
        return _in_blocks(LinearShellChain(landscape, cost, sample_size, density))
    else:
        space = lumped_space(landscape, cost, sample_size, density)
    return lambda *settings: np.array(
        [space.log_mean(space.log_passage_costs(*one)) for one in zip(*settings, strict=True)]
    )


def _in_blocks(chain: ShellChain) -> Solver:
    size = max(_BLOCK // len(chain.log_start), 8)

    def solve(noise_prob: Floats, restart_prob: Floats, soft: Mask) -> Floats:
        result = np.empty(len(soft))
        for start in range(0, len(soft), size):
            part = slice(start, start + size)
            result[part] = chain.log_hitting_time(noise_prob[part], restart_prob[part], soft[part])[
                0
            ]
        return result

    return solve
