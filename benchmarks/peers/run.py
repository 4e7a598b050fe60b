"""Run the selectors on every case that has no stored result yet.

    python -m benchmarks.peers.run DATA_FOLDER [--methods ours --redo]

Needs the ``bench`` extra on Python 3.12 or later. Several runners may share one results file.
"""

import argparse
import fcntl
import itertools
import time
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

from benchmarks.peers import cases, results
from benchmarks.peers.methods import CV, METHODS, Limits, applies

CAPS = {"genetic": 45.0, "forward": 10.0, "floating": 10.0, "random": 45.0}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    for name, choices in (
        ("methods", METHODS),
        ("datasets", cases.DATASETS),
        ("models", cases.MODELS),
    ):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2, 3])
    parser.add_argument("--redo", action="store_true", help="supersede the stored results")
    parser.add_argument("--results", type=Path, default=results.DEFAULT_PATH)
    for method, seconds in CAPS.items():
        parser.add_argument(f"--{method}-cap", type=float, default=seconds, metavar="CPU_SECONDS")
    return parser.parse_args()


def measure(method, case, limits):
    """Run one method on one case, and return the figures to store."""
    start = time.process_time()
    choice = METHODS[method](case, limits)
    seconds = time.process_time() - start
    mask = np.zeros(case.X.shape[1], dtype=bool)
    mask[choice.columns] = True
    return {
        "held_out": case.held_out(mask),
        # Scored here, because the methods' own figures do not all mean the same.
        "inner": cross_val_score(case.estimator, case.X[:, mask], case.y, cv=CV).mean(),
        "size": int(mask.sum()),
        "width": len(mask),
        "evals": int(choice.evals),
        "seconds": seconds,
        "cap": limits.seconds,
        "capped": choice.capped,
        "finished": time.time(),
        "columns": results.pack(mask),
    }


def main():
    args = parse_arguments()
    locks = args.results.with_suffix(".locks")
    locks.mkdir(parents=True, exist_ok=True)
    args.results.touch()
    valid_from = time.time() if args.redo else 0
    make = lru_cache(maxsize=1)(cases.make)
    methods = [method for method in METHODS if method in args.methods]
    warm = set()
    for split, dataset, model, method in itertools.product(
        args.splits, args.datasets, args.models, methods
    ):
        regression = dataset in cases.REGRESSION
        if not applies(method, model, regression):
            continue
        key = (dataset, model, split, method)
        label = "-".join(map(str, key))
        # One lock covers our fit and its followers, so whoever makes the fit goes on to them.
        owner = "ours" if method in results.FOLLOWERS else method
        with open(locks / f"{dataset}-{model}-{split}-{owner}", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue  # Another runner is on it.
            stored = results.read(args.results)
            if key in stored and stored[key]["finished"] > valid_from:
                continue
            our_evals = stored.get((*key[:3], "ours"), {}).get("evals")
            if method in results.FOLLOWERS and our_evals is None:
                print(f"{label}: skipped, since it needs the result of 'ours'", flush=True)
                continue
            case = make(dataset, model, split, args.folder)
            limits = Limits(getattr(args, f"{method}_cap", None), our_evals)
            if method.startswith("ours") and (model, regression) not in warm:
                # Imports and the loading of kernels are paid once a process, not once a fit.
                METHODS["ours"](case, limits)
                warm.add((model, regression))
            record = measure(method, case, limits)
            results.append(args.results, dict(zip(results.KEY, key, strict=True)) | record)
        # No scores here: a log must not give away the data that is set aside.
        note = ", capped" if record["capped"] else ""
        print(f"{label}: {record['evals']} evals, {record['seconds']:.2f} s{note}", flush=True)


if __name__ == "__main__":
    # Constant columns and rare classes would warn in every evaluation.
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
