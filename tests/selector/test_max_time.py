"""The plan for ``max_time``, on a clock that only the estimator's fits move."""

import warnings

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from skl_sls import SLS4CFFSelector
from skl_sls.evaluation import make_problem
from skl_sls.strategy._time import thinned

rng = np.random.default_rng(0)
X = rng.normal(size=(30_000, 20))
y = X[:, :3].sum(axis=1) + 0.5 * rng.normal(size=len(X))


@pytest.fixture
def timed(monkeypatch):
    """Return a fit that takes ``seconds(rows, columns)`` for each model, and gives its time."""
    now = [0.0]
    monkeypatch.setattr("skl_sls._selector._setup.working_clock", lambda: now[0])
    monkeypatch.setattr("skl_sls.evaluation.refit._task.perf_counter", lambda: now[0])

    def fit(seconds, max_time, rows=slice(None), X=X, y=y):
        class Slow(Ridge):
            def fit(self, X, y):
                now[0] += seconds(*X.shape)
                return super().fit(X, y)

        now[0] = 0.0
        selector = SLS4CFFSelector(Slow(), max_time=max_time, random_state=0)
        return selector.fit(X[rows], y[rows]), now[0]

    return fit


@pytest.mark.parametrize("power", [1, 2])
def test_a_table_too_large_for_the_time_is_searched_on_a_sample(timed, power):
    with pytest.warns(UserWarning, match=r"samples of [\d,]+ of the 30,000 rows"):
        selector, seconds = timed(lambda n, w: (n / 24_000) ** power * (w + 20) / 40, max_time=3)
    assert 2.4 <= seconds <= 3.6
    assert selector.support_[:3].all()
    assert selector.support_.sum() <= 5


def test_a_small_selection_is_scored_on_all_rows_if_that_fits(timed):
    with pytest.warns(UserWarning, match="max_time=4"):
        selector, seconds = timed(lambda n, w: n / 24_000 * (w / 20) ** 2, max_time=4)
    assert seconds <= 4.8
    whole = cross_val_score(Ridge(), selector.transform(X), y).mean()
    assert selector.best_score_ == pytest.approx(whole)


@pytest.mark.filterwarnings("error")
def test_with_time_enough_all_rows_are_used_and_the_walk_gets_the_rest(timed):
    selector, seconds = timed(lambda n, w: n / 24_000, max_time=100)
    assert 80 <= seconds <= 120
    assert selector.stop_reason_ == "max_time"
    assert selector.all_features_score_ == pytest.approx(cross_val_score(Ridge(), X, y).mean())


def test_time_for_one_proposal_keeps_all_rows_only_if_the_folds_are_alike(timed):
    draws = np.random.default_rng(1)
    many, noise = draws.normal(size=(45_000, 6)), draws.normal(size=45_000)

    def fit(target):
        return timed(lambda n, w: n / 36_000, max_time=12, X=many, y=target)[1]

    with warnings.catch_warnings(action="error"):
        assert fit(many[:, 0] + noise) <= 12
    with pytest.warns(UserWarning, match="samples of"):
        assert fit(many[:, 0] + noise * np.where(np.arange(45_000) < 9000, 0.1, 1)) <= 14.4


def test_a_limit_under_one_evaluation_is_named_and_still_gives_a_selection(timed):
    with pytest.warns(UserWarning, match="takes about 5 s.*max_time=2"):
        selector, seconds = timed(lambda n, w: 1, max_time=2, rows=slice(200))
    assert seconds <= 10
    assert selector.support_[:3].all()


def test_a_model_too_slow_for_the_first_probe_is_not_probed_further(timed):
    rows = []
    with pytest.warns(UserWarning, match="may overrun"):
        timed(lambda n, w: rows.append(n) or 0.003 * n, max_time=1, rows=slice(4000))
    # One probe, and then each fold of the least sample, for all features and for the result.
    assert max(rows[1:]) < rows[0] <= 200
    assert len(rows) <= 1 + 2 * 5


@pytest.mark.filterwarnings("error")
def test_time_for_a_few_cross_validations_keeps_all_rows_and_folds(timed):
    selector, seconds = timed(lambda n, w: n / 24_000, max_time=25)
    assert seconds <= 30
    assert selector.front_["spread"].gt(0).all()
    assert selector.all_features_score_ == pytest.approx(cross_val_score(Ridge(), X, y).mean())


def test_a_sample_keeps_every_fold_and_the_balance_of_the_classes():
    rare = np.arange(len(X)) % 100 == 0
    few = thinned(make_problem(GaussianNB(), X, rare, cv=5), 2000, 0)
    assert len(few.folds) == 5
    for train, test in few.folds:
        assert len(train) < 2000
        assert few.y[test].mean() == pytest.approx(0.01, rel=0.3)
