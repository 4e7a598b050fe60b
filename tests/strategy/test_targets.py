"""A proposal goes by what the user's model fits, and is checked against the curve."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import HuberRegressor, LogisticRegression
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import GroupKFold, cross_val_score

from skl_sls import SLS4CFFSelector

QUICK = {"n_estimators": 15, "num_leaves": 6, "learning_rate": 0.4, "n_jobs": 1, "verbose": -1}


def table(n_rows=900, n_columns=10):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_rows, n_columns)), rng.normal(size=n_rows)


def top(model, size, X, y, **options):
    options = {"min_features": size, "max_features": size, "cv": 3, "max_evals": 1} | options
    selector = SLS4CFFSelector(model, random_state=0, **options).fit(X, y)
    return selector.get_support(indices=True).tolist()


@pytest.mark.parametrize("model", [HuberRegressor(), LGBMRegressor(objective="l1", **QUICK)])
def test_an_outlier_of_the_target_does_not_steer_a_robust_model(model):
    X, noise = table()
    y = X[:, 6:9].sum(axis=1) + noise
    y[5] = 1e5
    assert top(model, 3, X, y, scoring="neg_median_absolute_error") == [6, 7, 8]


def test_a_quantile_model_gets_the_column_behind_the_spread():
    X, noise = table()
    model = LGBMRegressor(objective="quantile", alpha=0.9, **QUICK)
    assert top(model, 2, X, X[:, 3] + np.exp(X[:, 7]) * noise) == [3, 7]


def test_a_booster_is_ranked_on_its_transformed_target():
    X, noise = table()
    model = TransformedTargetRegressor(LGBMRegressor(**QUICK), func=np.log, inverse_func=np.exp)
    y = np.exp(X[:, 6:9] @ [4, 3, 1] + noise)
    assert top(model, 3, X, y, scoring="neg_median_absolute_error") == [6, 7, 8]


def test_groups_that_only_the_folds_know_of_do_not_reward_their_identifier():
    (X, noise), groups = table(), np.arange(900) % 5
    X[:, 0] = groups
    y = 3 * np.array([1, -1, 1, -1, 0])[groups] + X[:, 4] + 0.3 * noise
    folds = list(GroupKFold(5).split(X, y, groups))
    assert top(LGBMRegressor(**QUICK), 1, X, y, cv=folds) == [4]


def test_a_linear_classifier_sheds_noise_that_hardly_hurts_it():
    sizes = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1000, 20))
        y = X[:, :5].sum(axis=1) + rng.logistic(size=1000) > 0
        support = SLS4CFFSelector(LogisticRegression(), random_state=0).fit(X, y).support_
        assert support[:5].all()
        sizes.append(support.sum())
    assert np.mean(sizes) < 7


def test_a_size_is_not_chosen_for_the_score_of_other_columns():
    # With so few rows for each level, LightGBM cannot use the column that the stand-in likes best.
    X, levels = (
        pd.DataFrame(table()[0]).add_prefix("x"),
        np.random.default_rng(1).integers(0, 60, 900),
    )
    X["x2"], y = pd.Categorical(levels), 2 * (levels % 2) + X["x0"]
    model = LGBMRegressor(**QUICK)
    selector = SLS4CFFSelector(model, cv=2, max_features=2, random_state=0).fit(X, y)
    real = cross_val_score(model, selector.transform(X), y, cv=2).mean()
    assert real > 0.4
    assert selector.unseen_score_ == pytest.approx(real, abs=0.05)


def test_a_tolerance_afterwards_rests_on_all_folds():
    X, noise = table()
    y = X[:, :8] @ np.geomspace(2, 0.5, 8) + 0.3 * noise
    selector = SLS4CFFSelector(LGBMRegressor(**QUICK), random_state=0).fit(X, y)
    assert np.isnan(selector.reselect(1).unseen_score_)
    assert np.isfinite(selector.reselect(tolerance=5).unseen_score_)


def test_a_scorer_with_options_for_predict_keeps_the_offset():
    X, noise = table(n_columns=3)
    y, offset = np.random.default_rng(0).poisson(np.exp(2 + noise + 0.3 * X[:, 0])), 2 + noise

    def whole(**options):
        def scorer(model, X, y):
            return -mean_poisson_deviance(y, model.predict(X, **options))

        model = LGBMRegressor(objective="poisson", **QUICK)
        selector = SLS4CFFSelector(model, scoring=scorer, cv=2, random_state=0)
        return selector.fit(X, y, init_score=offset).all_features_score_

    assert whole(num_iteration=15) == pytest.approx(whole())
