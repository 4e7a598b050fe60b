import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.cluster import KMeans
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from skl_sls.evaluation._problem import make_problem
from skl_sls.evaluation.refit._fold_scorer import FoldScorer

rng = np.random.default_rng(0)
X = rng.integers(4, size=(45, 5)) + rng.normal(size=(45, 5)) * [0, 0, 1, 1, 1]
TARGET = X[:, 0] + X[:, 2] + rng.normal(size=45)
LABELS = np.where(np.median(TARGET) < TARGET, "yes", "no")
WEIGHTS = rng.random(45) + 0.1
NAMES = list("abcde")
MASK = np.array([True, False, True, True, False])

TABLES = {
    "array": np.asarray,
    "float32": np.float32,
    "integers": np.int64,
    "sparse": sparse.csr_matrix,
    "pandas": lambda X: pd.DataFrame(X, index=range(45, 0, -1)).add_prefix("x"),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}
MODELS = [
    (DecisionTreeClassifier(), None),
    (DecisionTreeClassifier(max_features=1), "accuracy"),
    (DecisionTreeClassifier(class_weight={"yes": 5, "no": 1}, max_depth=2), None),
    (DecisionTreeClassifier(random_state=np.random.RandomState(0)), None),
    (DecisionTreeClassifier(max_depth=2), "roc_auc"),
    (ExtraTreeClassifier(), "f1_macro"),
    (DecisionTreeRegressor(), None),
    (DecisionTreeRegressor(ccp_alpha=0.1), "neg_mean_absolute_error"),
    (Lasso(0.1), None),
    (make_pipeline(StandardScaler(with_mean=False), LogisticRegression()), None),
]


def all_folds(problem, mask=MASK, score=None):
    score = score or FoldScorer(problem)
    return [score(mask, fold).score for fold in range(len(problem.folds))]


def reference(problem, table):
    options = {"cv": problem.folds, "scoring": problem.scoring, "error_score": "raise"}
    return cross_val_score(problem.estimator, table, problem.y, **options)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.sampled_from(MODELS), st.sampled_from(list(TABLES)), st.integers(0, 99))
def test_scores_equal_cross_val_score(model, kind, seed):
    estimator, scoring = model
    y = pd.Series(LABELS if is_classifier(estimator) else TARGET)
    problem = make_problem(estimator, TABLES[kind](X), y, cv=2, scoring=scoring, seed=seed)
    score = FoldScorer(problem)
    for mask in (np.random.default_rng(seed).permutation(5) < size for size in (1, 4)):
        expected = reference(problem, TABLES[kind](X[:, mask]))
        np.testing.assert_allclose(all_folds(problem, mask, score), expected, atol=1e-12, rtol=0)


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(), Lasso(0.1), GaussianNB()])
@pytest.mark.parametrize("container", [np.asarray, list, lambda w: pd.Series(w, range(45, 0, -1))])
def test_weights_reach_the_fit_and_the_score_of_each_fold(estimator, container):
    y = LABELS if is_classifier(estimator) else TARGET
    problem = make_problem(estimator, X, y, cv=2, params={"sample_weight": container(WEIGHTS)})
    scores, Z = all_folds(problem), X[:, MASK]
    expected = [
        problem.estimator.fit(Z[a], y[a], sample_weight=WEIGHTS[a]).score(Z[b], y[b], WEIGHTS[b])
        for a, b in problem.folds
    ]
    np.testing.assert_allclose(scores, expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("estimator", "table", "y"),
    [
        (DecisionTreeClassifier(), np.where(X == 0, np.nan, X), LABELS),
        (DecisionTreeClassifier(), X, np.column_stack([X[:, 0] > 1, X[:, 1] > 1])),
        (DecisionTreeRegressor(), X, np.ones(45)),
        (DecisionTreeRegressor(), X, X[:, 0].astype(np.uint8)),
        (KNeighborsClassifier(), X, pd.Series(LABELS, dtype="category")),
        (Lasso(0.1), X, X[:, 1:3]),
        (KMeans(2), X, None),
    ],
    ids=["missing", "multilabel", "constant", "bytes", "categories", "multi-output", "no y"],
)
def test_special_cases_equal_cross_val_score(estimator, table, y):
    problem = make_problem(estimator, table, y, cv=2)
    np.testing.assert_allclose(all_folds(problem), reference(problem, table[:, MASK]), rtol=1e-12)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("estimator", "table", "y", "message"),
    [
        (DecisionTreeClassifier(max_depth=-1), X, LABELS, "max_depth"),
        (DecisionTreeClassifier(), X * 1e300, LABELS, "too large"),
        (DecisionTreeRegressor(), X, np.where(X[:, 0] > 0, TARGET, np.nan), "NaN"),
        (DecisionTreeRegressor(criterion="poisson"), X, -np.abs(TARGET), "negative"),
    ],
)
def test_an_error_is_raised_on_every_fold(estimator, table, y, message):
    score = FoldScorer(make_problem(estimator, table, y, cv=2))
    for fold in range(2):
        with pytest.raises(ValueError, match=message):
            score(MASK, fold)


