"""Run the default Pipeline on the paper's three data sets, and check madelon's planted columns.

Usage: python benchmarks/default_pipeline.py DATA_FOLDER
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from data import load
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from skl_sls import SLS4CFFSelector

CASES = {
    "gas_drift": GaussianNB(),
    "bioresponse": GaussianNB(),
    "cifar10_10k": GaussianNB(),
    "madelon": KNeighborsClassifier(),
}


def run(name, folder, seed):
    """Return one row of the table."""
    X, y = load(name, folder)
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=seed)
    selector = SLS4CFFSelector(CASES[name], random_state=seed)
    start = time.process_time()
    model = make_pipeline(selector, clone(CASES[name])).fit(X, y)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    kept = f"{selector.support_.sum()} of {X.shape[1]}"
    if name == "madelon":
        relevant = np.load(Path(folder) / "madelon.npz")["relevant"]
        kept += f", {np.delete(selector.support_, relevant).sum()} not relevant"
    everything = clone(CASES[name]).fit(X, y).score(X_test, y_test)
    return (
        f"| {name} | {type(CASES[name]).__name__} | {everything:.3f} "
        f"| {model.score(X_test, y_test):.3f} | {kept} | {selector.n_evals_} "
        f"| {seconds:.1f} | {peak:.2f} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Data | Model | All features | Selected | Columns | Subsets | CPU seconds | Peak GB |")
    print("|---" * 8 + "|")
    # A process for each case, so that the peak memory is its own.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in CASES:
            print(pool.submit(run, name, options.folder, options.seed).result(), flush=True)
