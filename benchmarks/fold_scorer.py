"""Compare the generic path's cost per subset with cross_val_score, on one thread.

Usage: python benchmarks/fold_scorer.py DATA_FOLDER
"""

import sys
from time import process_time

import numpy as np
import pandas as pd
from data import load
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from skl_sls.evaluation._problem import make_problem
from skl_sls.evaluation.refit._fold_scorer import FoldScorer

N_COLUMNS = 8
SECONDS = 1.5
CASES = [
    ("sonar", DecisionTreeClassifier(), None),
    ("breast_cancer", DecisionTreeClassifier(), None),
    ("breast_cancer", DecisionTreeClassifier(), "roc_auc"),
    ("diabetes", DecisionTreeRegressor(), None),
    ("diabetes", Lasso(), None),
    ("diabetes", Lasso(), "neg_mean_absolute_error"),
    ("sonar", GaussianNB(), None),
    ("sonar", GaussianNB(), "f1_macro"),
    ("sonar", make_pipeline(StandardScaler(), LogisticRegression()), None),
    ("sonar", RandomForestClassifier(10), None),
    ("gas_drift", DecisionTreeClassifier(max_depth=3), None),
]


def measure(estimator, X, y, scoring):
    """Return both costs in milliseconds a subset, after checking that the scores agree."""
    problem = make_problem(estimator, X, y, scoring=scoring)
    score = FoldScorer(problem)
    rng = np.random.default_rng(0)
    ours, theirs = [], []
    while sum(theirs) < SECONDS / 2 or len(theirs) < 3:
        mask = rng.permutation(X.shape[1]) < N_COLUMNS
        columns = X.loc[:, mask] if isinstance(X, pd.DataFrame) else X[:, mask]
        start = process_time()
        scores = [score(mask, fold) for fold in range(len(problem.folds))]
        middle = process_time()
        expected = cross_val_score(problem.estimator, columns, y, scoring=scoring)
        theirs.append(process_time() - middle)
        ours.append(middle - start)
        np.testing.assert_allclose(scores, expected, rtol=1e-12)
    return 1000 * np.median(ours), 1000 * np.median(theirs)


def main(folder):
    rows = []
    for name, estimator, scoring in CASES:
        X, y = load(name, folder)
        for kind, table in ("array", X), ("frame", pd.DataFrame(X).add_prefix("x")):
            ours, theirs = measure(estimator, table, y, scoring)
            model = type(estimator).__name__
            rows.append((name, model, scoring or "default", kind, ours, theirs, theirs / ours))
    names = ["data", "model", "scoring", "X", "ms", "cross_val_score ms", "ratio"]
    print(pd.DataFrame(rows, columns=names).round(2).to_string(index=False))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1])