def test_a_tree_does_not_check_finite_columns_on_every_fold(monkeypatch):
    calls, fit = [], DecisionTreeClassifier.fit
    monkeypatch.setattr(
        DecisionTreeClassifier, "fit", lambda *a, **k: fit(*a, **k) and calls.append(k)
    )
    for table in (X, np.where(X == 0, np.nan, X)):
        FoldScorer(make_problem(DecisionTreeClassifier(), table, LABELS))(MASK, 0)
    assert calls == [{"check_input": False}, {}]


def test_a_subclass_keeps_its_own_score():
    class Contrary(DecisionTreeClassifier):
        def score(self, X, y):
            return -super().score(X, y)

    plain = all_folds(make_problem(DecisionTreeClassifier(), X, LABELS))
    assert all_folds(make_problem(Contrary(), X, LABELS)) == [-score for score in plain]


def test_a_function_inside_a_pipeline_still_gets_the_frame():
    model = make_pipeline(FunctionTransformer(lambda X: X[["c"]]), GaussianNB())
    problem = make_problem(model, pd.DataFrame(X, columns=NAMES), LABELS)
    assert all_folds(problem) == list(cross_val_score(GaussianNB(), X[:, [2]], LABELS))


def test_an_estimator_that_overwrites_its_input_harms_no_other_fold():
    table = X.copy()
    problem = make_problem(make_pipeline(StandardScaler(copy=False), Lasso(0.1)), table, TARGET)
    np.testing.assert_allclose(all_folds(problem), reference(problem, X[:, MASK]), rtol=1e-12)
    np.testing.assert_array_equal(table, X)


def test_a_scorer_must_return_one_number():
    problem = make_problem(GaussianNB(), X, LABELS, scoring=lambda model, X, y: {"a": 1})
    with pytest.raises(TypeError, match="scoring must return one number"):
        all_folds(problem)


def test_a_pickled_scorer_holds_no_subset_and_gives_the_same_scores():
    problem = make_problem(DecisionTreeClassifier(), X, LABELS)
    score = FoldScorer(problem)
    size, scores = len(pickle.dumps(score)), all_folds(problem, score=score)
    assert len(pickle.dumps(score)) == size
    assert all_folds(problem, score=pickle.loads(pickle.dumps(score))) == scores


def test_a_frames_sums_round_as_they_do_in_cross_val_score():
    # Each fold's mean is the middle value, so rounding decides on which side of zero that lands.
    draws = np.random.default_rng(0)
    levels = draws.random(30) * [[1], [2], [3]]
    blocks = [draws.permuted(np.tile(levels, (20, 1)), axis=0) for _ in range(5)]
    frame, y = pd.DataFrame(np.vstack(blocks)).add_prefix("c"), np.arange(300) % 2
    model = make_pipeline(StandardScaler(), BernoulliNB())
    score = FoldScorer(make_problem(model, frame, y))
    ours = [score(np.ones(30, dtype=bool), fold).score for fold in range(5)]
    assert ours == cross_val_score(model, frame, y).tolist()
