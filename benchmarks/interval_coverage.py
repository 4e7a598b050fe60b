"""How often assess's 95% intervals hold the scores of a fit on all rows, taken on many new rows.

python benchmarks/interval_coverage.py [REPEATS]
"""

import sys

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import get_scorer

from skl_sls import SelectedModel, SLS4CFFSelector, assess

#: The model, the metric, the rows and the strength of the signal.
CASES = [
    (Ridge(), "r2", 100, 1),
    (RidgeClassifier(), "accuracy", 100, 1),
    (RidgeClassifier(), "roc_auc", 100, 0),
]


def hits(model, scoring, n_rows, strength, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 20_000, 12))
    y = strength * X[:, :4] @ [1, 0.6, 0.3, 0.15] + rng.normal(size=len(X))
    y = y > 0 if is_classifier(model) else y
    old, new = (X[:n_rows], y[:n_rows]), (X[n_rows:], y[n_rows:])
    selector = SLS4CFFSelector(model, scoring=scoring, random_state=seed)
    result = assess(selector, *old)
    score, whole = (
        get_scorer(scoring)(m.fit(*old), *new) for m in (SelectedModel(selector), clone(model))
    )
    pairs = (result.score_interval, score), (result.gain_interval, score - whole)
    return [low <= truth <= high for (low, high), truth in pairs]


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    for case in CASES:
        score, gain = np.sum([hits(*case, seed) for seed in range(repeats)], axis=0)
        print(f"{case}: of {repeats}, score {score}, gain {gain}", flush=True)
