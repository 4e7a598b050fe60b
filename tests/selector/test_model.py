import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skl_sls import SelectedModel, SLS4CFFSelector

rng = np.random.default_rng(0)
X = pd.DataFrame({"noise": rng.normal(size=60), "city": rng.choice(list("abc"), 60), "pay": 1.0})
y = np.where(X["city"] == "b", "yes", "no")


def pipeline(text=("city",), numbers=("noise", "pay"), model=None):
    encoder = OneHotEncoder(sparse_output=False)
    prepare = make_column_transformer((encoder, list(text)), (StandardScaler(), list(numbers)))
    return make_pipeline(prepare, model or LogisticRegression())


def selector(estimator, cv=2):
    return SLS4CFFSelector(estimator, cv=cv, max_features=1, random_state=0)


@pytest.mark.parametrize("numbered", [False, True])
def test_the_model_is_the_pipeline_written_for_the_subset(numbered):
    table = X.set_axis(range(3), axis=1) if numbered else X
    model = SelectedModel(selector(pipeline([1], [0, 2]) if numbered else pipeline())).fit(table, y)
    expected = pipeline(numbers=[]).fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    for method in ("predict", "predict_proba", "decision_function"):
        np.testing.assert_array_equal(getattr(model, method)(table), getattr(expected, method)(X))
    assert (model.score(table, y), model.classes_.tolist()) == (1, ["no", "yes"])


def test_a_frozen_selector_serves_another_model_without_a_new_search():
    fitted = selector(pipeline()).fit(X, y)
    other_y = X["noise"] > 0
    model = SelectedModel(FrozenEstimator(fitted), pipeline(model=GaussianNB())).fit(X, other_y)
    assert model.estimator_.feature_names_in_.tolist() == ["city"]
    assert not hasattr(model, "decision_function")


def test_the_models_parameters_can_be_tuned():
    grid = {"selector__estimator__logisticregression__C": [1e-9, 10]}
    model = SelectedModel(selector(pipeline()))
    search = GridSearchCV(model, grid, cv=2, scoring="neg_log_loss", refit=False).fit(X, y)
    assert search.best_index_ == 1


@pytest.mark.parametrize("routing", [False, True])
def test_groups_go_to_the_search_and_weights_to_the_model_too(routing):
    numbers, target = rng.normal(size=(60, 1)), rng.normal(size=60)
    weights, groups = np.arange(60.0) + 1, np.arange(60) % 6
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    model, params = SelectedModel(selector(ridge, GroupKFold(2))), {"sample_weight": weights}
    with config_context(enable_metadata_routing=routing):
        result = cross_validate(
            model,
            numbers,
            target,
            cv=[(np.arange(40), np.arange(40, 60))],
            scoring=lambda model, X, y: 0,
            params=params | {"groups": groups},
            return_estimator=True,
        )
    expected = Ridge().fit(numbers[:40], target[:40], weights[:40])
    np.testing.assert_allclose(result["estimator"][0].estimator_.coef_, expected.coef_)


def test_weights_reach_the_score_under_the_name_that_was_requested():
    numbers, target, weights = rng.normal(size=(60, 1)), rng.normal(size=60), np.arange(60.0)
    with config_context(enable_metadata_routing=True):
        model = SelectedModel(selector(Ridge().set_score_request(sample_weight="w")))
        score = model.fit(numbers, target).score(numbers, target, w=weights)
    assert score == pytest.approx(Ridge().fit(numbers, target).score(numbers, target, weights))


def test_arguments_in_the_wrong_order_are_named():
    with pytest.raises(TypeError, match="selector must be a feature selector"):
        SelectedModel(pipeline(), selector(pipeline())).fit(X, y)


def test_reselect_leaves_a_model_on_a_frozen_selector_as_it_was():
    table, target = load_wine(return_X_y=True)
    selector = SLS4CFFSelector(GaussianNB(), max_evals=5, random_state=0).fit(table, target)
    model = SelectedModel(FrozenEstimator(selector)).fit(table, target)
    before = model.predict_proba(table)
    selector.reselect(1)
    np.testing.assert_array_equal(model.predict_proba(table), before)
