"""Kills, the speed-up from n_jobs, and what a checkpoint costs.

Run ``python benchmarks/long_runs.py DATA_FOLDER [kills] [jobs] [overhead]``; it needs ``fork``.
"""

import base64
import json
import multiprocessing
import sys
import tempfile
from pathlib import Path
from time import perf_counter, process_time, sleep

import numpy as np
from data import load
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from skl_sls import SLS4CFFSelector

TREE = DecisionTreeClassifier()


def timed(selector, X, y, clock=perf_counter):
    start = clock()
    fitted = clone(selector).fit(X, y)
    return clock() - start, fitted


def same(first, second):
    histories = [fitted.history_.drop(columns="seconds") for fitted in (first, second)]
    return histories[0].equals(histories[1]) and (first.support_ == second.support_).all()


def count_answers(path):
    """Count the subsets and the single folds in a journal's whole lines."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    records = [record for record in map(json.loads, lines) if "tag" in record]
    return sum(len(base64.b64decode(r["flips"])) // 4 if "flips" in r else 1 for r in records)


def kills(folder, scratch):
    X, y = load("sonar", folder)
    rng, context = np.random.default_rng(0), multiprocessing.get_context("fork")
    path = scratch / "killed.jsonl"
    for estimator, max_evals in ((TREE, 30), (GaussianNB(), "auto")):
        selector = SLS4CFFSelector(estimator, max_evals=max_evals, random_state=0)
        timed(selector, X, y)
        seconds, unbroken = timed(selector, X, y)
        selector.set_params(checkpoint=path)
        path.unlink(missing_ok=True)
        clone(selector).fit(X, y)
        n_answers, n_kills, n_repeated, n_different = count_answers(path), 0, 0, 0
        while n_kills < 25:
            path.unlink()
            process = context.Process(target=selector.fit, args=(X, y))
            process.start()
            sleep(rng.uniform(0, seconds))
            process.kill()
            process.join()
            n_kills += bool(process.exitcode)  # Otherwise it had finished.
            n_different += not same(clone(selector).fit(X, y), unbroken)
            n_repeated += count_answers(path) - n_answers
        print(
            f"{unbroken.evaluator_}: {n_kills} kills, {n_repeated} recorded results repeated, ",
            end="",
        )
        print(f"{n_different} resumed runs differ")


def jobs(folder, scratch):
    X, y = load("sonar", folder)
    # The tree goes first, because it must not lose by workers that are yet to start.
    for estimator, order in ((TREE, [2, 1, 2, 1]), (RandomForestClassifier(70), [2, 1, 2])):
        selector = SLS4CFFSelector(estimator, random_state=0)
        timed(clone(selector).set_params(max_evals=1), X, y)
        seconds, fitted = {1: [], 2: []}, {}
        for n_jobs in order:
            taken, fitted[n_jobs] = timed(selector.set_params(n_jobs=n_jobs), X, y)
            seconds[n_jobs].append(taken)
        one, two = min(seconds[1]), min(seconds[2])
        print(f"{type(estimator).__name__}: {one:.2f} s with one job, {two:.2f} s with two", end="")
        print(f" ({seconds[2][0]:.2f} s the first time)", end="")
        print(f", {one / two:.2f}x, same result: {same(*fitted.values())}")


def overhead(folder, scratch):
    cases = [
        ("sonar", TREE, {"max_evals": 50}),
        ("sonar", GaussianNB(), {}),
        ("sonar", GaussianNB(), {"max_evals": 20_000, "neighborhood": "full"}),
        ("madelon", GaussianNB(), {}),
        ("bioresponse", GaussianNB(), {}),
    ]
    path = scratch / "timed.jsonl"
    for name, estimator, options in cases:
        X, y = load(name, folder)
        selector = SLS4CFFSelector(estimator, random_state=0, **options)
        seconds = {None: [], path: []}
        for checkpoint in [None, path] * 5:
            path.unlink(missing_ok=True)
            taken, fitted = timed(selector.set_params(checkpoint=checkpoint), X, y, process_time)
            seconds[checkpoint].append(taken)
        without, with_journal = min(seconds[None]), min(seconds[path])
        print(
            f"{name}, {fitted.evaluator_}, {options or 'defaults'}: {without:.3f} CPU s, "
            f"{with_journal / without - 1:+.1%} with a checkpoint, "
            f"{path.stat().st_size / count_answers(path):.0f} bytes a result"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (kills, jobs, overhead)}
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        for name in sys.argv[2:] or parts:
            parts[name](sys.argv[1], Path(scratch))
