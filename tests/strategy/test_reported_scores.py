"""Planted truths, and scores that are about the selected subset by the user's own folds."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.naive_bayes import GaussianNB
from xgboost import XGBRegressor

from skl_sls import SLS4CFFSelector


def planted(effects, n_rows=600, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 10))
    return X, X[:, : len(effects)] @ effects + rng.normal(size=n_rows)


def test_many_sites_are_each_scored_alone():
    (X, y), sites = planted([1, 1]), np.arange(600) // 50
    X[:, 5] = 4 * sites
    y, cv = y + X[:, 5], LeaveOneGroupOut()
    selector = SLS4CFFSelector(Ridge(), cv=cv, random_state=0).fit(X, y, groups=sites)
    real = cross_val_score(Ridge(), selector.transform(X), y, groups=sites, cv=cv).mean()
    assert selector.unseen_score_ == pytest.approx(real, abs=0.03)


def test_reselect_under_prices_borrows_no_score():
    X, y = planted([3, 2, 1])
    selector = SLS4CFFSelector(Ridge(), feature_prices={0: 30, 1: 1}, random_state=0).fit(X, y)
    for size in (1, 2, 3):
        real = cross_val_score(Ridge(), selector.reselect(size).transform(X), y).mean()
        assert selector.unseen_score_ == pytest.approx(real, abs=0.03)


def test_a_tolerance_holds_on_fresh_rows():
    losses = []
    for seed in range(10):
        X, y = planted(0.7 ** np.arange(10), 10_600, seed)
        selector = SLS4CFFSelector(Ridge(), tolerance=0.02, random_state=0).fit(X[:600], y[:600])
        whole, part = (
            Ridge().fit(Z[:600], y[:600]).score(Z[600:], y[600:])
            for Z in (X, selector.transform(X))
        )
        losses.append(whole - part)
        assert selector.support_.sum() < 10
    assert sorted(losses)[-2] <= 0.02


def test_a_linear_booster_keeps_a_negative_effect():
    model = XGBRegressor(booster="gblinear", n_estimators=5, n_jobs=1)
    selector = SLS4CFFSelector(model, cv=2, random_state=0).fit(*planted([2, -2]))
    assert selector.support_[:2].all()


@pytest.mark.parametrize("model", [Ridge(), GaussianNB()], ids=repr)
def test_acceleration_changes_no_default_result(model):
    X, y = planted([2, 1], 200)
    fast, slow = (
        SLS4CFFSelector(model, cv=2, max_features=2, accelerate=on, random_state=0).fit(X, y > 0)
        for on in (True, False)
    )
    assert fast.support_.tolist() == slow.support_.tolist()
    np.testing.assert_allclose(fast.curve_, slow.curve_, atol=1e-8)
    assert fast.stop_reason_ == "converged"
