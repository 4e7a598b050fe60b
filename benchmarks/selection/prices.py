"""Selection within a price limit, against brute force and against two ways of going by gain.

python -m benchmarks.selection.prices DATA_FOLDER exhaustive|held-out MODEL [--tables ...]
"""

import argparse
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from benchmarks.selection import cases, tables
from skl_sls import SLS4CFFSelector
from skl_sls._data import make_feature_map
from skl_sls.evaluation import make_problem, open_evaluator
from skl_sls.search import ITSELF

N_COLUMNS, BUDGETS = 12, (3, 8, 20)


def random_prices(n_columns, rng):
    """Return log-normal prices with a mean near 1.6. A third of the columns come in threes."""
    order = rng.permutation(n_columns).tolist()
    cut = n_columns // 9 * 3
    keys = [tuple(order[i : i + 3]) for i in range(0, cut, 3)] + [(one,) for one in order[cut:]]
    return {key: rng.lognormal() * len(key) ** 0.5 for key in keys}


def price_of(mask, prices):
    return sum(price for key, price in prices.items() if mask[list(key)].any())


def select(case, prices, limit, **options):
    options |= {"feature_prices": prices, "max_price": limit, "random_state": 0}
    return SLS4CFFSelector(case.estimator, scoring=case.scoring, **options).fit(case.X, case.y)


def exhaustive(case, rng):
    """Tell whether the default budget finds the best of all subsets of 12 random columns."""
    columns = rng.choice(np.flatnonzero(np.ptp(case.X, axis=0)), N_COLUMNS, replace=False)
    case, prices = replace(case, X=case.X[:, columns]), random_prices(N_COLUMNS, rng)
    limit = 0.35 * sum(prices.values())
    masks = [np.array(bits) for bits in product([False, True], repeat=N_COLUMNS)][1:]
    masks = [mask for mask in masks if price_of(mask, prices) <= limit]
    problem = make_problem(case.estimator, case.X, case.y, scoring=case.scoring)
    with open_evaluator(problem, make_feature_map(N_COLUMNS, None), accelerated=True) as evaluator:
        best = max(next(evaluator(mask, ITSELF)).folds.mean() for mask in masks)
    found = select(case, prices, limit, size_penalty=0)
    gap = best - found.best_score_
    yield {"subsets": len(masks), "scored": found.n_evals_, "gap": gap, "found": gap < 1e-6}


def held_out(case, rng):
    """Give held-out points at three budgets: ours, the best that fit, and gain for the price."""
    fitted = clone(case.estimator).fit(case.X, case.y)
    gains = getattr(fitted, "feature_importances_", None)
    gains = (np.atleast_2d(fitted[-1].coef_) ** 2).sum(axis=0) if gains is None else gains
    prices = random_prices(len(gains), rng)
    bundle = np.empty(len(gains), dtype=int)
    for number, key in enumerate(prices):
        bundle[list(key)] = number

    def greedy(limit, power):
        mask, unpaid = np.zeros(len(gains), dtype=bool), np.array([*prices.values()])
        while (fits := ~mask & (unpaid[bundle] <= limit) & (gains > 0)).any():
            column = np.where(fits, gains / (unpaid[bundle] + 1e-9) ** power, -1).argmax()
            limit -= unpaid[bundle[column]]
            mask[column], unpaid[bundle[column]] = True, 0
        return mask

    for limit in BUDGETS:
        masks = select(case, prices, limit).support_, greedy(limit, 0), greedy(limit, 1)
        scores = [100 * case.held_out(mask) for mask in masks]
        yield {"budget": limit} | dict(zip(["ours", "best", "ratio"], scores, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("check", choices=["exhaustive", "held-out"])
    parser.add_argument("model", choices=cases.MODELS)
    parser.add_argument("--tables", nargs="+", default=tables.TABLES[:20])
    args = parser.parse_args()
    check = exhaustive if args.check == "exhaustive" else held_out
    rows = pd.DataFrame(
        {"table": name} | row
        for seed, name in enumerate(args.tables)
        for row in check(cases.make(name, args.model, 0, args.folder), np.random.default_rng(seed))
    )
    print(rows.round(3).to_string(index=False))
    groups = rows.groupby("budget") if "budget" in rows else rows
    print(groups.mean(numeric_only=True).round(2))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
