from inspect import signature

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn import metrics, model_selection as ms
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector, assess
from skl_sls.evaluation import Request, make_problem, open_evaluator
from skl_sls.search import ITSELF
from skl_sls.strategy._rows import common_rows

rng = np.random.default_rng(0)
N = 16
X = rng.normal(size=(N, 3))
TARGET = X[:, 0] + rng.normal(size=N) / 2
LABELS = (np.median(TARGET) < TARGET).astype(int)
WORDS = np.array(["a", "b", "c"])[np.digitize(TARGET, np.sort(TARGET)[[1, 8]])]
MASK, LOO = np.array([True, False, True]), ms.LeaveOneOut()
SMALL_BOOSTER = LGBMRegressor(n_estimators=2, min_child_samples=2, n_jobs=1, verbose=-1)


def fold_scores(estimator, y, scoring, cv=LOO, **options):
    problem = make_problem(estimator, X, y, cv=cv, scoring=scoring, **options)
    with open_evaluator(problem) as evaluator:
        (batch,) = evaluator(MASK, ITSELF)
    assert not batch.failures
    return batch.folds[0]


def f1_macro(y, labels):
    return metrics.f1_score(y, labels, average="macro")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "y", "scoring", "metric", "method"),
    [
        (RidgeClassifier(), LABELS, "f1", metrics.f1_score, "predict"),
        (RidgeClassifier(), LABELS, "roc_auc", metrics.roc_auc_score, "decision_function"),
        (DecisionTreeClassifier(random_state=0), WORDS, "f1_macro", f1_macro, "predict"),
        (GaussianNB(), WORDS, "neg_log_loss", lambda *a: -metrics.log_loss(*a), "predict_proba"),
        (GaussianNB(), WORDS, lambda m, X, y: f1_macro(y, m.predict(X)), f1_macro, "predict"),
        (make_pipeline(Ridge()), TARGET, None, metrics.r2_score, "predict"),
        (SMALL_BOOSTER, TARGET, None, metrics.r2_score, "predict"),
        (Ridge(), X[:, :2], lambda m, X, y: m.score(X, y), metrics.r2_score, "predict"),
        (
            Ridge(),
            pd.Series(TARGET),
            "neg_root_mean_squared_error",
            lambda *a: -metrics.root_mean_squared_error(*a),
            "predict",
        ),
    ],
)
def test_leave_one_out_scores_the_pooled_predictions(estimator, y, scoring, metric, method):
    predicted = ms.cross_val_predict(estimator, X[:, MASK], y, cv=LOO, method=method)
    scores = fold_scores(estimator, y, scoring)
    assert scores.mean() == pytest.approx(metric(y, predicted))
    assert scores.std() > 0


def test_groups_with_one_class_each_are_pooled_with_their_weights():
    groups, weights = 2 * LABELS + np.arange(N) % 2, rng.random(N) + 0.5
    options = {"cv": ms.LeaveOneGroupOut(), "groups": groups, "params": {"sample_weight": weights}}
    values = ms.cross_val_predict(
        GaussianNB(), X[:, MASK], LABELS, method="predict_proba", **options
    )
    expected = metrics.roc_auc_score(LABELS, values[:, 1], sample_weight=weights)
    assert fold_scores(GaussianNB(), LABELS, "roc_auc", **options).mean() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("estimator", "y", "scoring", "cv"),
    [
        (GaussianNB(), LABELS, None, LOO),
        (Ridge(), TARGET, "neg_mean_squared_error", LOO),
        (Ridge(), TARGET, "r2", 4),
        (Ridge(), TARGET, lambda model, X, y: model.coef_[0], LOO),
        (Ridge(), TARGET, lambda model, X, y: model.predict(2 * X).sum(), LOO),
    ],
    ids=["accuracy", "squared error", "ordinary folds", "needs the model", "needs other rows"],
)
def test_where_pooling_is_needless_or_impossible_each_fold_is_scored(estimator, y, scoring, cv):
    expected = ms.cross_val_score(estimator, X[:, MASK], y, cv=cv, scoring=scoring)
    np.testing.assert_allclose(fold_scores(estimator, y, scoring, cv), expected)


