"""Compare the selector's recommended Pn, Pr and Greedy flag with fixed ones, at equal cost.

    python benchmarks/recommend_selector.py DATA_FOLDER [plain] [guided] [overhead]

``plain`` is the walk that the chain describes, and ``guided`` the default search, which it does
not. ``overhead`` is the CPU time that ``"auto"`` adds to a fit. The scores are kept in
``benchmarks/output/recommend_selector``, from which a later call goes on: delete it to measure
again. All three parts take about five minutes.
"""

import argparse
from itertools import product
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from data import load
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

from skl_sls import SLS4CFFSelector
from skl_sls._cost_models._prior import prior_cost
from skl_sls.markov import recommend

DATA_SETS = ("sonar", "gas_drift", "madelon", "bioresponse", "cifar10_10k")
MAX_ROWS, N_SEEDS, NEIGHBOURS = 400, 6, 16
SEARCHES = {
    "plain": {"init": "uniform", "neighborhood": NEIGHBOURS, "max_evals": 4000},
    "guided": {"max_evals": 1000},
}
GRID = list(product((0.05, 0.3, 0.6), (0.001, 0.03, 0.3), ("strict", "soft")))
SETTINGS = {
    "recommended": {},
    **{
        f"{noise} {restart} {flag}": {"noise_prob": noise, "restart_prob": restart, "greedy": flag}
        for noise, restart, flag in GRID
    },
}
CONSTANTS = "0.3 0.03 soft"
OUTPUT = Path(__file__).parent / "output" / "recommend_selector"


def draws(name, folder):
    """Yield a seed with its own random rows."""
    X, y = load(name, folder)
    for seed in range(N_SEEDS):
        rows = np.random.default_rng(seed).permutation(len(y))[:MAX_ROWS]
        yield seed, X[rows], y[rows]


def make_selector(seed, **params):
    # Without a penalty every setting maximises the same number, so their bests can be compared.
    return SLS4CFFSelector(GaussianNB(), cv=3, size_penalty=0, random_state=seed, **params)


def scores_at_equal_cost(seed, X, y, search):
    """Return each setting's best score by the time it has spent what the cheapest run did."""
    cost = prior_cost(X.shape[1])
    runs = {k: make_selector(seed, **search, **v).fit(X, y) for k, v in SETTINGS.items()}
    spent = {k: cost(run.history_["n_features"]).cumsum() for k, run in runs.items()}
    # A walk that stalls would find nothing more, and must not shorten the others.
    budget = min(spent[k][-1] for k, run in runs.items() if run.stop_reason_ == "max_evals")
    return {k: run.history_["score"][spent[k] <= budget].max() for k, run in runs.items()}


def compare(kind, folder):
    parts = {}
    for name in DATA_SETS:
        path = OUTPUT / f"{kind}-{name}.csv"
        if not path.exists():
            rows = [scores_at_equal_cost(*draw, SEARCHES[kind]) for draw in draws(name, folder)]
            pd.DataFrame(rows).to_csv(path, index_label="seed")
        parts[name] = 100 * pd.read_csv(path, index_col="seed")
    parts["all"] = pd.concat(parts)
    summary = pd.DataFrame([summarise(part) for part in parts.values()], index=list(parts))
    print(f"\n{kind}: best cross-validated accuracy in percent, mean of {N_SEEDS} seeds")
    print(summary.to_string(float_format="{:.2f}".format), flush=True)


def summarise(table):
    means = table.mean()
    grid = means.drop("recommended")
    lead = table["recommended"] - table[CONSTANTS]
    return {
        "recommended": means["recommended"],
        "rank": 1 + (grid > means["recommended"]).sum(),
        "over constants": lead.mean(),
        "its error": lead.sem(),
        "worst": grid.min(),
        "median": grid.median(),
        "best": grid.max(),
        "best setting": grid.idxmax(),
    }


def overhead(folder):
    """Time the same short fit with ``"auto"`` and with the advice written out."""
    print('\nMilliseconds that "auto" adds to a fit, median of 9 pairs')
    for name, (kind, search) in product(DATA_SETS, SEARCHES.items()):
        seed, X, y = next(draws(name, folder))
        n, init = X.shape[1], search.get("init", "auto")
        advice = recommend(prior_cost(n), n, neighborhood=NEIGHBOURS, init=init).params
        auto = make_selector(seed, **search).set_params(max_evals=20)
        pair = auto, clone(auto).set_params(**advice)
        added = np.median([np.subtract(*(seconds(s, X, y) for s in pair)) for _ in range(9)])
        print(f"{name:12} {kind:7} {1e3 * added:5.1f}  {advice}", flush=True)


def seconds(selector, X, y):
    start = process_time()
    selector.fit(X, y)
    return process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("parts", nargs="*", default=[*SEARCHES, "overhead"])
    args = parser.parse_args()
    OUTPUT.mkdir(parents=True, exist_ok=True)
    for part in args.parts:
        if part == "overhead":
            overhead(args.folder)
        else:
            compare(part, args.folder)


if __name__ == "__main__":
    main()
