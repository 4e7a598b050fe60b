"""Take one part of the default search away at a time, on the tuning data.

python -m benchmarks.peers.ablation DATA_FOLDER
"""

import argparse
import itertools
import warnings

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.feature_selection import f_classif, f_regression
from threadpoolctl import threadpool_limits

from benchmarks.peers import cases
from benchmarks.peers.report import interval, per_dataset, table
from skl_sls import SLS4CFFSelector


def variants(case, default):
    """Return the parameters for each variant, given the default fit."""
    f_test = f_classif if is_classifier(case.estimator) else f_regression
    paper = {"init": "uniform", "neighborhood": "full", "size_penalty": 0}
    return {
        "F-test in place of the forest": {"init": f_test},
        "Starts only": {"max_evals": int((default.history_["move"] == "start").sum())},
        "Unguided neighbours": {"neighborhood": 16, "max_evals": default.n_evals_},
        "No penalty or fresh folds": {"size_penalty": 0},
        "The paper's walk": paper | {"max_evals": default.n_evals_},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--models", nargs="+", default=["nb", "knn"])
    parser.add_argument("--splits", type=int, default=6)
    args = parser.parse_args()
    rows = []
    for dataset, model, split in itertools.product(cases.TUNING, args.models, range(args.splits)):
        case = cases.make(dataset, model, split, args.folder)
        default = SLS4CFFSelector(case.estimator, random_state=split).fit(case.X, case.y)
        score = case.held_out(default.support_)
        for name, params in variants(case, default).items():
            selector = SLS4CFFSelector(case.estimator, random_state=split, **params)
            mask = selector.fit(case.X, case.y).support_
            change = 100 * (case.held_out(mask) - score)
            rows.append((name, dataset, model, change, np.log(mask.sum() / default.support_.sum())))
    frame = pd.DataFrame(rows, columns=["name", "dataset", "model", "change", "size"])
    table(
        "Ablation",
        "Change from the default, with 95% t intervals over data sets.",
        [
            {
                "Variant": name,
                "Held-out points": interval(per_dataset(part["change"]), "+"),
                "Size": f"{np.exp(part['size'].mean()):.1f}x",
            }
            for name, part in frame.set_index(["dataset", "model"]).groupby("name", sort=False)
        ],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
