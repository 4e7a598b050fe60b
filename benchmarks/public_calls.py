"""CPU time of every public call beside its unavoidable work, as a Markdown table.

Usage: python benchmarks/public_calls.py [WORD ...], to time only the calls named with a WORD.
"""

import gc
import io
import os
import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from skl_sls import SLS4CFFSelector, assess, plot
from skl_sls.cost import LinearCost, profile_cost
from skl_sls.markov import recommend

#: Rows and columns.
SIZES = {"small": (230, 27), "large": (2300, 310)}
TREE = DecisionTreeClassifier(max_depth=4, max_features="sqrt", random_state=0)
FITS = [
    (GaussianNB(), "array"),
    (GaussianNB(), "frame"),
    (BernoulliNB(), "sparse"),
    (MultinomialNB(), "sparse"),
    (RidgeClassifier(), "array"),
    (LinearDiscriminantAnalysis(), "array"),
    (LogisticRegression(), "array"),
    (KNeighborsClassifier(), "array"),
    (SVC(), "array"),
    (TREE, "array"),
    (TREE, "frame"),
    (TREE, "sparse"),
]


def cpu(call):
    """Return the least CPU seconds of three calls, or of fewer if they take over half a second."""
    times = []
    while len(times) < 3 and sum(times) < 0.5:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def make_tables(n_rows, n_columns):
    X, y = make_classification(n_rows, n_columns, n_informative=9, n_redundant=4, random_state=83)
    X /= X.std(axis=0)
    frame = pd.DataFrame(X).add_prefix("column ")
    return {"array": X, "frame": frame, "sparse": sparse.csr_matrix(np.maximum(X - 1, 0))}, y


def columns(X, mask):
    return X.loc[:, mask] if isinstance(X, pd.DataFrame) else X[:, mask]


def time_fit(model, X, y):
    # The default budget would keep an SVC busy for longer than all the other calls together.
    max_evals = 30 if isinstance(model, SVC) else "auto"
    selector = SLS4CFFSelector(model, max_evals=max_evals, random_state=0)
    gc.collect()
    wall, start = time.perf_counter(), time.process_time()
    selector.fit(X, y)
    wall, spent = time.perf_counter() - wall, time.process_time() - start
    # The history holds wall-clock times, and their share of the run carries over to CPU time.
    scoring = spent * selector.history_["seconds"].sum() / wall
    if selector.evaluator_ != "generic":
        scoring += cpu(lambda: cross_val_score(model, columns(X, selector.support_), y))
    return spent, scoring


def time_resume(selector, X, y):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "run.jsonl"
        journalled = clone(selector).set_params(checkpoint=path).fit(X, y)
        read = cpu(lambda: (pd.read_json(path, lines=True), pd.util.hash_pandas_object(X)))
        return cpu(lambda: journalled.fit(X, y)), read


def time_assess(selector, X, y):
    folds = list(StratifiedKFold(3).split(X, y))

    def by_hand():
        for train, test in folds:
            chosen = clone(selector).fit(X.iloc[train], y[train]).transform(X)
            for table in (chosen, X):
                cross_val_score(selector.estimator, table, y, cv=[(train, test)])

    return cpu(lambda: assess(selector, X, y, cv=folds)), cpu(by_hand)


def draw(display):
    display()
    plt.savefig(io.BytesIO(), format="png")
    plt.close()


def bare_plot():
    ax = plt.subplots(layout="constrained")[1]
    ax.plot(np.arange(100), label="line")
    ax.set(xlabel="x", ylabel="y")
    ax.legend()


def time_plot(display, n_plots=1):
    return cpu(partial(draw, display)), n_plots * cpu(partial(draw, bare_plot))


def time_import(*statements):
    def child(statement):
        before = os.times()
        subprocess.run([sys.executable, "-c", statement], check=True)
        return sum(os.times()[2:4]) - sum(before[2:4])

    return [min(child(statement) for _ in range(2)) for statement in statements]


