"""`EarlyStopping` against the boosters' own stopping on the same rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import Ridge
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
def test_a_pipeline_with_categories_and_gain(library):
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
        requests = [Request(np.array(mask, bool), 0, True) for mask in ([1, 1, 1, 1], [0, 1, 1, 0])]
        whole, part = GenericEvaluator(problem).score_each(requests)
        assert min(whole.score, part.score) > 0.8
        assert (whole.importances.argmax(), part.importances.argmax()) == (1, 0)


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
