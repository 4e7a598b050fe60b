"""Use the search on another kind of problem: pack the most value into a knapsack."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from skl_sls.search import maximize

rng = np.random.default_rng(0)
weights = rng.integers(5, 50, size=40)
values = rng.integers(5, 50, size=40)
capacity = 300


def fitness(packed):
    # A slope back to the legal loads guides the search, where a flat penalty would not.
    excess = weights[packed].sum() - capacity
    return -excess if excess > 0 else values[packed].sum()


# From a given start, restarts stay near the best load so far.
empty = np.zeros(len(weights), dtype=bool)
result = maximize(fitness, len(weights), init=empty, max_evals=20_000, random_state=0)
print(f"Packed {result.best.sum()} items that weigh {weights[result.best].sum()} of {capacity}.")
print(f"Value after {result.n_evals} evaluations: {result.best_score:.0f}")

# This problem is linear, so an exact solver can say how close that is.
limit = LinearConstraint(weights, ub=capacity)
exact = milp(-values, constraints=limit, integrality=1, bounds=Bounds(0, 1))
print(f"Best possible value: {-exact.fun:.0f}")
