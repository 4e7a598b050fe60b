"""What a restart gives on each shell: the strings at one distance from the optimum.

A string that lacks ``i`` of the optimum's ``k`` ones and has ``j`` others lies at distance
``i + j`` and has weight ``k - i + j``. A restart draws ``i`` and ``j`` independently.
"""

import numpy as np
from scipy.special import gammaln

from .._cost_models import ConstantCost, Cost, LinearCost, QuadraticCost
from .._types import Floats
from ._logs import log, log_cost_table, log_sum

_BLOCK = 2**17


def log_binomial(n: int, log_p: float, log_q: float) -> Floats:
    """Return the log chance of 0 to ``n`` successes, from those of one success and failure."""
    successes = np.arange(n + 1)
    log_factorial = gammaln(successes + 1)
    ways = log_factorial[n] - log_factorial - log_factorial[::-1]
    return ways + successes * log_p + successes[::-1] * log_q


def log_errors(n_bits: int, optimum_weight: int, density: float) -> tuple[Floats, Floats]:
    """Return the log chances that a restart lacks ``i`` ones, and that it has ``j`` others."""
    log_set, log_clear = np.log(density), np.log1p(-density)
    return (
        log_binomial(optimum_weight, log_clear, log_set),
        log_binomial(n_bits - optimum_weight, log_set, log_clear),
    )


def log_shell_sums(log_values: Floats, optimum_weight: int, density: float, stop: int) -> Floats:
    """Sum a restart's chance times a function of the weight, on each shell below ``stop``."""
    n_bits = len(log_values) - 1
    if 2 * optimum_weight > n_bits:
        # Swapping zeros and ones keeps the inner sum on the shorter side.
        return log_shell_sums(log_values[::-1], n_bits - optimum_weight, 1 - density, stop)
    lacking, extra = log_errors(n_bits, optimum_weight, density)
    i = np.arange(len(lacking))
    sums = []
    for distance in np.array_split(np.arange(stop), min(stop, 1 + stop * len(i) // _BLOCK)):
        j = distance[:, None] - i
        terms = lacking + extra.take(j, mode="clip")
        terms += log_values.take(optimum_weight - i + j, mode="clip")
        terms[(j < 0) | (j >= len(extra))] = -np.inf
        sums.append(log_sum(terms))
    return np.concatenate(sums)


def log_shell_chances(n_bits: int, optimum_weight: int, density: float) -> Floats:
    """Return the log chance that a restart lands on each shell."""
    if density == 0.5:
        return log_binomial(n_bits, -np.log(2), -np.log(2))
    return log_shell_sums(np.zeros(n_bits + 1), optimum_weight, density, n_bits + 1)


def mean_weights(n_bits: int, optimum_weight: int) -> Floats:
    """Return the mean weight of each shell."""
    return np.linspace(optimum_weight, n_bits - optimum_weight, n_bits + 1)


def log_shell_costs(cost: Cost, n_bits: int, optimum_weight: int) -> Floats:
    """Return the log of the mean cost over all strings of each shell."""
    n, k, d = float(n_bits), float(optimum_weight), np.arange(n_bits + 1.0)
    mean_weight = mean_weights(n_bits, optimum_weight)
    if isinstance(cost, ConstantCost | LinearCost):
        return log(cost(mean_weight))
    if isinstance(cost, QuadraticCost):
        variance = 4 * d * (n - d) * k * (n - k) / (n**2 * max(n - 1, 1))
        return log(mean_weight**2 + variance)
    sums = log_shell_sums(log_cost_table(cost, n_bits), optimum_weight, 0.5, n_bits + 1)
    return sums - log_shell_chances(n_bits, optimum_weight, 0.5)
