"""Choose Pn, Pr and the Greedy flag for a landscape that nobody knows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._cost_models import Cost
from .._public import public
from .._types import Floats
from ._checks import check_init, check_integer, check_neighborhood
from ._family import cold_family, warm_family
from ._hitting_time import cheapest_solver
from ._landscapes import MAX_BITS, DistanceLandscape, Landscape, check_landscape
from ._logs import from_log, log_cost_table
from ._minimax import Minimax, minimax, restart_probs

#: Up to here a synthetic landscape's whole grid takes about 0.2 s. Slower chains are searched from
#: coarse to fine, which can miss the least worst regret by a few percent.
_WHOLE_GRID_BITS = 500


@public("skl_sls.markov")
@dataclass(frozen=True)
class Recommendation:
    """The settings that :func:`recommend` chose. Its documentation lists the attributes."""

    noise_prob: float
    restart_prob: float
    greedy: str
    worst_regret: float
    noise_range: tuple[float, float]
    restart_range: tuple[float, float]
    assumptions: str
    #: The default is for pickles of version 0.1.
    walk: str = "the walk that was given to recommend"

    @property
    def params(self) -> dict[str, Any]:
        """The three settings, as keywords for ``set_params``, ``maximize`` or ``hitting_time``."""
        return {
            "noise_prob": self.noise_prob,
            "restart_prob": self.restart_prob,
            "greedy": self.greedy,
        }


def recommend(
    cost: Cost,
    n_features: int,
    *,
    neighborhood: str | int = "full",
    init: str | float = "uniform",
    landscapes: Iterable[Landscape] | None = None,
) -> Recommendation:
    """Choose Pn, Pr and the Greedy flag from the Markov chain of the search.

    A setting's regret on a landscape is its expected cost over that of the best setting there.
    The setting with the least worst regret over a family of landscapes is returned.

    By default the advice is for the paper's walk, which scores every neighbour and restarts at
    random. That is not the selector's default: `skl_sls.recommend_for` gives a selector's own.

    Parameters
    ----------
    cost : callable
        The cost of one evaluation: a cost model, or a function of the number of features.
    n_features : int
        The number of features to choose from, up to ten million.
    neighborhood : "full", "first" or int, default="full"
        The neighbourhood that the search will use.
    init : "uniform", "auto" or float, default="uniform"
        Where restarts land. A float is the probability that each feature is chosen. "auto" is
        the selector's default, a few flips from the best subset so far.
    landscapes : iterable of landscapes, default=None
        Your own family, each of ``n_features`` bits, solved exactly with its optima as the
        target. The default is a slope and three deceptive variants of it; beyond 12 features its
        target is the region around the optimum.

    Returns
    -------
    Recommendation
        ``noise_prob``, ``restart_prob``, ``greedy``
            The settings; ``params`` holds them as a dict.
        ``walk``
            The walk that they are for, in words. Another walk needs other settings.
        ``worst_regret``
            Their worst regret over the family.
        ``noise_range``, ``restart_range``
            How far each probability can move alone before the worst regret rises by 10%.
        ``assumptions``
            The family, the target and the start, in words.

    Examples
    --------
    >>> from skl_sls.cost import LinearCost
    >>> recommend(LinearCost(1, 1), 12).params
    {'noise_prob': 0.4, 'restart_prob': 0.02, 'greedy': 'soft'}
    >>> recommend(LinearCost(1, 1), 12, neighborhood=2).greedy
    'strict'
    """
    if landscapes is None:
        return for_family(cost, n_features, neighborhood, init)[0]
    return _for_landscapes(landscapes, cost, n_features, neighborhood, init)


def for_family(
    cost: Cost, n_features: int, neighborhood: str | int, init: str | float
) -> tuple[Recommendation, Floats, Floats]:
    """Return the advice for the built-in family, its grid of Pr, and the log of each worst regret.

    The regrets are for the recommended flag, with a row for each of ``NOISE_PROBS``.
    """
    log_costs = _checked_log_costs(cost, n_features)
    sample_size = check_neighborhood(neighborhood, n_features)
    if isinstance(init, str) and init == "auto":
        family = warm_family(log_costs, sample_size)
    else:
        family = cold_family(log_costs, sample_size, check_init(init, "'uniform', 'auto'"))
    # Pr stays above 0, so that a landscape outside the family cannot hold the search for ever.
    restarts = restart_probs(2)
    choice = minimax(family.chain.log_hitting_time, restarts)
    advice = _publish(choice, family.assumptions, family.stride, _walk(neighborhood, init))
    return advice, restarts / family.stride, choice.log_regrets


def _checked_log_costs(cost: Cost, n_features: int) -> Floats:
    check_integer("n_features", n_features, 1, MAX_BITS)
    log_costs = log_cost_table(cost, n_features)
    if np.isneginf(log_costs).all():
        raise ValueError(f"cost must be positive for some number of features, got {cost!r}.")
    return log_costs


def _for_landscapes(
    landscapes: Iterable[Landscape],
    cost: Cost,
    n_features: int,
    neighborhood: str | int,
    init: str | float,
) -> Recommendation:
    _checked_log_costs(cost, n_features)
    density = check_init(init, "'uniform' (when landscapes are given)")
    members = list(landscapes) if isinstance(landscapes, Iterable) else []
    if not members:
        raise ValueError(
            f"landscapes must be a list of one or more landscapes, got {landscapes!r}."
        )
    for landscape in members:
        check_landscape(landscape)
        if landscape.n_bits != n_features:
            raise ValueError(
                f"landscapes must have n_features={n_features} bits, "
                f"got {landscape!r} with {landscape.n_bits}."
            )
    solvers = [cheapest_solver(landscape, cost, neighborhood, density) for landscape in members]
    # The way to an optimum takes about n steps, so useful values of Pr go down to well under 1/n.
    restarts = np.append(0, restart_probs(2 + round(np.log10(n_features))))
    synthetic = all(isinstance(landscape, DistanceLandscape) for landscape in members)
    skip = 1 if synthetic and density == 0.5 and n_features <= _WHOLE_GRID_BITS else 3
    choice = minimax(lambda *grid: np.array([solve(*grid) for solve in solvers]), restarts, skip)
    assumptions = (
        f"One of the given landscapes: {', '.join(map(repr, members))}. The target is any of its "
        f"optima. A restart sets each bit with probability {density:g}."
    )
    return _publish(choice, assumptions, 1.0, _walk(neighborhood, init))


def _walk(neighborhood: str | int, init: str | float) -> str:
    scores = {"full": "every neighbour a step", "first": "neighbours until one is better"}.get(
        str(neighborhood), f"{neighborhood} neighbour{'s' * (neighborhood != 1)} a step"
    )
    restarts = {"uniform": "at random", "auto": "near the best subset so far"}.get(
        str(init), f"with each feature chosen with probability {init}"
    )
    return f"a walk that scores {scores} and restarts {restarts}"


def _publish(choice: Minimax, assumptions: str, stride: float, walk: str) -> Recommendation:
    restart_prob, low, high = (
        float(f"{value / stride:.2g}") for value in (choice.restart_prob, *choice.restart_range)
    )
    return Recommendation(
        noise_prob=choice.noise_prob,
        restart_prob=restart_prob,
        greedy="soft" if choice.soft else "strict",
        worst_regret=float(from_log(choice.log_regrets.min())),
        noise_range=(float(choice.noise_range[0]), float(choice.noise_range[1])),
        restart_range=(low, high),
        assumptions=assumptions,
        walk=walk,
    )
