"""How much less a subset costs through ``fit`` than through ``cross_val_score``, on one thread.

The search is the paper's walk from a uniform start, over a fixed number of subsets: with full
neighbourhoods, with sampled ones, and with the generic evaluator. A subset's cost is the processor
time of the whole ``fit`` over the number of subsets that it scored.
"""

import argparse
import multiprocessing
import resource
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from time import process_time

import numpy as np
from data import load
from scipy import sparse
from scipy.stats import gmean
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import (
    ElasticNet,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
)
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
WALKS = {"full": {}, "sampled": {"neighborhood": 16}, "generic": {"accelerate": False}}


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
    "elastic_net": (ElasticNet(0.01), scale),
    "lda": (LinearDiscriminantAnalysis(), scale),
    "knn": (KNeighborsClassifier(), scale),
    "knn_regressor": (KNeighborsRegressor(), scale),
    "logistic": (LogisticRegression(max_iter=1000), scale),
    "svc": (SVC(), scale),
    "svr": (SVR(), scale),
    "tree": (DecisionTreeClassifier(random_state=0), np.asarray),
}
READ_SPARSE = ("bernoulli_nb", "multinomial_nb")

#: The subsets in a search, in the order of ``DATA``: enough that the few real fits which confirm
#: the result do not dominate.
CLOSED_FORM_EVALS = (20_000, 15_000, 8_000, 10_000, 20_000)
EVALS = {
    **dict.fromkeys(("knn", "knn_regressor"), (4_000, 1_500, 500, 1_000)),
    "logistic": (1_500, 700, 200, 400),
    **dict.fromkeys(("svc", "svr"), (300, 40, 20, 60)),
    "tree": (100, 2, 2, 4),
}
#: The subsets that ``cross_val_score`` is timed on, and that the generic evaluator scores.
REFITS = (40, 2, 2, 4, 10)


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


def forget_peak():
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")


def in_new_process(function, *args):
    """Call a function where the peak memory is its own."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *args).result()


def n_evals(family, data):
    """Return the number of subsets in an accelerated search."""
    return EVALS.get(family, CLOSED_FORM_EVALS)[list(DATA).index(data)]


def reference_seconds(selector, X, y, count):
    """Return the mean time of ``cross_val_score`` over subsets spread evenly through the search."""
    rows = ((np.arange(count) + 0.5) * selector.n_evals_ / count).astype(int)
    tables = (X[:, selector.get_subset(row)] for row in rows)
    score = partial(cross_val_score, selector.estimator, y=y, scoring=selector.scoring)
    return np.mean([timed(score, table)[0] for table in tables])


def measure(family, data, options):
    estimator, X, y = load_case(family, data, options.folder)
    warm_up(estimator, X, y, options.scoring)
    refits = REFITS[list(DATA).index(data)] * (1 if family in EVALS else 4)
    ratios = {}
    for label in options.walk:
        count = refits if label == "generic" else int(options.length * n_evals(family, data))
        selector = walk(estimator, scoring=options.scoring, max_evals=count, **WALKS[label])
        seconds = timed(selector.fit, X, y)[0] / selector.n_evals_
        ratios[label] = reference_seconds(selector, X, y, refits) / seconds
        print(
            f"{family}, {data} {X.shape}, {label}: {ratios[label]:.1f}x; {selector.n_evals_} "
            f"subsets at {1e3 * seconds:.3g} ms by {selector.evaluator_}, "
            f"peak {peak_megabytes():.0f} MB",
            flush=True,
        )
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--data", nargs="+", choices=DATA, default=list(DATA))
    parser.add_argument("--scoring")
    parser.add_argument("--walk", nargs="+", choices=WALKS, default=list(WALKS))
    parser.add_argument("--length", type=float, default=1, help="multiplies the searches' subsets")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    for family in options.family:
        cases = [data for data in options.data if data != "sparse" or family in READ_SPARSE]
        ratios = {data: in_new_process(measure, family, data, options) for data in cases}
        if {"small", "wide", "tall"} <= set(cases):
            for label in options.walk:
                mean = gmean([ratios[data][label] for data in ("small", "wide", "tall")])
                print(f"{family}, geometric mean of small, wide and tall, {label}: {mean:.1f}x")


if __name__ == "__main__":
    main()
