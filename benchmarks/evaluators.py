"""How much less a subset costs through ``fit`` than through ``cross_val_score``, on one thread.

The search is the paper's walk from a uniform start, with full and with sampled neighbourhoods. A
subset's cost is the processor time of the whole ``fit`` over the number of subsets that it scored.
"""

import argparse
import multiprocessing
import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from time import process_time

import numpy as np
import pandas as pd
from data import load
from scipy import sparse
from scipy.stats import gmean
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, minmax_scale, scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from skl_sls import SLS4CFFSelector

#: The file, and how many of its rows to draw.
DATA = {
    "small": ("sonar", None),
    "wide": ("madelon", None),
    "tall": ("gas_drift", None),
    "ordinary": ("gas_drift", 3000),
    "sparse": ("basehock", None),
}
SAMPLED = 16


def above_median(X):
    return (np.median(X, axis=0) < X).astype(float)


#: The estimator, and what is done to dense data beforehand to suit it.
FAMILIES = {
    "gaussian_nb": (GaussianNB(), np.asarray),
    "scaled_gaussian_nb": (make_pipeline(StandardScaler(), GaussianNB()), np.asarray),
    "bernoulli_nb": (BernoulliNB(), above_median),
    "multinomial_nb": (MultinomialNB(), minmax_scale),
    "linear_regression": (LinearRegression(), scale),
    "ridge": (Ridge(), scale),
    "ridge_classifier": (RidgeClassifier(), scale),
    "lda": (LinearDiscriminantAnalysis(), scale),
    "knn": (KNeighborsClassifier(), scale),
    "knn_regressor": (KNeighborsRegressor(), scale),
    "logistic": (LogisticRegression(max_iter=1000), scale),
    "svc": (SVC(), scale),
    "svr": (SVR(), scale),
    "tree": (DecisionTreeClassifier(random_state=0), np.asarray),
}
READ_SPARSE = ("bernoulli_nb", "multinomial_nb")


def load_case(family, data, folder):
    """Return the estimator and its data. Regressors take the class's number as their target."""
    estimator, prepare = FAMILIES[family]
    name, n_rows = DATA[data]
    X, y = load(name, folder)
    # Shuffled, because these files are sorted by class or by time.
    rows = np.random.default_rng(0).permutation(len(y))[:n_rows]
    X = X[rows] if sparse.issparse(X) else prepare(X[rows])
    return estimator, X, np.unique(y, return_inverse=True)[1][rows]


def walk(estimator, **params):
    """Return a selector that takes the paper's walk."""
    settings = {"neighborhood": "full", "noise_prob": 0.3, "restart_prob": 0.03, **params}
    return SLS4CFFSelector(
        estimator, init="uniform", greedy="soft", size_penalty=0, random_state=0, **settings
    )


def timed(function, *args, **params):
    start = process_time()
    result = function(*args, **params)
    return process_time() - start, result


def warm_up(estimator, X, y, scoring=None):
    """Load the kernels, so that no timing includes that."""
    walk(estimator, scoring=scoring, max_evals=100).fit(X[:200, :12], y[:200])


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def in_new_process(function, *args):
    """Call a function where the peak memory is its own."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *args).result()


def reference_seconds(selector, X, y, seconds):
    """Return the mean time of ``cross_val_score`` over subsets that the selector scored."""
    times = []
    for row in np.random.default_rng(0).permutation(selector.n_evals_):
        columns = X[:, selector.get_subset(row)]
        args = selector.estimator, columns, y
        times.append(timed(cross_val_score, *args, scoring=selector.scoring)[0])
        if sum(times) > seconds:
            break
    return np.mean(times)


def measure(family, data, options):
    estimator, X, y = load_case(family, data, options.folder)
    warm_up(estimator, X, y, options.scoring)
    # Long enough for the few real fits that confirm the result not to dominate.
    one = timed(cross_val_score, estimator, X[:, ::2], y, scoring=options.scoring)[0]
    common = {"scoring": options.scoring, "max_time": max(options.seconds, options.fits * one)}
    result = {"family": family, "data": data, "shape": "{} x {}".format(*X.shape)}
    for label, neighborhood in [("full", "full"), ("sampled", SAMPLED)]:
        selector = walk(estimator, neighborhood=neighborhood, **common)
        seconds = timed(selector.fit, X, y)[0] / selector.n_evals_
        reference = reference_seconds(selector, X, y, options.seconds / 4)
        result[label] = reference / seconds
        if label == "full":
            result |= {"evaluator": selector.evaluator_, "us_per_subset": 1e6 * seconds}
    result["peak_MB"] = peak_megabytes()
    generic = walk(estimator, scoring=options.scoring, accelerate=False)
    generic.set_params(max_evals=max(2, int(options.seconds / 2 / one)))
    seconds = timed(generic.fit, X, y)[0] / generic.n_evals_
    return result | {"generic": reference_seconds(generic, X, y, options.seconds / 4) / seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    parser.add_argument("--scoring")
    parser.add_argument("--seconds", type=float, default=2, help="least time for each search")
    parser.add_argument("--fits", type=float, default=20, help="the same, in cross-validations")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    columns = ["shape", "evaluator", "us_per_subset", "full", "sampled", "generic", "peak_MB"]
    for family in options.family:
        cases = [data for data in options.data if data != "sparse" or family in READ_SPARSE]
        if not cases:
            continue
        table = pd.DataFrame([in_new_process(measure, family, data, options) for data in cases])
        table = table.set_index("data")[columns]
        print(f"\n{family}\n{table.round(1).to_string(index_names=False)}")
        if {"small", "wide", "tall"} <= set(cases):
            full, sampled = gmean(table.loc[["small", "wide", "tall"], ["full", "sampled"]])
            print(f"geometric mean of small, wide and tall: full {full:.1f}, sampled {sampled:.1f}")


if __name__ == "__main__":
    main()
