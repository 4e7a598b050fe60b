"""Further metrics, training scores and scores by fold, against scikit-learn's own."""

import pickle
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from pandas.testing import assert_frame_equal
from sklearn import config_context, metrics
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SelectedModel, SLS4CFFSelector, assess, explain, recommend_for

X, y = make_classification(120, 4, n_informative=3, n_redundant=0, flip_y=0.1, random_state=0)
rng = np.random.default_rng(0)
TARGET, WEIGHTS = X[:, 0] - X[:, 2] + rng.normal(size=len(y)), rng.random(len(y)) + 0.2
CV = KFold(3, shuffle=True, random_state=0)
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
ENCODED = make_pipeline(TargetEncoder(cv=KFold(3)), TREE)


def selector(estimator, scoring, **options):
    return SLS4CFFSelector(estimator, scoring=scoring, **{"cv": CV, "random_state": 0} | options)


def by_position(X, y):
    """Rank alike in every fold, so that the curve's subset of a size is the first columns."""
    return -np.arange(X.shape[1], dtype=float)


@pytest.fixture(scope="module")
def fitted():
    scoring = ["roc_auc", "recall", "neg_log_loss"]
    return selector(GaussianNB(), scoring, return_train_score=True, max_features=3).fit(X, y)


@pytest.mark.parametrize(
    ("estimator", "target", "scoring", "train"),
    [
        (TREE, y, ["accuracy", "roc_auc", "recall"], True),
        (make_pipeline(StandardScaler(), TREE), y, ("f1", "neg_log_loss"), False),
        (GaussianNB(), y, ["accuracy", "f1", "matthews_corrcoef"], False),
        (GaussianNB(), y, ["neg_log_loss", "roc_auc", "accuracy"], False),
        (LogisticRegression(), y, ["roc_auc", "neg_log_loss", "accuracy"], True),
        (LogisticRegression(), y, ["roc_auc", "recall", "neg_log_loss", "f1"], False),
        (Ridge(), TARGET, ["r2", "neg_mean_absolute_error"], False),
        (Ridge(), TARGET, {"fit": "r2", "size": lambda m, X, y: m.coef_ @ m.coef_}, True),
    ],
)
def test_the_curve_has_the_figures_of_cross_validate(estimator, target, scoring, train):
    options = {"init": by_position, "max_evals": 1, "return_train_score": train}
    curve = selector(estimator, scoring, **options).fit(X, target).curve_
    first, *further = scoring
    assert list(curve)[5:] == further + ["train_score"] * train
    assert len(curve) > 1
    for row in curve.to_dict("records"):
        columns = X[:, : row["n_features"]]
        real = cross_validate(
            estimator, columns, target, cv=CV, scoring=scoring, return_train_score=True
        )
        expected = {name: real[f"test_{name}"].mean() for name in further}
        expected["score"] = real[f"test_{first}"].mean()
        if train:
            expected["train_score"] = real[f"train_{first}"].mean()
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("estimator", [TREE, GaussianNB()])
def test_the_first_metric_selects_as_it_would_alone(estimator):
    alone = selector(estimator, "f1", max_evals=8).fit(X, y)
    several = clone(alone).set_params(scoring=["f1", "roc_auc"], return_train_score=True).fit(X, y)
    assert several.support_.tolist() == alone.support_.tolist()
    assert several.evaluator_ == alone.evaluator_
    assert several.history_["score"].equals(alone.history_["score"])
    assert_frame_equal(several.curve_[list(alone.curve_)], alone.curve_, check_exact=True)


@pytest.mark.parametrize(("estimator", "train"), [(TREE, True), (GaussianNB(), False)])
def test_further_scores_cost_no_fit(estimator, train, monkeypatch):
    calls, fit = [], type(estimator).fit
    monkeypatch.setattr(type(estimator), "fit", lambda *a, **k: calls.append(0) or fit(*a, **k))
    selector(estimator, "f1").fit(X, y)
    alone = len(calls)
    selector(estimator, ["f1", "roc_auc"], return_train_score=train).fit(X, y)
    assert len(calls) == 2 * alone


