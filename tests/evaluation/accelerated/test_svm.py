"""Support vector machines against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from skl_sls.evaluation._family import FoldData, Unsupported
from skl_sls.evaluation.accelerated.svm._svm import SVMFamily
from skl_sls.evaluation.accelerated.svm._svm_kernel import Kernel
from skl_sls.search._objective import NO_FLIP, flipped

N_TEST = 40


def build(model, X, y, response="predict", weights=None, memory=2**27):
    classes, y = np.unique(y, return_inverse=True) if isinstance(model, SVC) else (None, y)
    fold = FoldData(X[N_TEST:], X[:N_TEST], y[N_TEST:], classes, weights, response, memory)
    return SVMFamily(model, fold)


def check(model, X, y, base, flips, response="predict", weights=None, memory=2**27):
    family = build(model, X, y, response, weights, memory)
    family.move(base)
    values, unsure = family.predict(np.array(flips))
    assert not unsure.any()
    for flip, ours in zip(flips, values, strict=True):
        mask = flipped(base, flip)
        model.fit(X[N_TEST:, mask], y[N_TEST:], sample_weight=weights)
        expected = getattr(model, response)(X[:N_TEST, mask])
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(ours, expected, rtol=0, atol=family.tolerance)
        else:
            family.move(mask)
            decided = ~family.undecided()
            assert decided.mean() > 0.8
            np.testing.assert_array_equal(model.classes_[ours][decided], expected[decided])


@pytest.mark.parametrize("gamma", [1e-3, 1.0, 300.0])
def test_rbf_values_match_to_rounding(gamma):
    Z, rows = np.random.default_rng(0).normal(size=(50, 3)), np.arange(50)
    values = Kernel("rbf", gamma, 0, 0.0).between(Z, (Z**2).sum(axis=1), rows, rows)
    expected = pairwise_kernels(Z, metric="rbf", gamma=gamma)
    np.testing.assert_allclose(values, expected, rtol=1e-14 * (1 + gamma), atol=1e-300)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    kernel=st.sampled_from(["rbf", "linear", "poly"]),
    gamma=st.sampled_from(["scale", "auto", 0.3]),
    task=st.sampled_from(["predict", "decision_function", "multiclass", "regression"]),
    class_weight=st.sampled_from([None, "balanced", {5: 3.0}]),
    weighted=st.booleans(),
    dtype=st.sampled_from([np.float32, np.float64]),
    memory=st.sampled_from([2**27, 120_000]),
)
def test_responses_match(seed, kernel, gamma, task, class_weight, weighted, dtype, memory):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(120, 7)) + rng.normal(size=7) / 2).astype(dtype)
    X[:, 5], X[:, 6] = 0.1, X[:, 0]
    y = X[:, 0] - X[:, 1] + rng.normal(size=120)
    params = {"kernel": kernel, "gamma": gamma, "coef0": 1.0, "C": 0.5, "tol": 1e-5}
    if task == "regression":
        model = SVR(epsilon=0.3, **params)
    else:
        model = SVC(class_weight=class_weight, **params)
        cuts = [0.2, 0.5, 0.8] if task == "multiclass" else [0.35]
        y = 5 + 2 * np.digitize(y, np.quantile(y, cuts))
    weights = rng.integers(0, 4, 80).astype(float) if weighted else None
    response = task if task == "decision_function" else "predict"
    check(model, X, y, np.arange(7) < 4, [NO_FLIP, 1, 5, 6], response, weights, memory)


@pytest.mark.parametrize(
    ("model", "n_classes", "scoring"), [(SVC(), 3, "accuracy"), (SVR(), None, "r2")]
)
def test_scores_match_on_awkward_columns(check_walk, make_table, model, n_classes, scoring):
    X, y = make_table(n_classes=n_classes, n_columns=12, awkward=True)
    check_walk(make_pipeline(StandardScaler(), model), X, y, scoring=scoring, steps=12)


def test_removing_a_dominant_column_is_exact(make_table):
    X, y = make_table()
    X[:, 0] *= 1e9
    check(SVC(tol=1e-6), X, y, np.ones(8, dtype=bool), [0], "decision_function")


@pytest.mark.parametrize("task", ["decision_function", "multiclass", "regression"])
def test_many_rows_need_no_full_kernel_matrix(task):
    # Every column separates the classes, so that each subset has few support vectors.
    centers = 7.0 * np.outer(np.arange(4 if task == "multiclass" else 2), np.ones(6))
    X, y = make_blobs(2400, 6, centers=centers, cluster_std=3, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X) - N_TEST)
    model = SVC(class_weight="balanced", tol=1e-5)
    if task == "regression":
        model, y = SVR(epsilon=0.5, tol=1e-5), X[:, 0] / 6
    response = task if task == "decision_function" else "predict"
    # A quarter of the full matrix.
    check(model, X, y, np.arange(6) < 4, [NO_FLIP, 2, 5], response, weights, 2 * len(X) ** 2)


def test_too_many_support_vectors_for_memory_are_handed_over():
    rng = np.random.default_rng(0)
    family = build(SVC(), rng.normal(size=(1500, 3)), rng.integers(0, 2, 1500), memory=2**22)
    family.move(np.ones(3, dtype=bool))
    assert family.predict(np.array([0])).unsure[0]


def test_constant_columns_alone_are_handed_over(make_table):
    family = build(SVC(), *make_table(awkward=True))
    family.move(np.zeros(8, dtype=bool))
    assert family.predict(np.array([0, 7])).unsure.tolist() == [True, False]


def test_a_class_without_weight_is_left_to_the_real_estimator(make_table):
    X, y = make_table(n_classes=3)
    with pytest.raises(Unsupported, match="no weight"):
        build(SVC(), X, y, weights=(y[N_TEST:] > 0) * 1.0)
