"""`EarlyStopping` against the boosters' own stopping on the same rows."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skl_sls import EarlyStopping, SelectedModel, SLS4CFFSelector, assess
from skl_sls.evaluation import GenericEvaluator, Request, make_problem, metric_name, unwrapped

lightgbm, xgboost, catboost = map(pytest.importorskip, ("lightgbm", "xgboost", "catboost"))
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def booster(library, task="Regressor", n_trees=300, **params):
    params |= {"n_estimators": n_trees, "learning_rate": 0.3, "max_depth": 3}
    if library == "catboost":
        quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
        return getattr(catboost, f"CatBoost{task}")(**params, **quiet)
    if library == "xgboost":
        return getattr(xgboost, f"XGB{task}")(**params, n_jobs=1)
    return getattr(lightgbm, f"LGBM{task}")(**params, n_jobs=1, verbose=-1)


def table(n_rows=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)), columns=list("abcd"))
    return X, (2 * X["b"] + rng.normal(size=n_rows)).to_numpy()


each_library = pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])


@pytest.fixture
def splits(monkeypatch):
    """The index of the training rows and of the validation rows, for each fit of XGBoost."""
    seen = []
    for kind in (xgboost.XGBRegressor, xgboost.XGBClassifier):

        def spy(self, X, y, *, fit=kind.fit, **params):
            seen.append((X.index, params["eval_set"][0][0].index))
            return fit(self, X, y, **params)

        monkeypatch.setattr(kind, "fit", spy)
    return seen


@each_library
def test_it_keeps_the_trees_up_to_the_best_weighted_loss_on_the_last_rows(library):
    X, y = table()
    weights = np.random.default_rng(1).random(200) ** 4
    model = EarlyStopping(booster(library), validation_fraction=0.25, shuffle=False)
    model.fit(X, y, sample_weight=weights)
    plain = booster(library, n_trees=model.n_iter_ + 20)
    plain.fit(X[:150], y[:150], sample_weight=weights[:150])

    def predict(n):
        limits = {"lightgbm": "num_iteration", "catboost": "ntree_end"}
        return plain.predict(
            X, **{limits[library]: n} if library in limits else {"iteration_range": (0, n)}
        )

    losses = [(predict(n) - y)[150:] ** 2 @ weights[150:] for n in range(1, model.n_iter_ + 21)]
    assert model.n_iter_ == np.argmin(losses) + 1
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(X), predict(model.n_iter_))


@each_library
def test_a_pipeline_with_categories(library):
    X, y = table()
    X["d"] = pd.Categorical(np.where(X["d"] > 0, "up", "down"))
    native = {"xgboost": {"enable_categorical": True}, "catboost": {"cat_features": ["d"]}}
    inner = booster(library, "Classifier", **native.get(library, {}))
    encode = make_column_transformer((OneHotEncoder(), ["d"]), remainder=StandardScaler())
    piped = make_pipeline(encode, EarlyStopping(booster(library, "Classifier")))
    for model in (clone(EarlyStopping(inner)), piped):
        assert is_classifier(model)
        assert metric_name(model, None) == "accuracy"
        assert type(unwrapped(model)) is type(inner)
        problem = make_problem(model, X, (y > 0).astype(int), cv=2, scoring="roc_auc")
        requests = [Request(np.array(mask, bool), 0) for mask in ([1, 1, 1, 1], [0, 1, 1, 0])]
        whole, part = GenericEvaluator(problem).score_each(requests)
        assert min(whole.score, part.score) > 0.8


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize("library", ["lightgbm", "catboost"])
@pytest.mark.parametrize("labels", [(1, 2), (-1, 1), ("no", "yes"), (3, 5, 8)])
def test_the_names_of_the_classes_do_not_matter(library, labels):
    X, y = table()
    codes = pd.qcut(y, len(labels), labels=False)
    model = EarlyStopping(booster(library, "Classifier"), n_iter_no_change=5, random_state=0)
    plain, named = (clone(model).fit(X, target) for target in (codes, np.array(labels)[codes]))
    assert named.classes_.tolist() == list(labels)
    np.testing.assert_allclose(named.predict_proba(X), plain.predict_proba(X))


def test_classes_are_held_back_in_proportion_and_a_rare_one_is_trained_on(splits):
    X, y = table(201)[0], np.repeat([0, 1, 2], [160, 40, 1])
    for shuffle in (True, True, False):
        model = EarlyStopping(booster("xgboost", "Classifier"), shuffle=shuffle, random_state=0)
        assert model.fit(X, y).classes_.tolist() == [0, 1, 2]
    (_, held), (_, again), (_, last) = splits
    assert np.bincount(y[held]).tolist() == [24, 6]
    assert held.equals(again)
    assert last.tolist() == list(range(170, 200))


@pytest.mark.parametrize("routing", [False, True])
def test_groups_stay_whole_in_every_fit(splits, routing):
    (X, y), groups = table(), np.arange(200) % 20
    scale = StandardScaler().set_output(transform="pandas")
    model = TransformedTargetRegressor(
        make_pipeline(scale, EarlyStopping(booster("xgboost", n_trees=3)))
    )
    selector = SLS4CFFSelector(model, cv=2, max_evals=2, init="uniform", random_state=0)
    with config_context(enable_metadata_routing=routing):
        SelectedModel(selector).fit(X, y, groups=groups)
        if not routing:
            assess(selector, X, y, groups=groups, cv=2)
    assert splits
    assert not any(set(groups[train]) & set(groups[held]) for train, held in splits)


def test_without_shuffling_the_latest_groups_are_held_back(splits):
    groups = np.repeat(list("jihgfedcba"), 20)
    EarlyStopping(booster("xgboost"), shuffle=False).fit(*table(), groups=groups)
    assert splits[0][1].tolist() == list(range(160, 200))


@pytest.mark.parametrize(
    ("settings", "params", "message"),
    [
        ({"estimator": Ridge()}, {}, "LightGBM, XGBoost or CatBoost, got Ridge"),
        ({"n_iter_no_change": 0}, {}, "n_iter_no_change must be"),
        ({"validation_fraction": 1}, {}, "validation_fraction must be"),
        ({"shuffle": "no"}, {}, "shuffle must be"),
        ({}, {"groups": np.zeros(200)}, "none of the 1 groups"),
        ({}, {"groups": [1, 2]}, "inconsistent numbers"),
        ({}, {"eval_set": []}, "leave out eval_set"),
    ],
)
def test_bad_input_is_named(settings, params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        EarlyStopping(booster("lightgbm")).set_params(**settings).fit(*table(), **params)


def rare_class():
    X, y = table(1500)
    return X, (y > np.quantile(y, 0.95)).astype(int)


def stopped(model, X, y, **params):
    return EarlyStopping(model, validation_fraction=0.2, shuffle=False).fit(X, y, **params)


@pytest.mark.parametrize(
    ("library", "setting"),
    [
        ("lightgbm", {"is_unbalance": True}),
        ("lightgbm", {"unbalanced_sets": "true", "objective": "binary"}),
        ("lightgbm", {"scale_pos_weight": 19}),
        ("xgboost", {"scale_pos_weight": 19}),
    ],
)
def test_the_validation_rows_get_the_class_weights_of_the_objective(library, setting):
    X, y = rare_class()
    model = stopped(booster(library, "Classifier", **setting), X, y)
    plain = booster(library, "Classifier", model.n_iter_ + 20, **setting).fit(X[:1200], y[:1200])
    weight = setting.get("scale_pos_weight", 1200 / y[:1200].sum() - 1)

    def loss(n):
        limit = {"num_iteration": n} if library == "lightgbm" else {"iteration_range": (0, n)}
        predicted = plain.predict_proba(X[1200:], **limit)
        return log_loss(y[1200:], predicted, sample_weight=np.where(y[1200:], weight, 1))

    assert model.n_iter_ == 1 + np.argmin([loss(n) for n in range(1, model.n_iter_ + 21)]) > 1


def prediction_error(y, predicted):  # XGBoost would maximise it, for the start of its name.
    return np.abs(y - predicted).mean()


def hits(y, probabilities):
    return np.mean(y == probabilities.argmax(axis=1))


@pytest.mark.parametrize(
    ("n_classes", "function", "name"),
    [
        (0, r2_score, "rmse"),
        (0, prediction_error, "mae"),
        (2, roc_auc_score, "auc"),
        (2, log_loss, "logloss"),
        (3, hits, "merror"),
    ],
)
def test_a_metric_function_is_followed_in_its_own_direction(n_classes, function, name):
    X, y = table(600)
    task, y = ("Classifier", pd.qcut(y, n_classes, labels=False)) if n_classes else ("Regressor", y)
    own, named = (stopped(booster("xgboost", task, eval_metric=m), X, y) for m in (function, name))
    assert own.n_iter_ == named.n_iter_ > 1


def test_a_metric_function_given_to_lightgbms_fit_decides():
    def worst_error(y, predicted):
        return "worst", np.abs(y - predicted).max(), False

    X, y = table(600)
    model = stopped(booster("lightgbm"), X, y, eval_metric=worst_error)
    plain = booster("lightgbm", n_trees=model.n_iter_ + 20).fit(X[:480], y[:480])
    rounds = range(1, model.n_iter_ + 21)
    errors = [worst_error(y[480:], plain.predict(X[480:], num_iteration=n))[1] for n in rounds]
    assert model.n_iter_ == np.argmin(errors) + 1


def logistic(y, raw):
    return expit(raw) - y, expit(raw) * expit(-raw)


def poisson(y, raw):
    return np.exp(raw) - y, np.exp(raw + 1)


@pytest.mark.parametrize(
    ("library", "objective", "settings"),
    [
        ("lightgbm", logistic, {}),
        ("lightgbm", logistic, {"metric": "binary_logloss"}),
        ("lightgbm", poisson, {}),
        ("xgboost", logistic, {}),
        ("xgboost", poisson, {}),
    ],
)
def test_a_custom_objective_stops_at_the_least_of_its_own_loss(library, objective, settings):
    X, y = table(600)
    task, y = ("Classifier", 1 * (y > 0)) if objective is logistic else ("Regressor", np.exp(y / 3))
    model = stopped(booster(library, task, objective=objective, **settings), X, y)
    plain = booster(library, task, model.n_iter_ + 20, objective=objective).fit(X[:480], y[:480])

    def loss(n):
        options = {"num_iteration": n, "raw_score": True}
        if library == "xgboost":
            options = {"iteration_range": (0, n), "output_margin": True}
        raw = plain.predict(X[480:], **options)
        return np.mean(
            (np.logaddexp(0, raw) if objective is logistic else np.exp(raw)) - y[480:] * raw
        )

    assert model.n_iter_ == 1 + np.argmin([loss(n) for n in range(1, model.n_iter_ + 21)])
    assert pickle.loads(pickle.dumps(model)).n_iter_ == model.n_iter_


@pytest.mark.parametrize("name", ["boosting_type", "boosting", "boost"])
def test_lightgbms_dart_is_refused(name):
    with pytest.raises(ValueError, match="dart cannot stop early"):
        EarlyStopping(booster("lightgbm", **{name: "dart"})).fit(*table())


@pytest.mark.filterwarnings("ignore:(?s).*are not used")
@pytest.mark.parametrize(
    ("library", "settings"),
    [
        ("catboost", {"use_best_model": False}),
        ("xgboost", {"booster": "dart", "rate_drop": 0.2}),
        ("xgboost", {"booster": "gblinear"}),
    ],
)
def test_the_rounds_that_are_reported_are_those_that_predict(library, settings):
    X, y = table()
    model = stopped(booster(library, n_trees=60, **settings), X, y)
    plain = booster(library, n_trees=model.n_iter_, **settings).fit(X[:160], y[:160])
    assert model.n_iter_ < 40
    np.testing.assert_allclose(model.predict(X), plain.predict(X), atol=1e-6)


def test_a_boosters_own_warnings_are_shown():
    def objective(y, raw):
        warnings.warn("From the objective", stacklevel=1)
        return raw - y, np.ones_like(raw)

    with pytest.warns(UserWarning, match="From the objective") as caught:
        stopped(booster("lightgbm", n_trees=2, objective=objective), *table())
    assert not any("eval_set" in str(one.message) for one in caught)