def test_a_size_that_was_scored_on_one_fold_has_further_scores_on_the_same_footing():
    wide, labels = make_classification(300, 12, n_informative=6, random_state=0)
    search = selector(TREE, {"first": "accuracy", "again": "accuracy"}, cv=5).fit(wide, labels)
    sizes = search.curve_["n_features"]
    assert any(np.isnan(search.reselect(size).unseen_score_) for size in sizes)
    np.testing.assert_allclose(search.curve_["again"], search.curve_["score"])


def test_the_training_score_is_that_of_the_fitted_encoder():
    codes = (X * 4).round()
    curve = selector(ENCODED, None, return_train_score=True, max_evals=4).fit(codes, y).curve_
    real = cross_validate(ENCODED, codes, y, cv=CV, return_train_score=True)
    assert curve["train_score"].iloc[-1] == pytest.approx(real["train_score"].mean())


@pytest.mark.parametrize("train", [False, True])
@pytest.mark.parametrize("accelerate", [False, True])
def test_weights_reach_each_metric_that_takes_them(accelerate, train):
    search = selector(
        Ridge(), ["neg_max_error", "r2"], accelerate=accelerate, return_train_score=train
    )
    with pytest.warns(UserWarning, match="'neg_max_error' does not take sample_weight"):
        whole = search.fit(X, TARGET, sample_weight=WEIGHTS).curve_.iloc[-1]
    scores = []
    for a, b in CV.split(X):
        predicted = Ridge().fit(X[a], TARGET[a], WEIGHTS[a]).predict(X[b])
        r2 = metrics.r2_score(TARGET[b], predicted, sample_weight=WEIGHTS[b])
        scores.append((-metrics.max_error(TARGET[b], predicted), r2))
    np.testing.assert_allclose(whole[["score", "r2"]], np.mean(scores, axis=0))


@pytest.mark.parametrize("accelerate", [False, True])
def test_each_scorer_is_routed_its_own_metadata(accelerate):
    with config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight="weights")
        scoring = {
            name: metrics.get_scorer("accuracy").set_score_request(sample_weight=name)
            for name in ("weights", "prices")
        }
        params = {"weights": WEIGHTS, "prices": WEIGHTS[::-1] ** 3}
        real = cross_validate(
            model, X, y, cv=CV, scoring=scoring, params=params, return_train_score=True
        )
        search = selector(model, scoring, accelerate=accelerate, return_train_score=not accelerate)
        whole = search.fit(X, y, **params).curve_.iloc[-1]
        table = assess(search.set_params(max_evals=1), X, y, params=params).scores
        assert explain(search, X, y, params=params).score == pytest.approx(search.best_score_)
    expected = [real[f"test_{name}"].mean() for name in scoring]
    np.testing.assert_allclose(whole[["score", "prices"]], expected)
    np.testing.assert_allclose(table["all_features"][:2], expected)
    if not accelerate:
        assert whole["train_score"] == pytest.approx(real["train_weights"].mean())


def test_every_score_is_of_predictions_with_the_offset():
    model = LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1)
    offset, scoring = 2 * X[:, 1], ["r2", "neg_mean_absolute_error"]
    search = selector(model, scoring, return_train_score=True, max_evals=1)
    whole = search.fit(X, TARGET + offset, init_score=offset).curve_.iloc[-1]
    scores = []
    for a, b in CV.split(X):
        fitted = clone(model).fit(X[a], (TARGET + offset)[a], init_score=offset[a])
        truth, predicted = TARGET + offset, fitted.predict(X) + offset
        error = metrics.mean_absolute_error(truth[b], predicted[b])
        scores.append((-error, metrics.r2_score(truth[a], predicted[a])))
    np.testing.assert_allclose(whole[[scoring[1], "train_score"]], np.mean(scores, axis=0))


