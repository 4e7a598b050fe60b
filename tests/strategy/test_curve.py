"""The curve and the scores that come from it, against plain loops and fresh rows."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    LeaveOneOut,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB

from skl_sls import SLS4CFFSelector

BOOSTER = LGBMRegressor(n_estimators=20, learning_rate=0.3, num_leaves=6, n_jobs=1, verbose=-1)


def planted(n_rows, n_columns, effects, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, : len(effects)] @ effects + noise * rng.normal(size=n_rows)


def fit(model, X, y, **options):
    return SLS4CFFSelector(model, random_state=0, **options).fit(X, y)


@pytest.fixture(scope="module")
def boosted():
    X, y = planted(600, 30, [2, 2, 1.5, 1.5, 1, 1], noise=0.5)
    return X, y, fit(BOOSTER, X, y)


def test_a_booster_keeps_the_true_columns_and_hardly_any_other(boosted):
    *_, selector = boosted
    assert selector.support_[:6].all()
    assert selector.support_.sum() <= 8


def test_the_published_scores_are_cross_val_scores(boosted):
    X, y, selector = boosted
    assert selector.all_features_score_ == pytest.approx(cross_val_score(BOOSTER, X, y).mean())
    assert selector.curve_.iloc[-1].tolist()[:2] == [30, selector.all_features_score_]
    assert selector.curve_["n_features"].iloc[0] == 1
    own = cross_val_score(BOOSTER, selector.transform(X), y).mean()
    assert selector.best_score_ == pytest.approx(own)


def test_every_size_can_be_chosen_and_follows_the_ranking(boosted):
    *_, selector = boosted
    ranking, chosen = selector.ranking_, selector.support_.sum()
    assert sorted(ranking) == [1] * chosen + list(range(2, 32 - chosen))
    for size in range(1, 31):
        assert selector.reselect(size).support_.sum() == size
        assert (selector.ranking_ == 1).tolist() == selector.support_.tolist()
    assert selector.reselect(20).support_.tolist() == (ranking <= 21 - chosen).tolist()
    assert np.isnan(selector.best_score_)
    assert selector.reselect(2).get_support(indices=True).tolist() == [0, 1]
    assert selector.reselect("fit").ranking_.tolist() == ranking.tolist()


def test_a_forest_gets_the_true_columns():
    X, y = planted(200, 12, [3, 2], noise=0.3)
    selector = fit(RandomForestRegressor(8), X, y, cv=3, max_features=2)
    assert selector.get_support(indices=True).tolist() == [0, 1]


def test_coin_flips_are_reported_as_coin_flips():
    unseen, flattering = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        selector = fit(GaussianNB(), rng.normal(size=(100, 1000)), np.arange(100) % 2)
        unseen.append(selector.unseen_score_)
        flattering.append(selector.front_["score"].max())
    assert np.mean(unseen) < 0.6 < 0.8 < np.mean(flattering)


def test_the_unseen_score_is_what_fresh_rows_give():
    gaps = []
    for seed in range(8):
        X, y = planted(3300, 80, np.linspace(0.6, 0.1, 10), seed)
        selector = fit(Ridge(), X[:300], y[:300])
        kept = selector.transform(X)
        fresh = Ridge().fit(kept[:300], y[:300]).score(kept[300:], y[300:])
        gaps.append(selector.unseen_score_ - fresh)
    assert -0.07 < np.mean(gaps) < 0.02  # A fold trains on fewer rows.


@pytest.mark.parametrize("scoring", ["neg_mean_squared_error", "neg_median_absolute_error"])
def test_repeated_folds_do_not_shrink_the_error(scoring):
    X, y = planted(400, 6, [1, 1])
    once, often = (
        fit(Ridge(), X, y, cv=RepeatedKFold(n_repeats=n), scoring=scoring, max_evals=1).curve_
        for n in (1, 6)
    )
    assert often["error"].mean() > 0.7 * once["error"].mean() > 0


def test_the_error_is_that_of_the_rows():
    X, y = planted(2000, 4, [1, 1])
    squares = (cross_val_predict(Ridge(), X, y) - y) ** 2
    error = fit(Ridge(), X, y, scoring="neg_mean_squared_error").curve_["error"].iloc[-1]
    assert error == pytest.approx(squares.std() / np.sqrt(2000), rel=0.25)


def test_with_many_rows_a_weak_column_stays_and_noise_leaves():
    X, y = planted(50_000, 10, [1, 1, 0.2])
    sizes = []

    def scorer(model, X, y):
        sizes.append(X.shape[1])
        return model.score(X, y)

    selector = fit(Ridge(), X, y, scoring=scorer)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2]
    assert sizes.count(10) == 5
    assert selector.best_score_ == pytest.approx(cross_val_score(Ridge(), X[:, :3], y).mean())


def test_the_walk_mends_a_misleading_ranking():
    X, y = planted(3400, 12, [1, 1], noise=0.5)

    def misleading(X, y):
        return np.arange(12.0) * (np.arange(12) > 0) + 20 * (np.arange(12) == 0)

    for model in (Ridge(), BOOSTER):
        selector = fit(model, X[:400], y[:400], init=misleading, max_features=2, max_evals=40)
        assert selector.get_support(indices=True).tolist() == [0, 1]
        fresh = clone(model).fit(X[:400, :2], y[:400]).score(X[400:, :2], y[400:])
        assert selector.unseen_score_ == pytest.approx(fresh, abs=0.15)


def test_a_walk_on_the_estimator_does_not_replace_the_proposal():
    X, y = make_classification(150, 40, flip_y=1, random_state=0)
    selector = fit(GaussianNB(), X, y, max_evals=300)
    assert selector.history_["score"].max() > selector.history_["score"][0]
    assert selector.best_index_ == 0


@pytest.mark.parametrize("model", [Ridge(), BOOSTER], ids=["ridge", "booster"])
def test_a_tolerance_takes_the_smallest_size_within_it(model):
    X, y = planted(600, 20, np.geomspace(2, 0.2, 8), noise=0.3)
    selector = fit(model, X, y, tolerance=0.05)
    curve, floor = selector.curve_, selector.all_features_score_ - 0.05
    within = curve["loss"] + 2.5 * curve["loss_error"] <= 0.05
    assert selector.support_.sum() == curve["n_features"][within].min() < 8
    assert selector.unseen_score_ >= floor
    sizes = [selector.reselect(tolerance=loss).support_.sum() for loss in (0.005, 0.05, 1)]
    assert sizes[0] > sizes[1] > sizes[2] == 1


def test_a_tolerance_that_the_limits_rule_out_is_named():
    X, y = planted(200, 6, [1, 1, 1], noise=0.1)
    with pytest.warns(UserWarning, match="tolerance=0.01"):
        selector = fit(Ridge(), X, y, tolerance=0.01, max_features=2)
    assert selector.support_.sum() == 2
    with pytest.raises(ValueError, match=r"tolerance=0\.01"):
        selector.reselect(tolerance=0.01)
    with pytest.raises(ValueError, match="init"):
        fit(Ridge(), X, y, tolerance=0.01, init="uniform")


def test_verbose_ends_with_what_was_chosen_and_why(capsys):
    selector = fit(Ridge(), *planted(200, 9, [1, 1]), verbose=1)
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith(f"Selected {selector.support_.sum()} of 9 features: the ")
    assert f"Expect {selector.unseen_score_:.4g} on new rows" in last


@pytest.mark.parametrize("cv", [5, TimeSeriesSplit()], ids=repr)
def test_a_column_that_matters_in_the_later_rows_of_a_big_table_is_kept(cv):
    X = np.random.default_rng(0).normal(size=(60_000, 4))
    X[:21_000, 3] = 0
    selector = fit(BOOSTER, X, X[:, 0] + 0.8 * X[:, 3], cv=cv)
    assert selector.get_support(indices=True).tolist() == [0, 3]
    assert selector.unseen_score_ == pytest.approx(selector.best_score_, abs=0.01)
    assert selector.reselect(tolerance=0.005).support_[3]


def test_many_small_folds_give_a_possible_unseen_score():
    X, y = planted(30, 40, [3], noise=0.1)
    selector = fit(Ridge(), X, y, cv=LeaveOneOut(), scoring="neg_mean_squared_error", max_evals=5)
    assert -0.2 < selector.unseen_score_ < 0
    whole = cross_val_score(Ridge(), X, y, cv=LeaveOneOut(), scoring="neg_mean_squared_error")
    assert selector.all_features_score_ == pytest.approx(whole.mean())


def test_included_columns_may_be_all_that_a_tolerance_needs():
    selector = fit(Ridge(), *planted(150, 8, [3, 1]), include=[0], tolerance=0.2)
    assert selector.get_support(indices=True).tolist() == [0]