def calls(n_rows, n_columns):
    """Yield each call's name, and a function that times it and its unavoidable work."""
    tables, y = make_tables(n_rows, n_columns)
    for model, kind in FITS:
        yield f"`fit`, {type(model).__name__}, {kind}", partial(time_fit, model, tables[kind], y)

    def pair(call, unavoidable):
        return lambda: (cpu(call), cpu(unavoidable))

    for kind, X in tables.items():
        fitted = SLS4CFFSelector(BernoulliNB(), max_evals=20, random_state=0).fit(X, y)
        timer = pair(partial(fitted.transform, X), partial(columns, X, fitted.support_))
        yield f"`transform`, {kind}", timer

    X = tables["frame"]
    selector = SLS4CFFSelector(GaussianNB(), random_state=0).fit(X, y)
    history, front = selector.history_, selector.front_
    yield "`history_`", pair(lambda: selector.history_, lambda: pd.DataFrame(dict(history)))
    yield "`front_`", pair(lambda: selector.front_, lambda: best_by_size(history))
    yield "`reselect`", pair(lambda: selector.reselect("one_se"), lambda: best_by_size(history))
    yield "Pickle and load", pair(partial(reload, selector), partial(reload, (history, front)))
    yield "Resume a finished run", partial(time_resume, selector, X, y)
    yield "`assess`", partial(time_assess, selector, X, y)
    yield "`recommend`", partial(time_recommend, n_columns)

    profiler = partial(profile_cost, TREE, X, y, timer=time.process_time, random_state=0)
    profile = profiler()
    yield "`profile_cost`", lambda: (cpu(profiler), profile.timings["seconds"].sum())
    yield "`to_html`", lambda: (cpu(profile.to_html), time_plot(bare_plot, 2)[1])
    assessment = assess(clone(selector).set_params(max_evals=50), X, y, cv=3)
    for display, source in [
        (plot.ProgressDisplay.from_estimator, [selector]),
        (plot.FrontDisplay.from_estimator, [selector]),
        (plot.FrequencyDisplay.from_assessment, [assessment]),
        (plot.CostFitDisplay.from_profile, [profile]),
        (plot.ExpectedCostDisplay.from_cost, [LinearCost(1, 3), n_columns]),
    ]:
        yield f"`{display.__self__.__name__}`", partial(time_plot, partial(display, *source))


def best_by_size(history):
    return history.loc[history.groupby("n_features")["score"].idxmax()]


def reload(value):
    return pickle.loads(pickle.dumps(value))


def time_recommend(n_columns):
    # A linear system for each of 4 landscapes, 2 Greedy flags, 24 values of Pn and 13 of Pr.
    n_states = min(n_columns, 32) + 1
    shape = 4 * 2 * 24 * 13, n_states, n_states
    systems = np.eye(n_states) - np.random.default_rng(0).random(shape) / n_states
    solve = partial(np.linalg.solve, systems, systems[..., :1])
    return cpu(lambda: recommend(LinearCost(1, 3), n_columns)), cpu(solve)


def cells(spent, unavoidable):
    figures = [f"{1000 * t:,.0f}" if t >= 0.01 else f"{1000 * t:.2g}" for t in (spent, unavoidable)]
    return " | ".join([*figures, f"{spent / unavoidable:.1f}"])


def main(words):
    def wanted(name):
        return not words or any(word in name for word in words)

    plt.switch_backend("agg")
    rows = {}
    # The first pass loads the kernels, the fonts and whatever is imported late.
    for size, shape in {"warm-up": (100, 14), **SIZES}.items():
        for name, timer in calls(*shape):
            if wanted(name):
                rows.setdefault(name, {})[size] = cells(*timer())
    print("| Call | Small, ms | Unavoidable | Ratio | Large, ms | Unavoidable | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, row in rows.items():
        print(f"| {name} | {row['small']} | {row['large']} |")
    if wanted("import"):
        ours = "from skl_sls import SLS4CFFSelector"
        theirs = "import pandas, sklearn.feature_selection"
        print(f"| Import the selector | {cells(*time_import(ours, theirs))} | | | |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:])
