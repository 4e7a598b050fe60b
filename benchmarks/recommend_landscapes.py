"""Enumerate real landscapes: the cross-validated accuracy of every subset of a few columns.

The family behind ``recommend`` was chosen on draws of rows and columns with seeds below 8.
After any change to ``recommend``, move ``FIRST_SEED`` on, so that it meets draws it has not seen.
"""

from itertools import product

import numpy as np
from data import load
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB

from skl_sls.markov import TabulatedLandscape

DATA_SETS = (
    "sonar",
    "gas_drift",
    "madelon",
    "semeion",
    "bioresponse",
    "cifar10_10k",
    "arrhythmia",
    "leukemia_allaml",
)
MAX_ROWS = 600
FIRST_SEED = 200


def real_landscapes(sizes, folder):
    """Yield a label and a landscape for each data set and each number of columns."""
    for (seed, n_columns), name in product(enumerate(sizes, FIRST_SEED), DATA_SETS):
        rng = np.random.default_rng([seed, *name.encode()])
        X, y = load(name, folder)
        rows = rng.permutation(len(y))[:MAX_ROWS]
        _, label, counts = np.unique(y[rows], return_inverse=True, return_counts=True)
        rows = rows[counts[label] >= 10]
        X, y = X[rows], y[rows]
        columns = rng.choice(np.flatnonzero(X.std(axis=0) > 0), n_columns, replace=False)
        yield f"{name}-{n_columns}-{seed}", TabulatedLandscape(accuracies(X[:, columns], y))


def accuracies(X, y):
    """Return the five-fold accuracy of Gaussian naive Bayes on each subset of the columns.

    One model is fitted a fold, on standardised columns, and a subset sums its columns' terms.
    """
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    subsets = np.arange(2 ** X.shape[1])[:, None] >> np.arange(X.shape[1]) & 1
    right = np.zeros(len(subsets))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        model = GaussianNB().fit(X[train], y[train])
        terms = -(np.log(model.var_) + (X[test, None] - model.theta_) ** 2 / model.var_) / 2
        joint = np.tensordot(subsets, terms, (1, 2)) + np.log(model.class_prior_)
        right += (model.classes_[joint.argmax(axis=2)] == y[test]).sum(axis=1)
    right[0] = 0
    return right / len(y)
