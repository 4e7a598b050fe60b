import numpy as np
import pytest

from skl_sls.cost import CostProfile


@pytest.fixture
def make_profile():
    """Return a function that builds a profile from a known cost and relative noise."""

    def make(cost, *, noise=0.0, n_features=128, n_sizes=100, seed=0, name="toy"):
        rng = np.random.default_rng(seed)
        weights = np.linspace(1, n_features, n_sizes).round()
        masks = rng.random((n_sizes, n_features)).argsort(axis=1) < weights[:, None]
        seconds = cost(weights, masks) * (1 + noise * rng.uniform(-1, 1, n_sizes))
        details = ("Toy()", 50, "training", "perf_counter", 1, "a toy machine", "complete")
        return CostProfile(masks, seconds, name, *details)

    return make
