"""Derive the built-in prior, ``OVERHEAD`` in skl_sls/cost/_prior.py, from stored profiles.

    python benchmarks/cost_prior.py [PROFILE_FOLDER]

Advice depends only on the shape of the cost, so the prior is ``w + overhead`` up to a factor that
is free for each profile. The overhead minimises the relative error over all timings. The profiles'
own intercepts would not do: the slow, large subsets set them, and a search lives among small ones.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar

from skl_sls.cost import CostProfile

PROFILES = Path(__file__).parent / "profiles"


def load_profiles(folder=PROFILES):
    return [CostProfile.from_json(path) for path in sorted(Path(folder).glob("*.json"))]


def log_error(profiles, overhead, power=0):
    """Return the RMS log error of ``w + overhead * n ** power``, scaled to each profile."""
    variances = [
        np.log(p.seconds / (p.subsets.sum(axis=1) + overhead * p.subsets.shape[1] ** power)).var()
        for p in profiles
    ]
    return float(np.sqrt(np.mean(variances)))


def derive(profiles, power=0):
    """Return the overhead with the least error."""
    best = minimize_scalar(lambda x: log_error(profiles, np.exp(x), power), bounds=(-10, 10))
    return float(np.exp(best.x))


def held_out_error(profiles, power):
    """Return the error on each data set of the overhead derived from the others."""
    errors = []
    for name in sorted({p.name for p in profiles}):
        overhead = derive([p for p in profiles if p.name != name], power)
        errors.append(log_error([p for p in profiles if p.name == name], overhead, power))
    return float(np.sqrt(np.mean(np.square(errors))))


if __name__ == "__main__":
    profiles = load_profiles(*sys.argv[1:2])
    for p in profiles:
        print(f"{p.name:12} {p.estimator:40} own overhead {derive([p]):6.1f}")
    print(f"\nRMS log error with no overhead: {log_error(profiles, 0):.2f}")
    for power, form in enumerate(["a number of features", "a share of the features"]):
        print(f"With the overhead as {form}, held out: {held_out_error(profiles, power):.2f}")
    print(f"\nOVERHEAD = {derive(profiles):.0f}")
