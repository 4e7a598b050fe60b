"""Measure the regret of ``recommend`` on enumerated real landscapes, with the exact full chain.

    python benchmarks/recommend_regret.py DATA_FOLDER [CASE ...]

A setting's regret is its expected cost over that of the best setting on a grid. The grids are
kept in ``benchmarks/output``; all cases take about three minutes the first time.
"""

import argparse
from pathlib import Path

import numpy as np
from recommend_landscapes import real_landscapes
from scipy.stats import gmean

from skl_sls.cost import ExponentialCost, LinearCost
from skl_sls.markov import hitting_time, recommend

GRID = {
    "noise_prob": np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1])[:, None, None],
    "restart_prob": np.array([0.001, 0.01, 0.03, 0.1, 0.3])[:, None],
    "greedy": ["strict", "soft"],
}
CONSTANTS = {"noise_prob": 0.3, "restart_prob": 0.03, "greedy": "soft"}
LINEAR, SIZES = LinearCost(1, 1), (10, 11, 12)
#: Each case's cost, numbers of columns, and options of the search.
CASES = {
    "linear": (LINEAR, SIZES, {}),
    "exponential": (ExponentialCost(), SIZES, {}),
    "sample-2": (LINEAR, SIZES, {"neighborhood": 2}),
    "sample-4": (LINEAR, SIZES, {"neighborhood": 4}),
    "first": (LINEAR, SIZES, {"neighborhood": "first"}),
    "sparse": (LINEAR, SIZES, {"init": 0.2}),
    "narrow": (LINEAR, (5, 6, 7), {}),
}
OUTPUT = Path(__file__).parent / "output" / "recommend_regret"


def grid_costs(path, landscape, cost, options):
    """Return the cost of each setting on the grid, solved once and kept in ``path``."""
    if not path.exists():
        np.save(path, hitting_time(landscape, cost, **GRID, **options))
    return np.load(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    args = parser.parse_args()
    OUTPUT.mkdir(parents=True, exist_ok=True)
    print("Regret as geometric mean / worst; 'hindsight' is the best single grid setting.")
    print(f"{'case':20}{'landscapes':>11}{'recommended':>14}{'constants':>14}{'hindsight':>14}")
    everything, enumerated = [], {}
    for case in args.cases:
        cost, sizes, options = CASES[case]
        if sizes not in enumerated:
            enumerated[sizes] = list(real_landscapes(sizes, args.folder))
        rows = []
        for label, landscape in enumerated[sizes]:
            grid = grid_costs(OUTPUT / f"{case}-{label}.npy", landscape, cost, options)
            advice = recommend(cost, landscape.n_bits, **options).params
            costs = [hitting_time(landscape, cost, **s, **options) for s in (advice, CONSTANTS)]
            rows.append(np.append(costs, grid) / grid.min())
        regrets = np.array(rows)
        everything.append(regrets[:, [0, 1, 2 + gmean(regrets[:, 2:]).argmin()]])
        show(case, everything[-1])
    show("all", np.concatenate(everything))


def show(name, regrets):
    cells = (f"{gmean(column):.2f} / {column.max():.2f}" for column in regrets.T)
    print(f"{name:20}{len(regrets):11}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
