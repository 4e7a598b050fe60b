"""Count the evaluations that we need to reach forward selection's final inner score.

    python -m benchmarks.peers.catch_up DATA_FOLDER

It uses the stored uncapped forward selections. The model is hidden in a class that no accelerated
evaluator knows, so the search treats it as a black box.
"""

import argparse
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.peers import cases, results
from skl_sls import SLS4CFFSelector


def black_box(estimator):
    return type("BlackBox", (type(estimator),), {})(**estimator.get_params())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--max-evals", type=int, default=400)
    parser.add_argument("--splits", type=int, default=3)
    args = parser.parse_args()
    shares = []
    for (dataset, model, split, method), run in results.read(results.DEFAULT_PATH).items():
        if method != "forward_uncapped" or split >= args.splits:
            continue
        case = cases.make(dataset, model, split, args.folder)
        selector = SLS4CFFSelector(
            black_box(case.estimator),
            target_score=run["inner"] - 1e-12,
            max_evals=min(run["evals"] // 2, args.max_evals),
            random_state=split,
        ).fit(case.X, case.y)
        reached = selector.stop_reason_ == "target_score"
        shares.append(selector.n_evals_ / run["evals"] if reached else np.inf)
        outcome = "reached in" if reached else "not reached in"
        print(
            f"{dataset}-{split}: {outcome} {selector.n_evals_}, against {run['evals']}", flush=True
        )
    print(f"Median share of forward selection's evaluations: {np.median(shares):.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
