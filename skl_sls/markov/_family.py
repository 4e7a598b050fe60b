"""The landscapes and the target that ``recommend`` assumes when it is given none."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._checks import Floats
from ._distance_chain import DistanceChain
from ._landscapes import CosineTrap, DistanceLandscape, Hurdle, OneMax
from ._logs import log, log_sum
from ._shells import log_shell_sums

#: The share of the features that the best subset holds, unless ``init`` says it is smaller.
OPTIMUM_SHARE = 0.4
HURDLE_WIDTHS = (2, 3)
#: For each trap, the share of the starts from which its slope leads to the optimum.
TRAP_BASINS = (0.9, 0.5)
#: A search that starts within this distance, on average, is asked for the optimum itself.
EXACT_DISTANCE = 6
#: A problem whose starts lie further out than this is solved on a scale model.
MODEL_DISTANCE = 20
#: With ``init="auto"``: the flips from a start to the target, all equally likely.
WARM_FLIPS = (2, 3, 4, 5)
#: With ``init="auto"`` and many features: the share of flips that lead towards the target.
WARM_SHARE = 0.125


@dataclass(frozen=True)
class Family:
    """Landscapes of one size, with a start and a target, that stand for ``n_features``."""

    n_features: int
    landscapes: tuple[DistanceLandscape, ...]
    #: The target is every string within this distance of the optimum.
    radius: int
    #: By distance, from 0 to as far as the search is followed.
    log_start: Floats
    log_cost: Floats
    #: How many steps of the real search one step of the model stands for.
    stride: float

    def chain(self, sample_size: int | None) -> DistanceChain:
        """Return the chain, in which a string has as many neighbours as the real search's."""
        distance = np.arange(self.radius, len(self.log_start))
        fitness = np.stack([each.by_distance[distance] for each in self.landscapes], axis=1)
        # Whatever the landscape does inside the target, reaching it is an improvement.
        fitness[0] = np.inf
        log_start = self.log_start[distance]
        log_start[0] = log_sum(self.log_start[: self.radius + 1])
        n_nearer = np.rint(distance * self.n_features / self.landscapes[0].n_bits).astype(int)
        columns = self.log_cost[distance, None], log_start[:, None], n_nearer[:, None]
        return DistanceChain(fitness, *columns, self.n_features, sample_size)


def cold_family(log_costs: Floats, density: float) -> Family:
    """Return the family for restarts that set each bit with probability ``density``."""
    n_features = len(log_costs) - 1
    share = OPTIMUM_SHARE if density == 0.5 else density
    wrong = share * (1 - density) + (1 - share) * density
    n_bits = round(min(n_features, MODEL_DISTANCE / wrong))
    weight = _optimum_weight(n_bits, share)
    log_start, log_cost = _shells(log_costs, n_bits, weight, density)
    mean_distance = wrong * n_bits
    radius = int(np.clip(mean_distance - EXACT_DISTANCE, 0, mean_distance / 2))
    landscapes = _landscapes(n_bits, weight, log_start)
    return Family(n_features, landscapes, radius, log_start, log_cost, n_features / n_bits)


def warm_family(log_costs: Floats) -> Family:
    """Return the family for restarts a few flips from the target."""
    n_features = len(log_costs) - 1
    n_bits = min(n_features, 96)
    weight = _optimum_weight(n_bits, OPTIMUM_SHARE)
    _, log_cost = _shells(log_costs, n_bits, weight, 0.5)
    radius = int(WARM_SHARE * n_bits) // 6 * 6
    starts = np.minimum(radius + np.array(WARM_FLIPS), n_bits)
    log_start = log(np.bincount(starts, minlength=len(log_cost)) / len(starts))
    return Family(
        n_features, _landscapes(n_bits, weight, log_start), radius, log_start, log_cost, 1
    )


def _optimum_weight(n_bits: int, share: float) -> int:
    return max(1, round(share * n_bits))


def _shells(log_costs: Floats, n_bits: int, weight: int, density: float) -> tuple[Floats, Floats]:
    """Return the log chance and log mean cost of a restart on each shell of the model."""
    scaled = log_costs[np.rint(np.linspace(0, len(log_costs) - 1, n_bits + 1)).astype(int)]
    stop = min(n_bits, 2 * MODEL_DISTANCE) + 1
    log_start = log_shell_sums(np.zeros(n_bits + 1), weight, density, stop)
    return log_start, log_shell_sums(scaled, weight, density, stop) - log_start


def _landscapes(n_bits: int, weight: int, log_start: Floats) -> tuple[DistanceLandscape, ...]:
    ridges: NDArray[np.intp] = np.exp(log_start).cumsum().searchsorted(TRAP_BASINS) + 1
    return (
        OneMax(n_bits, weight),
        *(Hurdle(n_bits, width, weight) for width in HURDLE_WIDTHS if width <= n_bits),
        *(CosineTrap(n_bits, max(n_bits - int(ridge), 0), weight) for ridge in ridges),
    )
