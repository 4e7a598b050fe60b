"""The landscapes and the target that ``recommend`` assumes when it is given none.

The family is a slope, the slope with a decoy peak near the target (twice), and the slope with a
rival that leads away. The paper's traps and hurdles are left out: with a local optimum at every
second or third flip they punish strict Greedy far more than real landscapes do. The shapes
were chosen on enumerated real landscapes: other draws than ``benchmarks/recommend_regret.py``
makes, partly from the same data sets.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from .._types import Floats
from ._distance_chain import DistanceChain
from ._logs import log, log_sum
from ._shells import log_shell_sums, mean_weights

#: The share of the features in the best subset.
OPTIMUM_SHARE = 0.4
#: Sparse restarts lower that share to twice their own, but not below this many features.
SPARSE_WEIGHT = 4
#: For each decoy, the flips from the target to the valley and to the peak behind it. A peak's
#: fraction says which side is higher, and so which way soft Greedy leaves it.
DECOYS = ((2, 2.9), (4, 5.1))
#: The share of the starts that lie on the target's side of the rival's valley.
TARGET_BASIN = 0.65
#: The target is every subset with less than this share of an average start's wrong bits.
TARGET_SHARE = 1 / 6
#: Starts that lie further than this from the optimum, on average, call for a scale model.
MODEL_DISTANCE = 16
#: A walk is followed this far out. Any setting that gets there is a poor one.
MAX_DISTANCE = 2 * MODEL_DISTANCE
#: With ``init="auto"``: the flips from a restart to the target, all equally likely.
WARM_FLIPS = (2, 3, 4, 5)
#: With ``init="auto"``: the most features that the subsets around the target hold.
WARM_WEIGHT = 32
#: With ``init="auto"``: how many flips the guided search takes seriously at a time.
WARM_BITS = 64

_SHAPES = (
    "One of four landscapes: a slope up to the target; the same with a decoy peak "
    f"{DECOYS[0][1]:.0f} or {DECOYS[1][1]:.0f} flips from the target; or one that leads up to "
    f"{1 - TARGET_BASIN:.0%} of the starts away from it."
)


@dataclass(frozen=True)
class LandscapeFamily:
    """The chain of the four landscapes, and what it stands for."""

    chain: DistanceChain
    #: How many steps of the real search one step of the chain stands for.
    stride: float
    assumptions: str


def cold_family(log_costs: Floats, sample_size: int | None, density: float) -> LandscapeFamily:
    """Return the family for restarts that set each bit with probability ``density``.

    A wide problem is shrunk to fewer bits, with the same shares of set and of wrong bits and the
    same range of costs. Its way to the target is shorter by ``stride``, so its Pr is ``stride``
    times as high for the same number of restarts on the way.
    """
    n_features = len(log_costs) - 1
    share = min(OPTIMUM_SHARE, max(2 * density, SPARSE_WEIGHT / n_features))
    wrong = share * (1 - density) + (1 - share) * density
    n_bits = round(min(n_features, MODEL_DISTANCE / wrong))
    stride, weight = n_features / n_bits, max(1, round(share * n_bits))
    radius = _radius(wrong * n_bits)

    stop = min(n_bits, MAX_DISTANCE) + 1
    scaled_costs = log_costs[np.rint(stride * np.arange(n_bits + 1)).astype(int)]
    log_start = log_shell_sums(np.zeros(n_bits + 1), weight, density, stop)
    log_cost = log_shell_sums(scaled_costs, weight, density, stop) - log_start
    log_start[radius] = log_sum(log_start[: radius + 1])

    goal = f"any subset within distance {round(stride * radius)} of the best subset"
    assumptions = (
        f"{_SHAPES} The target is {goal if radius else 'the best subset'}, which holds "
        f"{round(weight * stride)} of the {n_features} features. "
        f"A restart sets each bit with probability {density:g}."
    )
    if stride > 1:
        assumptions += f" Solved on a scale model of {n_bits} bits."
    chain = _chain(log_cost[radius:], log_start[radius:], radius, n_bits, sample_size)
    return LandscapeFamily(chain, stride, assumptions)


def warm_family(log_costs: Floats, sample_size: int | None) -> LandscapeFamily:
    """Return the family for restarts a few flips from the best subset so far.

    The chain has no memory of a best subset, so it models one round: from there to a better one.
    Many subsets are better, so as many flips lead to them as at the edge of a cold start's target.
    """
    n_features = len(log_costs) - 1
    n_bits = min(n_features, WARM_BITS)
    radius = _radius(n_bits / 2)
    flips = np.arange(min(n_bits - radius, MAX_DISTANCE) + 1)
    weight = max(1, min(round(OPTIMUM_SHARE * n_features), WARM_WEIGHT))
    log_cost = log_costs[np.rint(mean_weights(n_features, weight)[flips]).astype(int)]
    starts = np.bincount(np.minimum(WARM_FLIPS, flips[-1]), minlength=len(flips))
    assumptions = (
        f"{_SHAPES} The target is a better subset than the best so far, of about {weight} "
        f"features. A restart lands {WARM_FLIPS[0]} to {WARM_FLIPS[-1]} flips from it. Neighbours "
        f"are drawn uniformly from {n_bits} flips, of which the last step has {radius + 1} to take."
    )
    chain = _chain(log_cost, log(starts / starts.sum()), radius, n_bits, sample_size)
    return LandscapeFamily(chain, 1.0, assumptions)


def _radius(start_distance: float) -> int:
    """Return the greatest distance that is strictly within the target's share of a start's."""
    return max(0, ceil(round(TARGET_SHARE * start_distance, 9)) - 1)


def _chain(
    log_cost: Floats, log_start: Floats, radius: int, n_bits: int, sample_size: int | None
) -> DistanceChain:
    """Lay the four landscapes over a row of shells that starts at the target."""
    flips = np.arange(len(log_start))
    divide = int(np.exp(log_start).cumsum().searchsorted(TARGET_BASIN))
    rival = max(1, min(divide, len(flips) - 2)), len(flips)
    fitness = [-flips] + [
        np.where(flips < valley, len(flips) - flips, -np.abs(flips - peak))
        for valley, peak in (*DECOYS, rival)
    ]
    columns = log_cost[:, None], log_start[:, None], radius + flips[:, None]
    size = sample_size and min(sample_size, n_bits)
    return DistanceChain(np.column_stack(fitness), *columns, n_bits, size)
