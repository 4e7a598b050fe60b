"""Nearest neighbours against scikit-learn and against enumeration."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skl_sls.evaluation._family import FoldData, Unsupported
from skl_sls.evaluation.accelerated.neighbors._neighbors import NeighborsFamily
from skl_sls.search._objective import NO_FLIP, flipped

BASE = np.array([NO_FLIP])


def build(model, X, y, response="predict", memory=2**24, n_test=30):
    classes = np.unique(y) if isinstance(model, KNeighborsClassifier) else None
    fold = FoldData(X[n_test:], X[:n_test], y[n_test:], classes, None, response, memory)
    return NeighborsFamily(model, fold)


def real(model, X, y, mask, response="predict", n_test=30):
    return getattr(model.fit(X[n_test:, mask], y[n_test:]), response)(X[:n_test, mask])


def table(rng, kind, n_rows=130, n_columns=24):
    X = rng.normal(size=(n_rows, n_columns))
    if kind in ("integer", "scaled integer"):
        X = np.round(X)
    if kind == "scaled integer":
        X = StandardScaler().fit_transform(X)
    if kind == "badly scaled":
        X *= 10.0 ** rng.integers(-6, 7, n_columns)
    if kind == "repeated":
        X[:, 0], X[:, 1], X[:5] = 0.1, X[:, 2], X[-5:]
    if kind == "outliers":
        X[rng.random(X.shape) < 0.005] = 1e5
    return X.astype(np.float32) if kind == "float32" else X


KINDS = ("normal", "integer", "scaled integer", "badly scaled", "repeated", "outliers", "float32")


@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    kind=st.sampled_from(KINDS),
    k=st.sampled_from([1, 2, 5, 17, 60, 100]),
    p=st.sampled_from([1, 2]),
    weights=st.sampled_from(["uniform", "distance"]),
    task=st.sampled_from(["predict", "predict_proba", "regression"]),
)
def test_every_decided_row_matches_and_the_path_leaves_no_trace(seed, kind, k, p, weights, task):
    rng = np.random.default_rng(seed)
    X = table(rng, kind)
    if task == "regression":
        model, y, response = KNeighborsRegressor, rng.normal(size=len(X)), "predict"
    else:
        model, y, response = KNeighborsClassifier, rng.integers(0, 3, len(X)), task
    model = model(k, p=p, weights=weights)
    walker = build(model, X, y, response)
    for step in range(60):
        if step % 20 == 0:
            base = rng.permutation(24) < rng.integers(2, 25)
        base = flipped(base, rng.integers(24))
        walker.move(base)
    flips = np.array([f for f in range(-1, 24) if flipped(base, f).any()])
    values, unsure = walker.predict(flips)

    # This one keeps few rows, has never moved, and takes one flip at a time.
    fresh = build(model, X, y, response, memory=5000)
    for i in rng.choice(len(flips), 4):
        fresh.move(base)
        alone = fresh.predict(flips[i : i + 1])
        assert alone.unsure[0] == unsure[i]
        if not unsure[i]:
            np.testing.assert_array_equal(alone.values[0], values[i])
            mask = flipped(base, flips[i])
            fresh.move(mask)
            decided = ~fresh.undecided()
            expected = real(model, X, y, mask, response)
            np.testing.assert_allclose(
                values[i][decided], expected[decided], rtol=0, atol=fresh.tolerance
            )
    if kind in ("normal", "float32"):
        assert not unsure.any()
        assert not walker.undecided().any()


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc", "neg_log_loss"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_scores_match_behind_a_scaler(check_walk, scoring, weights):
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(weights=weights))
    check_walk(model, *load_breast_cancer(return_X_y=True), scoring=scoring, checks=2, max_refits=0)


def test_removing_a_dominant_column_is_exact():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(130, 6)), rng.normal(size=130)
    X[:, 0] *= 1e25
    model, base = KNeighborsRegressor(weights="distance"), np.ones(6, dtype=bool)
    family = build(model, X, y)
    family.move(base)
    values, unsure = family.predict(np.arange(6))
    assert unsure.tolist() == [False] + [True] * 5
    np.testing.assert_allclose(values[0], real(model, X, y, flipped(base, 0)), atol=1e-12)


@pytest.mark.parametrize("response", ["predict", "predict_proba"])
def test_undecided_rows_are_those_where_some_choice_of_ties_changes_the_answer(response):
    rng = np.random.default_rng(1)
    X, y = rng.integers(0, 7, (130, 6)).astype(float), rng.integers(0, 3, 130)
    family = build(KNeighborsClassifier(4), X, y, response, n_test=60)
    family.move(np.ones(6, dtype=bool))
    expected = []
    for distances in ((X[:60, None] - X[60:]) ** 2).sum(axis=2):
        last = np.sort(distances)[3]
        inside, tied = y[60:][distances < last], y[60:][distances == last]
        choices = combinations(tied, 4 - len(inside))
        votes = [np.bincount([*inside, *choice], minlength=3) for choice in choices]
        expected.append(len({v.argmax() if response == "predict" else tuple(v) for v in votes}) > 1)
    assert any(expected)
    assert family.undecided().tolist() == expected


def test_ties_do_not_depend_on_rounding():
    X, y = load_digits(return_X_y=True)
    answers = []
    for table in (X[:600], X[:600] * 0.1 + 1 / 3):
        family = build(KNeighborsClassifier(), table, y[:600], "predict_proba", n_test=200)
        family.move(np.arange(64) % 3 == 0)
        answers.append(family.predict(np.arange(64)))
    assert family.undecided().any()
    assert not answers[0].unsure.any()
    np.testing.assert_array_equal(answers[0].values, answers[1].values)


def test_ties_favour_no_class_where_the_real_estimator_uses_a_tree():
    # Each test row has two nearest rows, one of each class, and the classes come sorted.
    points = 10.0 * np.arange(200)
    X = np.r_[np.full(800, -50.0), points, points - 1, points + 1][:, None]
    y = np.r_[np.zeros(1200, dtype=int), np.ones(200, dtype=int)]
    family = build(KNeighborsClassifier(1), X, y, n_test=1000)
    family.move(np.ones(1, dtype=bool))
    values, unsure = family.predict(BASE)
    assert not unsure[0]
    assert 0.3 < values[0, 800:].mean() < 0.7


def test_a_subset_that_ties_decide_is_handed_over():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 2, (130, 2)), rng.normal(size=130)])
    family = build(KNeighborsClassifier(), X, rng.integers(0, 2, 130))
    family.move(np.array([True, False, False]))
    assert family.predict(np.array([NO_FLIP, 1, 2])).unsure.tolist() == [True, True, False]


def test_few_columns_of_many_rows_are_left_to_the_tree():
    rng = np.random.default_rng(0)
    X, y, model = rng.normal(size=(6100, 4)), rng.integers(0, 2, 6100), KNeighborsClassifier()
    family = build(model, X, y)
    family.move(np.arange(4) < 1)
    assert family.predict(np.arange(1, 4)).unsure.all()
    family.move(np.arange(4) < 2)
    values, unsure = family.predict(np.arange(4))
    assert unsure.tolist() == [True, True, False, False]
    np.testing.assert_array_equal(values[2], real(model, X, y, np.arange(4) < 3))


def test_memory_stays_within_the_allowance():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 3)), rng.integers(0, 2, 5000)

    def run():
        family = build(KNeighborsClassifier(), X, y, memory=2**21, n_test=2500)
        family.move(np.ones(3, dtype=bool))
        assert not family.predict(BASE).unsure[0]

    run()
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # All the bounds would take 25 MB; the rest is in proportion to the rows.
    assert peak < 2**21 + 500 * len(X)


def test_more_neighbours_than_rows_is_left_to_the_real_estimator():
    with pytest.raises(Unsupported, match="n_neighbors=11"):
        build(KNeighborsRegressor(11), np.ones((40, 2)), np.ones(40))
