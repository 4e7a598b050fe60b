"""How much less a subset costs through ``fit`` than through ``cross_val_score``, behind Pipelines.

The table has 2,000 rows and 60 columns: 40 of numbers with gaps, and 20 of text with 3 to 8
categories. The search is the paper's walk with full neighbourhoods, on one thread, and its set-up
and checks count.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from evaluators import timed, walk
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits


def mixed_table(n_rows=2000, n_numbers=40, n_texts=20):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(n_rows, n_numbers))
    signal = numbers[:, :10] @ rng.normal(size=10) + 2 * rng.normal(size=n_rows)
    numbers[rng.random(numbers.shape) < 0.05] = np.nan
    X = pd.DataFrame(numbers).add_prefix("number")
    for column in range(n_texts):
        codes = rng.integers(3 + column % 6, size=n_rows)
        signal += rng.normal(size=8)[codes] * (column < 5)
        X[f"text{column}"] = np.array(list("abcdefgh"))[codes]
    return X, signal / signal.std()


def behind(model, scaler=StandardScaler, sparse_threshold=0.3):
    steps = [
        ("numbers", make_pipeline(SimpleImputer(), scaler()), make_column_selector("number")),
        ("texts", OneHotEncoder(handle_unknown="ignore"), make_column_selector("text")),
    ]
    return make_pipeline(ColumnTransformer(steps, sparse_threshold=sparse_threshold), model)


def logged(model):
    return TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)


#: The estimator, its target as a function of the signal, the subsets to score, and the target.
CASES = {
    "ridge": (logged(behind(Ridge())), np.exp, 5000, 100),
    "sparse_ridge": (logged(behind(Ridge(), sparse_threshold=1)), np.exp, 5000, 100),
    "elastic_net": (behind(ElasticNet(0.01)), np.asarray, 2000, 30),
    "logistic": (behind(LogisticRegression()), lambda signal: signal > 0, 1000, 15),
    "tree": (behind(DecisionTreeRegressor(max_depth=3), PowerTransformer), np.asarray, 200, 5),
}


def measure(name, length):
    estimator, target, count, goal = CASES[name]
    X, signal = mixed_table()
    y = target(signal)
    walk(estimator, max_evals=30).fit(X.iloc[:, 38:43], y)  # Loads the kernels.
    selector = walk(estimator, max_evals=int(length * count))
    ours = timed(selector.fit, X, y)[0] / selector.n_evals_
    rows = ((np.arange(6) + 0.5) * selector.n_evals_ / 6).astype(int)
    tables = [X.loc[:, selector.get_subset(row)] for row in rows]
    seconds, scores = zip(*(timed(cross_val_score, estimator, t, y) for t in tables), strict=True)
    gap = np.abs(np.mean(scores, axis=1) - selector.history_["score"].iloc[rows]).max()
    print(
        f"{name}: {np.mean(seconds) / ours:.1f}x, target {goal}x; {selector.n_evals_} subsets at "
        f"{1e3 * ours:.3g} ms by {selector.evaluator_}; scores differ by up to {gap:.0e}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--length", type=float, default=1, help="multiplies the searches' subsets")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    for name in options.case:
        measure(name, options.length)


if __name__ == "__main__":
    main()