def predicted_with(masks):
    pairs = zip(masks, LOO.split(X), strict=True)
    return [Ridge().fit(X[a][:, m], TARGET[a]).predict(X[b][:, m])[0] for m, (a, b) in pairs]


def test_each_fold_may_have_a_subset_of_its_own():
    masks = np.eye(3, dtype=bool)[np.arange(N) % 3]
    requests = [Request(m, i) for i in range(N) for m in (masks[i], MASK)]
    with open_evaluator(make_problem(Ridge(), X, TARGET, cv=LOO)) as evaluator:
        results = list(evaluator.score_each(requests))
    for part, subsets in ((results[::2], masks), (results[1::2], [MASK] * N)):
        expected = metrics.r2_score(TARGET, predicted_with(subsets))
        assert np.mean([result.score for result in part]) == pytest.approx(expected)
        for result in part:
            assert result.part_scores.sum() == pytest.approx(result.score)


def test_the_selector_and_assess_pool(tmp_path):
    selector = SLS4CFFSelector(Ridge(), cv=LOO, checkpoint=tmp_path, random_state=0)
    for _ in range(2):
        selector.fit(X, TARGET)
        expected = metrics.r2_score(TARGET, predicted_with([selector.support_] * N))
        assert selector.best_score_ == pytest.approx(expected)
    quick = SLS4CFFSelector(
        Ridge(), cv=2, init="uniform", max_evals=1, accelerate=False, random_state=0
    )
    result = assess(quick, X, TARGET, cv=LOO)
    expected = metrics.r2_score(TARGET, predicted_with(result.supports.to_numpy()))
    assert result.score == pytest.approx(expected)


@pytest.mark.parametrize("cv", [LOO, ms.LeavePOut(2), ms.TimeSeriesSplit(30, test_size=1, gap=2)])
def test_many_small_folds_share_a_few_sets_of_their_training_rows(cv):
    folds = list(cv.split(np.zeros(40)))
    sets, chosen = common_rows(folds, 40)
    assert len(sets) <= len(folds) / 3
    for (train, _), number in zip(folds, chosen, strict=True):
        assert set(sets[number]) <= set(train)
        assert len(sets[number]) >= 0.8 * len(train)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "scorer",
    [
        metrics.make_scorer(metrics.average_precision_score, response_method="predict_proba"),
        metrics.make_scorer(metrics.hinge_loss, response_method="predict_proba"),
        pytest.param(
            metrics.get_scorer("neg_brier_score"),
            marks=pytest.mark.skipif(
                "labels" not in signature(metrics.brier_score_loss).parameters,
                reason="This scikit-learn has no Brier score for several classes.",
            ),
        ),
    ],
)
def test_any_metric_of_probabilities_is_pooled_if_a_fold_lacks_a_class(scorer):
    y, cv = (
        np.array([0, 1] * 6 + [2, 2, 0, 1]),
        ms.PredefinedSplit([0] * 4 + [1] * 4 + [2] * 4 + [0, 1, 2, 2]),
    )
    predicted = ms.cross_val_predict(GaussianNB(), X[:, MASK], y, cv=cv, method="predict_proba")
    expected = scorer._sign * scorer._score_func(y, predicted)
    assert fold_scores(GaussianNB(), y, scorer, cv).mean() == pytest.approx(expected)


def test_a_rare_one_of_several_labels_is_pooled():
    y, cv = np.column_stack([LABELS, np.isin(range(N), [0, 9])]), ms.KFold(3)
    model = KNeighborsClassifier()
    predicted = ms.cross_val_predict(model, X[:, MASK], y, cv=cv, method="predict_proba")
    expected = metrics.average_precision_score(y, np.column_stack([p[:, 1] for p in predicted]))
    assert fold_scores(model, y, "average_precision", cv).mean() == pytest.approx(expected)
