"""The logistic family against scikit-learn, value by value."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

from skl_sls.evaluation._family import FoldData, Unsupported
from skl_sls.evaluation.accelerated.logistic._logistic import LogisticFamily
from skl_sls.search._objective import NO_FLIP, flipped

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FEW, MANY = 30, 200
BASE = np.arange(8) % 3 != 1
FLIPS = np.array([NO_FLIP, 0, 1, 2, 4])


def build(model, X, y, n_test, response="decision_function", weights=None):
    """Return the family, and a function that gives a real model's response for a subset."""
    fold = FoldData(X[n_test:], X[:n_test], y[n_test:], np.unique(y), weights, response, 2**26)

    def real(mask, model=model):
        fitted = clone(model).fit(fold.X_train[:, mask], fold.y_train, sample_weight=weights)
        return getattr(fitted, response)(fold.X_test[:, mask])

    return LogisticFamily(model, fold), real


def compare(family, real, tolerance, base=BASE, flips=FLIPS):
    """Check the flips that are sure, and return which are not."""
    family.move(base)
    values, unsure = family.predict(flips)
    for flip, ours in zip(flips[~unsure], values[~unsure], strict=True):
        np.testing.assert_allclose(ours, real(flipped(base, flip)), rtol=0, atol=tolerance)
    return unsure


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(2, 4), st.floats(-2, 1), st.sampled_from([1, 3, 8, 25]))
def test_it_stops_where_the_real_solver_stops(make_table, seed, n_classes, log_c, max_iter):
    X, y = make_table(seed, n_classes=n_classes)
    X *= 10 ** np.random.default_rng(seed).uniform(-1, 1, 8)
    model = LogisticRegression(C=10**log_c, max_iter=max_iter)
    assert not compare(*build(model, X, y, FEW), 1e-6).any()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("n_test", "tolerance"), [(FEW, 1e-8), (MANY, 3e-3)])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {0: 3}, "C": 0.1},
    ],
    ids=str,
)
def test_settings_and_sample_weights(make_table, params, n_test, tolerance, n_classes):
    X, y = make_table(n_rows=n_test + 150, n_classes=n_classes)
    weights = np.random.default_rng(0).integers(0, 4, 150).astype(float)
    family, real = build(LogisticRegression(**params), X, y, n_test, "predict_proba", weights)
    assert not compare(family, real, tolerance).any()


@pytest.mark.skipif(not hasattr(LogisticRegression(), "alpha"), reason="needs scikit-learn 1.10")
@pytest.mark.parametrize("params", [{"alpha": 30.0}, {"alpha": 0}, {"solver": "lbfgs"}], ids=str)
def test_alpha_and_a_named_solver(check_walk, make_table, params):
    X, y = make_table(n_rows=200)
    check_walk(LogisticRegression(**params), X, y, scoring="neg_log_loss", cv=2, steps=10)


def test_no_penalty(make_table):
    X, y = make_table(n_rows=400)
    assert not compare(*build(LogisticRegression(C=np.inf), X, y, MANY), 1e-8).any()


@pytest.mark.parametrize("n_test", [FEW, MANY])
def test_the_base_may_be_empty(make_table, n_test):
    X, y = make_table(n_rows=400, n_classes=3)
    family, real = build(LogisticRegression(), X, y, n_test, "predict_proba")
    assert not compare(family, real, 3e-3, np.zeros(8, bool), FLIPS[1:]).any()


def test_more_columns_than_rows(make_table):
    X, y = make_table(n_rows=60, n_columns=200)
    assert not compare(*build(LogisticRegression(), X, y, FEW), 1e-8, np.arange(200) > 1).any()


def test_float32(make_table):
    X, y = make_table()
    assert not compare(*build(LogisticRegression(), X.astype(np.float32), y, FEW), 4e-3).any()


def test_a_fit_that_ends_far_from_the_optimum_is_followed(make_table):
    X, y = make_table(n_rows=400)
    family, real = build(LogisticRegression(tol=0.05), X, y, MANY)
    assert np.abs(real(BASE) - real(BASE, LogisticRegression())).max() > 0.1
    assert not compare(family, real, 1e-8).any()


def test_an_added_column_that_stalls_the_real_solver_is_followed(make_table):
    X, y = make_table(n_rows=400)
    X[:, 1] = 1e3 * (X[:, 1] + 5)
    family, real = build(LogisticRegression(max_iter=15), X, y, MANY)
    grown = flipped(BASE, 1)
    assert np.abs(real(grown) - real(grown, LogisticRegression(max_iter=999))).max() > 0.1
    assert not compare(family, real, 1e-4, flips=np.array([1])).any()


def test_a_run_that_rounding_steers_is_unsure():
    X, y = load_breast_cancer(return_X_y=True)
    family, _ = build(LogisticRegression(max_iter=300), X, y, 100)
    family.move(np.ones(30, bool))
    assert family.predict(np.arange(30)).unsure.mean() > 0.5


def test_labels_differ_only_on_undecided_rows(make_table):
    X, y = make_table(n_rows=5150, n_classes=3)
    family, real = build(LogisticRegression(tol=1e-3), X, y, 5000, "predict")
    family.move(BASE)
    [labels], [unsure] = family.predict(np.array([NO_FLIP]))
    undecided = family.undecided()
    assert not unsure
    assert undecided.mean() < 0.05
    np.testing.assert_array_equal(labels[~undecided], real(BASE)[~undecided])


@pytest.mark.parametrize("n_test", [FEW, MANY])
def test_no_bit_depends_on_the_path_or_the_batch(make_table, n_test):
    X, y = make_table(n_rows=400, n_classes=3)
    fresh, walked = (build(LogisticRegression(), X, y, n_test)[0] for _ in range(2))
    for base in np.random.default_rng(0).random((20, 8)) < 0.5:
        walked.move(base)
    fresh.move(BASE)
    walked.move(BASE)
    singly = [walked.predict(np.array([flip])).values[0] for flip in FLIPS]
    np.testing.assert_array_equal(singly, fresh.predict(FLIPS).values)


def test_a_class_without_weight_is_unsupported(make_table):
    with pytest.raises(Unsupported, match="a class without any"):
        build(LogisticRegression(class_weight={0: 0}), *make_table(), FEW)
