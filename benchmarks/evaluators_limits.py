"""The accelerated evaluators' limits: growth with the data, threads, start-up and the hardware.

scaling   time and peak memory with ten times the rows, and with ten times the columns
threads   ``n_jobs=2`` against one job, through ``fit``, on the tall data
startup   import and first fit once scikit-learn is imported, with kernels to compile and cached
roofline  the GaussianNB kernel against the processor's rate for the same kind of arithmetic
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

import numpy as np
from data import load
from evaluators import (
    FAMILIES,
    forget_peak,
    in_new_process,
    load_case,
    n_evals,
    peak_megabytes,
    timed,
    walk,
    warm_up,
)
from numba import njit
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from skl_sls.evaluation._problem import make_problem
from skl_sls.evaluation.accelerated._evaluator import accelerate

ROWS, COLUMNS = 2000, 100
QUICK_FAMILIES = ("gaussian_nb", "ridge", "lda", "knn")
FIRST_FIT = """
import pickle, sys
from time import perf_counter, process_time
from sklearn import discriminant_analysis, linear_model, naive_bayes, neighbors, svm
from sklearn.datasets import load_breast_cancer
estimator, X = pickle.load(sys.stdin.buffer)
y = load_breast_cancer().target
start = perf_counter(), process_time()
from skl_sls import SLS4CFFSelector
name = SLS4CFFSelector(estimator, random_state=0).fit(X, y).evaluator_
print(f"{name} {perf_counter() - start[0]:.2f} s ({process_time() - start[1]:.2f} s of CPU)")
"""


def neighbour_cost(family, n_rows, n_columns):
    """Return the seconds to set up and for each neighbour, and the megabytes beyond the data's."""
    estimator, prepare = FAMILIES[family]
    X, y = make_classification(n_rows, n_columns, n_informative=20, n_redundant=0, random_state=0)
    X = prepare(X)
    warm_up(estimator, X, y)
    forget_peak()
    before = peak_megabytes()
    set_up, evaluator = timed(accelerate, make_problem(estimator, X, y))
    rng = np.random.default_rng(0)
    base = rng.permutation(n_columns) < n_columns // 2
    count, spent = n_evals(family, "tall") // 8, 0.0
    with evaluator:
        for done in range(0, count, n_columns):
            spent += timed(list, evaluator(base, rng.permutation(n_columns)[: count - done]))[0]
            base[rng.integers(n_columns)] ^= True
    return set_up, spent / count, peak_megabytes() - before


def scaling(family, options):
    for shape in (ROWS, COLUMNS), (10 * ROWS, COLUMNS), (ROWS, 10 * COLUMNS):
        set_up, each, size = in_new_process(neighbour_cost, family, *shape)
        print(f"  {shape}: set-up {set_up:.3f} s, neighbour {1e6 * each:.1f} us, {size:.0f} MB")


def threads(family, options):
    estimator, X, y = load_case(family, "tall", options.folder)
    warm_up(estimator, X, y)
    count = n_evals(family, "tall")
    one, two = (
        wall_seconds(walk(estimator, max_evals=count, n_jobs=n_jobs).fit, X, y) for n_jobs in (1, 2)
    )
    print(f"  {count} subsets: {one:.2f} s on one thread, {two:.2f} s on two, {one / two:.2f}x")
    print(f"  bare arithmetic gains {machine_gain():.2f}x from a second thread just now")


def wall_seconds(function, *args):
    start = perf_counter()
    function(*args)
    return perf_counter() - start


def machine_gain():
    add_and_compare(np.zeros(1), 1)
    times = []
    for count in 1, 2:
        start = perf_counter()
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(add_and_compare, np.zeros((2, 1024)), [10**6] * 2))
        times.append(perf_counter() - start)
    return times[0] / times[1]


def startup(family, options):
    estimator, prepare = FAMILIES[family]
    job = pickle.dumps((estimator, prepare(load("breast_cancer", options.folder)[0])))
    with tempfile.TemporaryDirectory() as cache:
        for state in "compiling", "cached", "cached":
            result = subprocess.run(
                [sys.executable, "-W", "ignore", "-c", FIRST_FIT],
                input=job,
                env={**os.environ, "NUMBA_CACHE_DIR": cache},
                stdout=subprocess.PIPE,
                check=True,
            )
            print(f"  {state}: {result.stdout.decode().strip()}")


@njit(nogil=True)
def add_and_compare(values, repeats):
    """Do nothing but additions and minima, eight for each value, within the first-level cache."""
    for _ in range(repeats):
        for i in range(len(values)):
            x = values[i]
            for _ in range(4):
                x = x + 0.5
                x = x if x < 1e300 else 1e300
            values[i] = x


def roofline(options):
    estimator, X, y = load_case("gaussian_nb", "tall", options.folder)
    evaluator = accelerate(make_problem(estimator, X, y))
    base = np.arange(X.shape[1]) % 2 == 0
    # Columns of less variance than the base's largest leave the smoothing, and its sums, alone.
    flips = np.flatnonzero(X.var(axis=0) < X[:, base].var(axis=0).max() / 2)
    values, repeats = np.zeros(1024), 10_000
    ours, limit = [], []
    for _ in range(30):
        ours.append(timed(lambda: list(evaluator(base, flips)))[0])
        limit.append(timed(add_and_compare, values, repeats)[0])
    # For each row and class: four additions for the cost, and four comparisons to rank it.
    terms = len(flips) * len(y) * len(set(y))
    rate, peak = 8 * terms / min(ours), 8 * len(values) * repeats / min(limit)
    print(
        f"gaussian_nb: {1e9 * min(ours) / terms:.2f} ns for each row and class; {rate / 1e9:.1f} "
        f"of {peak / 1e9:.1f} billion additions and comparisons a second, {rate / peak:.0%}"
    )


def main():
    parts = {"scaling": scaling, "threads": threads, "startup": startup}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder")
    parser.add_argument("--part", nargs="+", choices=[*parts, "roofline"])
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=QUICK_FAMILIES)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    for part in options.part or [*parts, "roofline"]:
        if part == "roofline":
            roofline(options)
            continue
        for family in options.family:
            print(f"{part}, {family}", flush=True)
            parts[part](family, options)


if __name__ == "__main__":
    main()
