"""The cost that is assumed until one has been measured."""

from ._models import LinearCost

#: The fixed cost of an evaluation, counted in features: beta / alpha. It is what
#: benchmarks/cost_prior.py derives from the nine profiles in benchmarks/profiles.
OVERHEAD = 65


def prior_cost(n_features: int) -> LinearCost:
    """Return the built-in prior, in units of one evaluation of all ``n_features`` features."""
    total = n_features + OVERHEAD
    return LinearCost(1 / total, OVERHEAD / total)
