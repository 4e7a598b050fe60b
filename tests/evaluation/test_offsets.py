"""Offsets, against each library's own predictions for a validation set that has them."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit, softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss, make_scorer, mean_poisson_deviance, r2_score
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skl_sls import EarlyStopping, SelectedModel, SLS4CFFSelector, assess, explain
from skl_sls.evaluation import (
    FoldScorer,
    Request,
    call_with_offset,
    make_problem,
    offsets_of,
    open_evaluator,
)

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 3)), columns=list("abc"))
OFFSET = 1 + rng.normal(size=300)
y = rng.poisson(np.exp(OFFSET + X["a"] / 2))
TRAIN, TEST = np.arange(200), np.arange(200, 300)
DEVIANCE = "neg_mean_poisson_deviance"
LIGHTGBM = {"n_estimators": 8, "num_leaves": 4, "learning_rate": 0.3, "n_jobs": 1, "verbose": -1}
XGBOOST = {"n_estimators": 8, "max_depth": 2, "n_jobs": 1}
CATBOOST = {"iterations": 8, "depth": 2, "learning_rate": 0.1, "thread_count": 1}
CATBOOST |= {"verbose": 0, "allow_writing_files": False, "random_seed": 0}
COUNTS = {
    "init_score": LGBMRegressor(objective="poisson", random_state=0, **LIGHTGBM),
    "base_margin": XGBRegressor(objective="count:poisson", random_state=0, **XGBOOST),
    "baseline": CatBoostRegressor(loss_function="Poisson", **CATBOOST),
}
CLASSES = {
    "init_score": LGBMClassifier(**LIGHTGBM),
    "base_margin": XGBClassifier(**XGBOOST),
    "baseline": CatBoostClassifier(**CATBOOST),
}
each_library = pytest.mark.parametrize("name", COUNTS)


def raw_scores(model, name, table):
    """Return the sum of the trees alone."""
    if name == "base_margin":
        zeros = np.zeros_like(model.predict(table, output_margin=True))
        return model.predict(table, output_margin=True, base_margin=zeros)
    if name == "baseline":
        return model.predict(table, prediction_type="RawFormulaVal")
    return model.predict(table, raw_score=True)


def counts(name, table=X, train=TRAIN, test=TEST):
    model = clone(COUNTS[name]).fit(table.iloc[train], y[train], **{name: OFFSET[train]})
    return np.exp(raw_scores(model, name, table.iloc[test]) + OFFSET[test])


def score(model, params, scoring=DEVIANCE, target=y):
    problem = make_problem(model, X, target, cv=[(TRAIN, TEST)], scoring=scoring, params=params)
    return FoldScorer(problem)(np.ones(3, dtype=bool), 0).score


@pytest.mark.parametrize(
    "settings",
    [
        *({"objective": name} for name in ("l1", "huber", "fair", "quantile", "mape", "poisson")),
        *({"objective": name} for name in ("gamma", "tweedie", "xentropy", "xentlambda")),
        {"reg_sqrt": True},
        {"application": "binary", "sigmoid": 2},
    ],
    ids=str,
)
def test_each_of_lightgbms_links_is_the_one_that_its_metrics_see(settings):
    seen = []

    def spy(_, predictions):
        seen.append(predictions.copy())
        return "spy", 0, False

    target = expit(OFFSET + X["a"]) if "sigmoid" not in settings else y > 2
    model = LGBMRegressor(**settings, **LIGHTGBM)
    validation = {"eval_set": [(X[200:], target[200:])], "eval_init_score": [OFFSET[200:]]}
    model.fit(X[:200], target[:200], init_score=OFFSET[:200], eval_metric=spy, **validation)
    found = call_with_offset(model, "predict", X[200:], init_score=OFFSET[200:])
    np.testing.assert_allclose(found, seen[-1], rtol=1e-6)


@each_library
@pytest.mark.parametrize("n_classes", [2, 3])
def test_class_probabilities_and_labels(name, n_classes):
    labels = pd.qcut(OFFSET + X["a"], n_classes, labels=False).to_numpy()
    offset = OFFSET - 1 if n_classes == 2 else np.outer(OFFSET - 1, [-1, 0, 1])
    model = clone(CLASSES[name]).fit(X[:200], labels[:200], **{name: offset[:200]})
    raw = raw_scores(model, name, X[200:]) + offset[200:]
    expected = softmax(np.column_stack([0 * raw, raw]) if n_classes == 2 else raw, axis=1)
    found = score(CLASSES[name], {name: offset}, "neg_log_loss", labels)
    assert found == pytest.approx(-log_loss(labels[200:], expected), rel=1e-5)
    right = np.mean(expected.argmax(axis=1) == labels[200:])
    assert score(CLASSES[name], {name: offset}, None, labels) == right


@each_library
def test_wrappers_and_every_kind_of_scoring(name):
    model, expected = COUNTS[name], counts(name)
    deviance = pytest.approx(-mean_poisson_deviance(y[200:], expected), rel=1e-5)
    piped = make_pipeline("passthrough", model)
    step = f"{piped.steps[-1][0]}__{name}"
    assert score(model, {name: list(OFFSET)}) == deviance
    assert score(TransformedTargetRegressor(piped), {step: pd.Series(OFFSET)}) == deviance
    assert score(GridSearchCV(model, {}, cv=2), {name: OFFSET}) == deviance
    own = lambda model, X, y: -mean_poisson_deviance(y, model.predict(X))  # noqa: E731
    assert score(piped, {step: OFFSET}, own) == deviance
    assert score(piped, {step: OFFSET}, None) == pytest.approx(r2_score(y[200:], expected))
    problem = make_problem(piped, X, y, params={step: OFFSET[:, None]})
    np.testing.assert_array_equal(offsets_of(problem), OFFSET)
    assert offsets_of(make_problem(piped, X, y)) is None


def test_an_earlier_steps_offset_is_not_the_models():
    piped = make_pipeline(SelectFromModel(COUNTS["init_score"]), Ridge())
    problem = make_problem(piped, X, y, params={"selectfrommodel__init_score": OFFSET})
    assert offsets_of(problem) is None


def test_routing_finds_an_offset_under_an_alias():
    with config_context(enable_metadata_routing=True):
        booster = clone(COUNTS["init_score"]).set_fit_request(init_score="exposure")
        piped = make_pipeline(StandardScaler(), booster)
        found = score(piped, {"exposure": OFFSET})
        selector = SLS4CFFSelector(piped, cv=2, include=[0, 1, 2], max_evals=1)
        model = SelectedModel(selector).fit(X[:200], y[:200], exposure=OFFSET[:200])
        own = model.score(X[200:], y[200:], exposure=OFFSET[200:])
    assert found == score(piped, {"lgbmregressor__init_score": OFFSET})
    assert own == score(piped, {"lgbmregressor__init_score": OFFSET}, None)


def test_a_scorer_that_adds_the_offset_itself_does_not_get_it_twice():
    def routed(y, predicted, init_score):
        return -mean_poisson_deviance(y, predicted * np.exp(init_score))

    def raw(model, X, y):
        return routed(y, np.exp(model.predict(X, raw_score=True)), OFFSET[X.index])

    expected = pytest.approx(-mean_poisson_deviance(y[200:], counts("init_score")))
    assert score(COUNTS["init_score"], {"init_score": OFFSET}, raw) == expected
    with config_context(enable_metadata_routing=True):
        booster = clone(COUNTS["init_score"]).set_fit_request(init_score=True)
        scorer = make_scorer(routed).set_score_request(init_score=True)
        assert score(booster, {"init_score": OFFSET}, scorer) == expected


def test_a_model_whose_predict_takes_the_offset_in_pooled_folds():
    class Shifted(RegressorMixin, BaseEstimator):
        def fit(self, X, y, offset):
            self.mean_ = np.mean(y - offset)
            return self

        def predict(self, X, offset=0):
            return np.full(len(X), self.mean_) + offset

    offset, target = OFFSET[:9], y[:9]
    problem = make_problem(Shifted(), X[:9], target, cv=LeaveOneOut(), params={"offset": offset})
    requests = [Request(np.ones(3, dtype=bool), fold) for fold in range(9)]
    found = np.mean([one.score for one in open_evaluator(problem).score_each(requests)])
    rest = target - offset
    assert found == pytest.approx(r2_score(target, offset + (rest.sum() - rest) / 8))


@each_library
def test_early_stopping_and_the_selected_model_predict_with_it(name):
    stopping = EarlyStopping(COUNTS[name], random_state=0)
    selector = SLS4CFFSelector(
        stopping, scoring=DEVIANCE, cv=[(TRAIN, TEST)], max_evals=1, init=[0]
    )
    model = SelectedModel(selector).fit(X, y, **{name: OFFSET})
    expected = np.exp(raw_scores(model.estimator_.estimator_, name, X[["a"]]) + OFFSET)
    np.testing.assert_allclose(model.predict(X, **{name: OFFSET}), expected, rtol=1e-5)
    stopping.fit(X[["a"]][:200], y[:200], **{name: OFFSET[:200]})
    predicted = np.exp(raw_scores(stopping.estimator_, name, X[["a"]]) + OFFSET)
    np.testing.assert_allclose(stopping.predict(X[["a"]], **{name: OFFSET}), predicted, rtol=1e-5)
    deviance = mean_poisson_deviance(y[200:], predicted[200:])
    assert model.selector_.best_score_ == pytest.approx(-deviance, rel=1e-5)


@each_library
def test_explain_and_assess(name):
    params, folds = {name: OFFSET}, list(KFold(2).split(X))
    selector = SLS4CFFSelector(COUNTS[name], scoring=DEVIANCE, cv=2, max_evals=1, init=["a"])
    predicted = np.concatenate([counts(name, X[["a"]], *fold) for fold in folds])
    result = assess(selector, X, y, params=params)
    np.testing.assert_allclose(result.predictions["prediction"], predicted, rtol=1e-5)
    assert result.score == pytest.approx(-mean_poisson_deviance(y, predicted), rel=1e-5)
    explanation = explain(selector.fit(X, y, **params), X, y, params=params, max_evals=0)
    assert explanation.score == pytest.approx(result.score)
    # Without its only feature the model still has the offset, and a rate.
    alone = mean_poisson_deviance(y, np.exp(OFFSET) * y.sum() / np.exp(OFFSET).sum())
    assert explanation.table.loc["a", "loss"] - explanation.score == pytest.approx(alone, rel=0.15)


@pytest.mark.parametrize(
    ("model", "offset", "message"),
    [
        (EarlyStopping(LGBMRegressor(objective=divmod)), OFFSET, "link of a custom objective"),
        (BaggingRegressor(LGBMRegressor()), OFFSET, "BaggingRegressor.predict takes none"),
        (Ridge(), OFFSET, "Ridge.predict takes none"),
        (LGBMRegressor(), OFFSET[1:], "X and init_score have inconsistent numbers"),
        (LGBMRegressor(), np.append(OFFSET[1:], -np.inf), "infinite in 1 rows, first in row 299"),
    ],
)
def test_an_offset_that_cannot_count_is_refused_before_the_search(model, offset, message):
    with pytest.raises(ValueError, match=message):
        SLS4CFFSelector(model).fit(X, y, init_score=offset)


def test_a_journal_with_scores_that_lack_the_offset_is_not_replayed(tmp_path, monkeypatch):
    selector = SLS4CFFSelector(COUNTS["init_score"], cv=2, max_evals=2, init=["a"], random_state=0)
    selector.set_params(checkpoint=tmp_path / "journal.jsonl")
    with monkeypatch.context() as patch:
        patch.setattr("skl_sls.evaluation.refit._fold_scorer.offsets_of", lambda _: None)
        selector.fit(X, y, init_score=OFFSET)
    with pytest.raises(ValueError, match="holds the scores of another scorer or model"):
        selector.fit(X, y, init_score=OFFSET)
