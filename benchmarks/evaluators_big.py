"""Time and memory of the accelerated evaluators on big float32 tables, under a cap on memory.

Each case opens an evaluator, scores 15 nested subsets on each fold, from one column to all, and
then 32 neighbours of a subset of 20 columns. Times are given in units of one ``cross_val_score`` on
all columns, and memory, beyond the table's, in units of the table.
"""

import argparse
import resource
import warnings

import numpy as np
from evaluators import FAMILIES, forget_peak, in_new_process, peak_megabytes, timed
from sklearn.base import is_classifier
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits

from skl_sls._data import make_feature_map
from skl_sls.evaluation import Request, make_problem, open_evaluator


def table(n_rows, n_columns, labels):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_columns), dtype=np.float32)
    y = X[:, :10] @ rng.normal(size=10) + rng.normal(size=n_rows) / 2
    return X, y > np.median(y) if labels else y


def search(estimator, X, y):
    """Return the seconds for opening, for the nested subsets and for the neighbours."""
    positions = np.arange(X.shape[1])
    problem, features = make_problem(estimator, X, y), make_feature_map(X.shape[1], None)
    opening, evaluator = timed(open_evaluator, problem, features, accelerated=True)
    sizes = np.unique(np.geomspace(1, X.shape[1], 15).round())
    requests = [Request(positions < size, fold) for fold in range(5) for size in sizes]
    with evaluator:
        nested = timed(list, evaluator.score_each(requests))[0]
        return opening, nested, timed(list, evaluator(positions < 20, positions[:32]))[0]


def measure(family, shape, options):
    resource.setrlimit(resource.RLIMIT_DATA, (int(options.cap * 2**30),) * 2)
    estimator = FAMILIES[family][0]
    X, y = table(*shape, is_classifier(estimator))
    for small in (100, 120), (500, 40), (100, 60_000 if X.size > 5e6 else 40):  # Loads the kernels.
        search(estimator, *table(*small, is_classifier(estimator)))
    forget_peak()
    before = peak_megabytes()
    seconds = search(estimator, X, y)
    used = peak_megabytes() - before
    # One fold, to save time.
    unit = (
        5 * timed(cross_val_score, estimator, X, y, cv=make_problem(estimator, X, y).folds[:1])[0]
    )
    opening, nested, neighbours = np.array(seconds) / unit
    print(
        f"{family} {shape}: open {opening:.2f}, nested {nested:.2f}, neighbours {neighbours:.2f} "
        f"times {unit:.2f} s; {used:.0f} MB, {used * 2**20 / X.nbytes:.1f} times the table",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=["ridge"])
    parser.add_argument("--shape", nargs="+", default=["600000x80", "100x100000"])
    parser.add_argument("--cap", type=float, default=6, help="in GB")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    for family in options.family:
        for shape in options.shape:
            in_new_process(measure, family, tuple(map(int, shape.split("x"))), options)


if __name__ == "__main__":
    main()
