"""Each test row's share of a score, and a fitted model's importances."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

from skl_sls.evaluation import FoldScorer, Request, make_problem
from skl_sls.evaluation._row_scores import ROW_METRICS

rng = np.random.default_rng(0)
N = 300
X = pd.DataFrame(rng.normal(size=(N, 4)) * [1, 1, 100, 1], columns=["a", "a_b", "c", "d"])
y = X["a_b"] + X["c"] / 30 + rng.normal(size=N) / 2
MASK = np.array([False, True, True, True])
TRAIN, TEST = np.arange(150), np.arange(150, N)


def examine(estimator, table=X, target=y, mask=MASK, **options):
    problem = make_problem(estimator, table, target, cv=[(TRAIN, TEST)], **options)
    return FoldScorer(problem).examine(Request(mask, 0, importances=True))


@pytest.mark.parametrize("scoring", ROW_METRICS)
def test_a_rows_share_shows_how_the_score_moves_with_its_weight(scoring):
    regression = scoring == "r2" or "error" in scoring
    model, target = (Ridge(), y) if regression else (LogisticRegression(C=0.01), (y > 1) * 1)
    weights = np.random.default_rng(1).random(N) + 0.5
    result = examine(model, target=target, scoring=scoring, params={"sample_weight": weights})
    assert result.row_scores.sum() == pytest.approx(result.score)
    if scoring == "r2":  # Its shares hold the target's variance fixed, as all subsets share it.
        return
    Z, test = X.to_numpy()[:, MASK], weights[TEST]
    model = clone(model).fit(Z[TRAIN], target[TRAIN], sample_weight=weights[TRAIN])
    for row in range(0, 150, 30):
        more = test * (1 + 1e-5 * (np.arange(150) == row))
        moved = get_scorer(scoring)(model, Z[TEST], target[TEST], sample_weight=more) - result.score
        expected = result.row_scores[row] - result.score * test[row] / test.sum()
        assert moved / 1e-5 == pytest.approx(expected, abs=1e-6)


def test_a_score_that_is_another_metric_has_no_shares():
    class Halved(Ridge):
        def score(self, X, y):
            return super().score(X, y) / 2

    assert examine(Halved()).row_scores is None


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_several_labels_in_a_row_do_no_harm(scoring):
    result = examine(DecisionTreeClassifier(), target=X[["a_b", "c"]] > 0, scoring=scoring)
    assert result.score > 0.9


def lightgbm(**options):
    return LGBMRegressor(
        n_estimators=8, num_leaves=4, learning_rate=0.5, n_jobs=1, verbose=-1, **options
    )


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(),
        RandomForestRegressor(5),
        lightgbm(),
        lightgbm(mc="1,0,0,0"),
        XGBRegressor(n_estimators=8, max_depth=2, n_jobs=1),
        XGBRegressor(n_estimators=8, max_depth=2, n_jobs=1, monotone_constraints="(1)"),
        CatBoostRegressor(10, 0.5, 2, verbose=0, thread_count=1, allow_writing_files=False),
        make_pipeline(StandardScaler(), Ridge()),
        make_pipeline(make_column_transformer((StandardScaler(), [3, 2, 0, 1])), lightgbm()),
        make_pipeline(make_column_transformer((FunctionTransformer(np.cbrt), [3, 2, 1])), Ridge()),
        TransformedTargetRegressor(Ridge()),
        GridSearchCV(Ridge(), {"alpha": [1]}, cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.parametrize("kind", [pd.DataFrame, np.asarray])
def test_importances_order_the_subsets_columns(estimator, kind):
    assert examine(estimator, kind(X)).importances.argsort().tolist() == [2, 0, 1]


def test_a_boosters_importances_are_its_gains():
    model = lightgbm().fit(X.loc[TRAIN, MASK], y[TRAIN])
    expected = model.booster_.feature_importance("gain")
    np.testing.assert_allclose(examine(lightgbm(mc="1,0,0,0")).importances, expected)


def test_coefficients_count_with_their_columns_spread_in_a_sparse_matrix_too():
    expected = Ridge().fit(X.loc[TRAIN, MASK], y[TRAIN]).coef_ ** 2 * X.loc[TRAIN, MASK].var(ddof=0)
    found = examine(Ridge(tol=1e-9), sparse.csr_matrix(X)).importances
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_one_hot_columns_add_up_to_their_source_even_if_names_overlap():
    table = X.assign(a=np.where(X["c"] > 0, "b", "x"), c=0.0)
    prepare = make_column_transformer((OneHotEncoder(), ["a"]), remainder="passthrough")
    found = examine(make_pipeline(prepare, Ridge()), table, mask=np.ones(4, bool)).importances
    encoded = prepare.fit_transform(table[:150])
    parts = Ridge().fit(encoded, y[TRAIN]).coef_ ** 2 * encoded.var(axis=0)
    np.testing.assert_allclose(found, [parts[:2].sum(), *parts[2:]])


@pytest.mark.parametrize("estimator", [KNeighborsRegressor(), make_pipeline(PCA(), Ridge())])
def test_a_model_may_have_no_importances(estimator):
    assert examine(estimator).importances is None