@pytest.mark.parametrize("first", ["accuracy", "roc_auc"])
def test_each_metric_is_pooled_if_it_would_be_alone_and_resumes(first, tmp_path):
    few, labels, cv = X[:14, :2], y[:14], LeaveOneOut()
    scoring = {"first": first, "hits": "accuracy", "area": "roc_auc"}
    scoring["prior"] = lambda model, X, y: model.class_prior_[0] ** 2
    options = {"cv": cv, "checkpoint": tmp_path, "return_train_score": True}
    search = selector(GaussianNB(), scoring, **options).fit(few, labels)
    assert search.evaluator_ == selector(GaussianNB(), first, cv=cv).fit(few, labels).evaluator_
    values = cross_val_predict(GaussianNB(), few, labels, cv=cv, method="predict_proba")[:, 1]
    unpooled = {name: scoring[name] for name in ("hits", "prior")}
    real = cross_validate(GaussianNB(), few, labels, cv=cv, scoring=unpooled)
    expected = [
        metrics.roc_auc_score(labels, values),
        *(real[f"test_{k}"].mean() for k in unpooled),
    ]
    np.testing.assert_allclose(search.curve_.iloc[-1][["area", *unpooled]], expected)
    assert search.fold_scores_["selected"].mean() == pytest.approx(search.best_score_)
    assert_frame_equal(clone(search).fit(few, labels).curve_, search.curve_, check_exact=True)


def test_a_pooled_further_metric_is_never_taken_on_one_fold(recwarn):
    search = selector(GaussianNB(), ["accuracy", "recall"], cv=LeaveOneOut())
    assert search.fit(X[:14, :2], y[:14]).evaluator_ == "gaussian_nb"
    assert not recwarn.list


