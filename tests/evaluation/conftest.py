"""Fixtures that compare accelerated evaluators with scikit-learn."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils import _safe_indexing

from skl_sls.evaluation._problem import make_problem
from skl_sls.evaluation.accelerated._evaluator import accelerate
from skl_sls.evaluation.accelerated._families import find_family
from skl_sls.search._objective import NO_FLIP, flipped


def _make_table(seed=0, *, n_rows=90, n_columns=8, n_classes=2, awkward=False):
    """Return random data; ``n_classes=None`` is for regression.

    ``awkward`` makes the first six columns constant, integer, huge, tiny, duplicate and rare.
    """
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    signal = X @ rng.normal(size=n_columns) + rng.normal(size=n_rows)
    if awkward:
        X[:, 0] = 0.1
        X[:, 1] = np.round(2 * X[:, 1])
        X[:, 2] *= 1e4
        X[:, 3] *= 1e-4
        X[:, 4] = X[:, -1]
        X[:, 5] = np.arange(n_rows) == 0
    if n_classes is None:
        return X, signal
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))


def _reference(problem, mask):
    """Return ``cross_val_score`` of a subset, with NaN where it fails."""
    X = _safe_indexing(problem.X, np.flatnonzero(mask), axis=1)
    weights = problem.score_params.get("sample_weight")
    scores = []
    for train, test in problem.folds:

        def scorer(model, X_test, y_test, test=test):
            params = {} if weights is None else {"sample_weight": np.asarray(weights)[test]}
            return problem.scorer(model, X_test, y_test, **params)

        try:
            with warnings.catch_warnings(action="ignore"):
                [score] = cross_val_score(
                    problem.estimator,
                    X,
                    problem.y,
                    cv=[(train, test)],
                    scoring=scorer,
                    params=dict(problem.fit_params),
                    error_score="raise",
                )
        except ValueError, IndexError, np.linalg.LinAlgError:
            score = np.nan
        scores.append(score)
    return np.array(scores)


def _check_walk(
    estimator,
    X,
    y,
    *,
    scoring=None,
    cv=3,
    fit_params=None,
    score_params=None,
    steps=60,
    checks=4,
    seed=0,
    tolerance=None,
    max_refits=0.2,
    n_jobs=None,
):
    """Walk at random, and compare with ``cross_val_score`` at ``checks`` steps along the way.

    Each step scores the base and some neighbours, then moves to one or, now and then, jumps. Each
    check takes the base, an addition and a removal. ``tolerance`` is the family's unless given.
    ``max_refits`` is the share of fold scores that may come from the real estimator, which would
    pass any comparison. Returns the evaluator.
    """
    problem = make_problem(estimator, X, y, cv=cv, scoring=scoring)
    problem = replace(problem, fit_params=fit_params or {}, score_params=score_params or {})
    if tolerance is None:
        tolerance = find_family(estimator).load().tolerance
    rng = np.random.default_rng(seed)
    n_columns = X.shape[1]
    n_scores = 0
    with accelerate(problem, n_jobs=n_jobs) as evaluator, warnings.catch_warnings(action="ignore"):
        for step in range(steps):
            if step == 0 or rng.random() < 0.05:
                base = rng.permutation(n_columns) < rng.integers(1, n_columns + 1)
            additions = rng.permutation(np.flatnonzero(~base))[:1]
            removals = rng.permutation(np.flatnonzero(base))[: int(base.sum() > 1)]
            flips = np.array([NO_FLIP, *additions, *removals], dtype=np.intp)
            scores = np.vstack([batch.folds for batch in evaluator(base, flips)])
            n_scores += scores.size
            if (steps - 1 - step) % -(-steps // checks) == 0:
                for flip, ours in zip(flips, scores, strict=True):
                    _compare(ours, problem, flipped(base, flip), tolerance)
            base = flipped(base, rng.choice(flips))
    assert evaluator.n_refits <= max_refits * n_scores
    return evaluator


def _compare(ours, problem, mask, tolerance):
    real = _reference(problem, mask)
    message = f"columns {np.flatnonzero(mask)}: {ours} against {real}"
    if np.isnan(real).any():
        assert np.isnan(ours).any(), message
    else:
        assert (np.abs(ours - real) <= tolerance * np.maximum(1, np.abs(real))).all(), message


@pytest.fixture(scope="session")
def make_table():
    return _make_table


@pytest.fixture(scope="session")
def reference_scores():
    return _reference


@pytest.fixture(scope="session")
def check_walk():
    return _check_walk
