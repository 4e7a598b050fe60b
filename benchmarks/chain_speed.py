"""Time ``hitting_time`` and ``recommend`` in CPU seconds: ``python benchmarks/chain_speed.py``."""

from time import process_time

import numpy as np

from skl_sls.cost import LinearCost
from skl_sls.markov import CosineTrap, LumpedChain, hitting_time, recommend

COST = LinearCost(1, 1)
SETTING = {"restart_prob": 0.01, "greedy": "soft"}


def seconds(function, *args, **kwargs):
    start = process_time()
    function(*args, **kwargs)
    return process_time() - start


def main():
    for n, init in ((100_000, "uniform"), (3072, "auto"), (10, "uniform")):
        print(f"recommend, n={n}, init={init}: {seconds(recommend, COST, n, init=init):.4f} s")

    curve = {"noise_prob": np.linspace(0, 1, 101), "log10": True, **SETTING}
    times = {}
    for n in (128, 3072, 20_000):
        trap = CosineTrap(n, n // 3, n // 2)
        times[n] = np.median([seconds(hitting_time, trap, COST, **curve) for _ in range(3)])
        print(f"101 values of Pn, n={n}: {times[n]:.4f} s")

    # The paper's way takes one dense solve for each value of Pn.
    chain = LumpedChain(CosineTrap(128, 42, 64), COST, noise_prob=0.3, **SETTING)
    system = np.eye(chain.n_states - 1) - chain.transition_matrix[1:, 1:]
    dense = seconds(np.linalg.solve, system, chain.step_costs[1:])
    ratio = 101 * dense / times[128]
    print(f"One dense lumped solve, n=128: {dense:.2f} s; 101 take {ratio:,.0f} times the curve")


if __name__ == "__main__":
    main()