@pytest.mark.parametrize("estimator", [TREE, GaussianNB()])
def test_a_resumed_fit_has_the_same_figures(estimator, tmp_path):
    path = tmp_path / "run.jsonl"
    search = selector(estimator, ["f1", "roc_auc"], return_train_score=True, checkpoint=path)
    first, whole = clone(search).fit(X, y), path.read_bytes()
    for size in (len(whole), len(whole) // 2):
        path.write_bytes(whole[:size])
        search.fit(X, y)
        assert_frame_equal(search.curve_, first.curve_, check_exact=True)
        assert_frame_equal(search.fold_scores_, first.fold_scores_, check_exact=True)


def test_a_journal_is_refused_if_the_metrics_change_order_or_meaning(tmp_path):
    def constant(value):
        return lambda *_: value

    search = selector(TREE, {"a": "f1", "b": constant(1)}, checkpoint=tmp_path / "run").fit(X, y)
    with pytest.raises(ValueError, match="another problem: scoring was"):
        search.set_params(scoring={"b": constant(1), "a": "f1"}).fit(X, y)
    with pytest.raises(ValueError, match="another scorer"):
        search.set_params(scoring={"a": "f1", "b": constant(2)}).fit(X, y)


def test_a_journal_judges_each_metric_on_its_own_scale(tmp_path):
    def fit(share, seconds):
        scoring = {"a": lambda m, X, y: share * m.score(X, y), "latency": lambda *_: next(seconds)}
        scoring |= dict.fromkeys(("revenue", "profit"), lambda *_: 1e9)
        selector(TREE, scoring, checkpoint=tmp_path / "run", max_evals=1).fit(X, y)

    fit(1, cycle([50, 60]))
    fit(1, cycle([1, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6]))  # A timing is never the same again.
    with pytest.raises(ValueError, match="another scorer"):
        fit(0.9, cycle([50, 60]))


def test_a_mended_failure_is_scored_again_beside_a_metric_that_is_nan(tmp_path):
    def fit(most):
        scoring = {"a": lambda m, X, y: X.shape[1] if X.shape[1] <= most else np.nan}
        search = selector(TREE, scoring | {"b": lambda *_: np.nan}, checkpoint=tmp_path)
        return search.fit(X, y).all_features_score_

    assert np.isnan(fit(3))
    assert fit(4) == 4


def test_a_further_scorer_that_fails_gives_nan_and_fails_no_subset():
    def broken(model, X, y):
        raise KeyError("no such column")

    with pytest.warns(UserWarning, match="cost is NaN .* KeyError: 'no such column'") as caught:
        search = selector(TREE, {"f1": "f1", "cost": broken, "recall": "recall"}).fit(X, y)
    assert len(caught) == 1
    assert search.curve_.isna().all()[["score", "cost", "recall"]].tolist() == [False, True, False]


def test_a_scorer_of_the_users_gets_the_frame_and_a_model_that_can_be_pickled():
    def size(model, X, y):
        return len(X.columns) * bool(pickle.dumps(model))

    frame = pd.DataFrame(X, columns=list("abcd"))
    curve = selector(TREE, {"f1": "f1", "size": size}).fit(frame, y).curve_
    assert curve["size"].tolist() == curve["n_features"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scoring": []}, "scoring is empty"),
        ({"scoring": ["f1", "f1"]}, "each once"),
        ({"scoring": ["f1", metrics.f1_score]}, "use a dict"),
        ({"scoring": ["f1", "recal"]}, "nearest match is 'recall'"),
        ({"scoring": {"a": "f1", 2: "recall"}}, "must be strings"),
        ({"scoring": {"a": "f1", "loss": "neg_log_loss"}}, "called 'loss'"),
        ({"scoring": lambda *_: {"a": 1.0}}, "pass a dict from names to scorers"),
        ({"return_train_score": "yes"}, "return_train_score must be True or False"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SLS4CFFSelector(TREE, **options).fit(X, y)


@pytest.mark.parametrize("estimator", [TREE, GaussianNB()])
def test_fold_scores_are_those_of_the_selected_columns(estimator):
    search = selector(estimator, "roc_auc", max_evals=15, size_penalty=0).fit(X, y)

    def real(columns):
        return cross_validate(estimator, columns, y, cv=CV, scoring="roc_auc")["test_score"]

    for choice in ("fit", 1, 2, 3, "one_se"):
        table = search.reselect(choice).fold_scores_
        np.testing.assert_allclose(table["selected"], real(search.transform(X)))
    np.testing.assert_allclose(table["all_features"], real(X))
    assert (table.index.name, list(table)) == ("fold", ["selected", "all_features"])


def test_fold_scores_follow_a_price_and_are_nan_for_a_subset_that_was_never_scored():
    search = selector(GaussianNB(), "roc_auc", feature_prices=[1, 2, 4, 8], max_evals=15).fit(X, y)
    for price, score in search.price_front_[["price", "score"]].to_numpy():
        assert search.reselect(max_price=price).fold_scores_["selected"].mean() == pytest.approx(
            score
        )
    search = selector(TREE, None, max_evals=1)
    with pytest.raises(NotFittedError):
        search.fold_scores_  # noqa: B018
    size = 1 + search.fit(X, y).support_.sum() % 3
    assert search.reselect(size).fold_scores_.isna().all().tolist() == [True, False]


def test_a_pickle_keeps_the_figures(fitted):
    loaded = pickle.loads(pickle.dumps(fitted))
    assert_frame_equal(loaded.curve_, fitted.curve_)
    assert_frame_equal(loaded.fold_scores_, fitted.fold_scores_)


def test_assess_reports_every_metric(fitted):
    result = assess(fitted, X, y)
    assert list(result.scores.index) == [*fitted.scoring, "train_score"]
    assert result.scores.loc["roc_auc"].tolist() == [
        result.score,
        result.all_features_score,
        result.gain,
    ]
    options = {"scoring": fitted.scoring, "return_train_score": True}
    for fold, split in enumerate(CV.split(X)):
        subsets = {"": X[:, result.supports.loc[fold]], "all_features_": X}
        for prefix, columns in subsets.items():
            real = cross_validate(GaussianNB(), columns, y, cv=[split], **options)
            ours = result.folds.loc[fold, [prefix + name for name in result.scores.index[1:]]]
            names = "test_recall", "test_neg_log_loss", "train_roc_auc"
            np.testing.assert_allclose(ours, [real[name][0] for name in names])
    assert f"{result.scores.loc['recall', 'selected']:.3f}" in repr(result).split("recall")[1]


def test_the_other_tools_go_by_the_first_metric(fitted):
    alone = clone(fitted).set_params(scoring="roc_auc", return_train_score=False).fit(X, y)
    ours, expected = explain(fitted, X, y), explain(alone, X, y)
    assert ours.metric == "ROC AUC"
    assert_frame_equal(ours.table, expected.table)
    assert recommend_for(fitted, X, y).params == recommend_for(alone, X, y).params
    assert SelectedModel(fitted).fit(X, y).score(X, y) == SelectedModel(alone).fit(X, y).score(X, y)
