"""The ridge and LDA families against scikit-learn, value by value."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.base import clone, is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge, RidgeClassifier
from sklearn.model_selection import RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.svm import SVC

from skl_sls.evaluation import Request, accelerate, make_problem
from skl_sls.evaluation._family import FoldData, Unsupported
from skl_sls.evaluation.accelerated._families import find_family
from skl_sls.search._objective import NO_FLIP, flipped

LDA = LinearDiscriminantAnalysis
MODELS = [Ridge(), LinearRegression(), RidgeClassifier(), LDA()]
N_TEST = 15


def table(kind, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size={"wide": (45, 60), "square": (N_TEST + 30, 40)}.get(kind, (90, 10)))
    signal = X[:, :6].sum(axis=1) + rng.normal(size=len(X))
    if kind == "duplicate":
        X[:, 1], X[:, 2] = X[:, 0], X[:, 3] - 2 * X[:, 4]
    elif kind == "constant":
        X[:, 0], X[:, 1], X[:, 2] = 0, 3, np.arange(len(X)) == 0
    elif kind == "one-hot":
        X[:, :8] = np.hstack([np.eye(4)[rng.integers(4, size=len(X))] for _ in range(2)])
    elif kind == "scales":
        X *= np.logspace(-4, 4, 10)
    elif kind == "nearly collinear":
        X[:, 1] = X[:, 0] + 3e-5 * X[:, 1]
    return X, signal


def build(
    model, X, signal, *, n_classes=3, response=None, weights=None, ranked=False, memory=2**26
):
    """Return the family, and a function that gives the real response for a subset."""
    y, classes = signal[N_TEST:], None
    if is_classifier(model):
        y, classes = y.argsort().argsort() * n_classes // len(y), np.arange(n_classes)
    response = response or ("predict" if classes is None else "decision_function")
    fold = FoldData(X[N_TEST:], X[:N_TEST], y, classes, weights, response, memory, ranked=ranked)
    params = {} if weights is None else {"sample_weight": weights}

    def real(mask):
        fitted = clone(model).fit(fold.X_train[:, mask], y, **params)
        return getattr(fitted, response)(fold.X_test[:, mask])

    return find_family(model).load()(model, fold), real


def compare(family, real, base, tolerance=1e-7):
    """Check the base and up to 11 neighbours. Return the share that is unsure."""
    flips = np.array([j for j in range(NO_FLIP, min(len(base), 11)) if flipped(base, j).any()])
    family.move(base)
    values, unsure = family.predict(flips)
    for flip, ours in zip(flips[~unsure], values[~unsure], strict=True):
        theirs = real(flipped(base, flip))
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())
    return unsure.mean()


def most(X):
    return np.arange(X.shape[1]) % 4 != 1


KINDS = [
    "plain",
    "duplicate",
    "constant",
    "one-hot",
    "scales",
    "nearly collinear",
    "wide",
    "square",
]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_awkward_columns_are_answered_without_refitting(model, kind):
    X, signal = table(kind)
    family, real = build(model, X, signal)
    assert compare(family, real, most(X)) == 0
    assert compare(family, real, ~np.roll(~most(X), 4) | (np.arange(X.shape[1]) < 3)) == 0


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(MODELS), st.sampled_from(KINDS), st.integers(0, 999), st.integers(2, 4))
def test_any_base_is_answered_rightly_and_seldom_declined(model, kind, seed, n_classes):
    X, signal = table(kind, seed)
    rng = np.random.default_rng(seed)
    family, real = build(model, X, signal, n_classes=n_classes, ranked=seed % 2 == 0)
    # Only LDA has subsets without an answer: those of nothing but constant columns.
    limit = 0.5 if kind == "constant" and type(model) is LDA else 0.1
    assert compare(family, real, rng.random(X.shape[1]) < rng.random()) <= limit


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_base_may_be_empty(model):
    X, signal = table("plain")
    assert compare(*build(model, X, signal), np.zeros(10, bool)) == 0


@pytest.mark.parametrize("kind", ["plain", "wide"])
@pytest.mark.parametrize(
    "model",
    [
        Ridge(alpha=30, fit_intercept=False),
        Ridge(solver="svd"),
        LinearRegression(),
        LinearRegression(fit_intercept=False),
        RidgeClassifier(class_weight="balanced"),
        RidgeClassifier(class_weight={0: 5}),
    ],
    ids=repr,
)
def test_settings_and_sample_weights(model, kind):
    X, signal = table(kind)
    weights = np.random.default_rng(1).integers(0, 4, len(X) - N_TEST).astype(float)
    assert compare(*build(model, X, signal, weights=weights), most(X)) == 0


@pytest.mark.parametrize("n_targets", [1, 3])
@pytest.mark.parametrize("model", [Ridge(), LinearRegression()], ids=repr)
def test_several_targets(model, n_targets):
    X, signal = table("duplicate")
    Y = signal[:, None] ** np.arange(1, n_targets + 1)
    assert compare(*build(model, X, Y), most(X)) == 0


@pytest.mark.parametrize("response", ["predict", "predict_proba"])
@pytest.mark.parametrize("priors", [(0.9, 0.1), (0.2, 0.5, 0.3)])
def test_priors(priors, response):
    X, signal = table("plain")
    family, real = build(LDA(priors=priors), X, signal, n_classes=len(priors), response=response)
    assert compare(family, real, most(X)) == 0


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_float32_is_within_its_tolerance(model):
    X, signal = table("plain")
    assert compare(*build(model, X.astype(np.float32), signal), most(X), tolerance=1e-4) == 0


@pytest.mark.parametrize("kind", ["plain", "one-hot", "wide"])
@pytest.mark.parametrize("model", MODELS[2:], ids=repr)
def test_rows_tie_once_the_column_between_them_is_removed(model, kind):
    X, signal = table(kind)
    X[:N_TEST, :-1] = X[0, :-1]
    family, _ = build(model, X, signal, ranked=True)
    family.move(np.ones(X.shape[1], bool))
    [values], [unsure] = family.predict(np.array([X.shape[1] - 1]))
    assert not unsure
    assert (values == values[0]).all()


@pytest.mark.parametrize("kind", ["duplicate", "wide"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_no_bit_depends_on_the_path_the_batch_or_the_memory(model, kind):
    X, signal = table(kind)
    fresh, _ = build(model, X, signal)
    walked, _ = build(model, X, signal, memory=1)
    rng = np.random.default_rng(0)
    for _ in range(100):
        walked.move(rng.random(X.shape[1]) < rng.random())
    flips = np.arange(NO_FLIP, X.shape[1])
    for base in (most(X), np.arange(X.shape[1]) < 7):
        fresh.move(base)
        walked.move(base)
        np.testing.assert_array_equal(walked.predict(flips).values, fresh.predict(flips).values)


@pytest.mark.parametrize("kind", ["plain", "square"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_blocks_are_added_and_removed_whole(model, kind):
    X, signal = table(kind)
    family, real = build(model, X, signal)
    base, blocks = np.arange(X.shape[1]) < 5, [np.array([0, 2, 3]), np.array([6, 7, 9])]
    family.move(base)
    values, unsure = family.predict_blocks(blocks)
    assert not unsure.any()
    for block, ours in zip(blocks, values, strict=True):
        np.testing.assert_allclose(ours, real(base ^ np.isin(range(len(base)), block)), atol=1e-9)


@pytest.mark.parametrize("kind", ["one-hot", "scales", "wide"])
@pytest.mark.parametrize(
    "model",
    [Lasso(0.05), ElasticNet(0.02, l1_ratio=0.2, positive=True), Lasso(0.1, fit_intercept=False)],
    ids=repr,
)
def test_lasso_and_elastic_net(model, kind):
    X, signal = table(kind)
    weights = np.random.default_rng(1).integers(0, 4, len(X) - N_TEST).astype(float)
    assert compare(*build(model, X, signal, weights=weights), most(X)) == 0


@pytest.mark.parametrize(
    "cv",
    [
        3,
        RepeatedKFold(n_splits=3, n_repeats=2),
        ShuffleSplit(3, test_size=0.2),
        TimeSeriesSplit(3),
        [(np.r_[:60, :30], np.r_[60:90]), (np.r_[60:90, :30], np.r_[30:60, 30:40])],
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.parametrize("model", [LinearRegression(), RidgeClassifier(class_weight="balanced")])
def test_folds_that_share_their_parts(check_walk, model, cv):
    X, y = table("plain")
    # Taking the test rows' products off the whole table's would leave no digit of this column.
    X[0, 0] = 1e9 if cv == 3 and is_classifier(model) else 0
    y, scoring = (y > 1, "roc_auc") if is_classifier(model) else (y, None)
    check_walk(model, X, y, cv=cv, scoring=scoring, steps=1, checks=1, seed=1, max_refits=0.34)


@pytest.mark.parametrize(("shape", "n_copies"), [((140_000, 40), 2), ((100, 60_000), 6)])
def test_a_big_table_needs_no_copy_for_each_fold(reference_scores, shape, n_copies):
    X = np.random.default_rng(0).random(shape, dtype=np.float32)
    problem, mask = make_problem(Ridge(), X, X[:, 0] + X[:, 39] ** 2), np.arange(shape[1]) < 30
    requests = [Request(each, fold) for each in (mask, mask | True) for fold in range(5)]
    list(accelerate(problem).score_each(requests[::5]))  # Compiling takes memory too.
    tracemalloc.start()
    try:
        evaluator = accelerate(problem)
        scores = [result.score for result in evaluator.score_each(requests)]
        assert tracemalloc.get_traced_memory()[1] < n_copies * X.nbytes
    finally:
        tracemalloc.stop()
    assert evaluator.n_refits == 0
    np.testing.assert_allclose(scores[:5], reference_scores(problem, mask), atol=1e-4)


def test_a_tied_label_is_unsure():
    X, signal = table("constant")
    family, _ = build(RidgeClassifier(), X, signal, response="predict")
    family.move(np.zeros(10, bool))
    assert family.predict(np.array([0, 5])).unsure.tolist() == [True, False]


def test_a_singular_ridge_is_unsure():
    X, signal = table("duplicate")
    family, _ = build(Ridge(alpha=0), X, signal)
    family.move(np.arange(10) == 0)
    assert family.predict(np.array([1, 5])).unsure.tolist() == [True, False]


def test_lda_is_unsure_of_a_constant_that_rounding_turns_into_noise():
    X, signal = table("plain")
    X[:, 1] = 0.1
    family, _ = build(LDA(), X, signal)
    family.move(most(X))
    assert family.predict(np.array([1, 5])).unsure.tolist() == [True, False]


def test_lda_is_unsure_where_a_faint_direction_is_cut_off():
    X, signal = table("plain")
    X[N_TEST:, 1] += 1e2 * (signal[N_TEST:].argsort().argsort() // 25)
    family, real = build(LDA(tol=0.05), X, signal)
    assert compare(family, real, most(X)) > 0


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Ridge(alpha=[1, 2]), "alpha differs"),
        (RidgeClassifier(class_weight={0: -1}), "negative"),
        (LDA(priors=[0.5, 0.5]), "one positive number for each class"),
        (LDA(priors=[0.333333] * 3), "nearly 1"),
    ],
)
def test_unsupported_settings_say_why(model, reason):
    with pytest.raises(Unsupported, match=reason):
        build(model, *table("plain"))


@pytest.mark.parametrize("is_faint", [False, True])
def test_lda_with_far_more_classes_than_columns(reference_scores, is_faint):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(40), 6)
    X = rng.normal(size=(240, 4)) + rng.normal(size=(40, 4))[y] * [100 if is_faint else 1, 1, 1, 1]
    problem = make_problem(LDA(tol=0.05), X, y, cv=2, scoring="neg_log_loss")
    base, flips = np.array([True, True, True, False]), np.array([NO_FLIP, 0, 1, 3])
    with accelerate(problem) as evaluator:
        scores = np.concatenate([batch.folds for batch in evaluator(base, flips)])
    expected = [reference_scores(problem, flipped(base, flip)) for flip in flips]
    np.testing.assert_allclose(scores, expected, rtol=1e-7)
    assert bool(evaluator.n_refits) == is_faint


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("model", "most"), [(LDA(), 500), (RidgeClassifier(), 500), (SVC(), 20)])
def test_a_family_declines_more_classes_than_it_gains_on(model, most):
    y = np.tile(np.arange(most + 1), 4)
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    with pytest.raises(Unsupported, match=f"over {most} classes"):
        accelerate(make_problem(model, X, y, cv=2))
    assert accelerate(make_problem(model, X[y < most], y[y < most], cv=2)).refits is False
