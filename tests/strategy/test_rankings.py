import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeRegressor

from skl_sls import SLS4CFFSelector
from skl_sls.search import Space
from skl_sls.strategy.stand_in._ridge import Ridge as RidgeStandIn

LINEAR_AND_NOT = pytest.mark.parametrize("model", [Ridge(), DecisionTreeRegressor(max_depth=5)])


def top(model, size, X, y, options=None, **params):
    """The start of a search for this size, which is the top of a ranking."""
    options = {"min_features": size, "max_features": size, "max_evals": 1, **(options or {})}
    selector = SLS4CFFSelector(model, random_state=0, **options).fit(X, y, **params)
    return selector.get_support(indices=True).tolist()


@pytest.mark.parametrize("penalty", [0.3, 0.003])
def test_forward_and_backward_selection_are_those_of_a_plain_loop(penalty, monkeypatch):
    monkeypatch.setattr("skl_sls.strategy.stand_in._ridge._PENALTY", penalty)
    rng = np.random.default_rng(0)
    X = scale(rng.normal(size=(80, 5)) @ rng.normal(size=(5, 5)))
    Y = scale(X @ rng.normal(size=(5, 2)) + rng.normal(size=(80, 2)))

    def loss(columns):
        model = Ridge(80 * penalty).fit(X[:, columns], Y)
        return ((model.predict(X[:, columns]) - Y) ** 2).sum() + model.alpha * (
            model.coef_**2
        ).sum()

    forward, kept, gone = [], list(range(5)), []
    while len(forward) < 5:
        forward.append(min(set(range(5)) - set(forward), key=lambda new: loss([*forward, new])))
    while len(kept) > 1:
        gone.append(min(kept, key=lambda old: loss([one for one in kept if one != old])))
        kept.remove(gone[-1])
    ridge = RidgeStandIn(X, Y, np.arange(5), np.arange(5), np.ones(5))
    assert ridge.forward(np.ones_like, Space(5, 0, 5))[0].tolist() == forward
    assert ridge.backward(np.arange(5)).tolist() == kept + gone[::-1]
    promise = ridge.scorer(np.arange(5)).promise(np.arange(5) < 2)
    gains = [loss([0, 1]) - loss([0, 1, new]) for new in (2, 3, 4)]
    np.testing.assert_allclose(promise[2:], gains)


def test_columns_that_matter_only_together_come_first():
    X = np.random.default_rng(0).normal(size=(600, 60))
    assert top(KNeighborsClassifier(), 2, X, X[:, 7] * X[:, 40] > 0) == [7, 40]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, lambda X: X * 1e-6 + 1e6])
def test_regression_in_any_form(form):
    X, y = make_friedman1(500, 40, random_state=0)
    assert top(KNeighborsRegressor(), 5, form(X), y) == list(range(5))


@LINEAR_AND_NOT
def test_rows_of_weight_zero_steer_nothing(model):
    X, weights = np.random.default_rng(0).normal(size=(400, 30)), np.arange(400) % 2.0
    y = np.where(weights, X[:, -2:].sum(axis=1), 10 * X[:, :2].sum(axis=1))
    assert top(model, 2, X, y, sample_weight=weights) == [28, 29]
    assert top(model, 2, X, y, sample_weight=weights + 1e-5) == [28, 29]


@LINEAR_AND_NOT
def test_every_output_counts(model):
    X = np.random.default_rng(0).normal(size=(300, 30))
    assert top(model, 8, X, X[:, 20:28] * np.arange(1, 9)) == list(range(20, 28))


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB()])
def test_a_rare_class_keeps_its_rows(model):
    y, X = np.arange(20_000) % 200 == 0, np.random.default_rng(0).normal(size=(20_000, 40))
    X[:, -3:] += 0.7 * y[:, None]
    assert top(model, 3, X, y, {"scoring": "roc_auc", "cv": 3}) == [37, 38, 39]


def test_noise_that_is_constant_within_groups_does_not_pass_for_signal():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 20)
    X = np.hstack([rng.normal(size=(40, 60))[groups], rng.normal(size=(800, 3))])
    y = 0.5 * X[:, -3:].sum(axis=1) + 1.5 * rng.normal(size=40)[groups]
    assert top(Ridge(), 3, X, y, groups=groups) == [60, 61, 62] != top(Ridge(), 3, X, y)


def test_an_included_column_takes_the_credit_of_its_copy():
    X = np.random.default_rng(0).normal(size=(200, 6))
    X[:, 1] = X[:, 0]
    assert top(Ridge(), 2, X, 3 * X[:, 0] + X[:, 4], {"include": [0]}) == [0, 4]


def test_keeping_most_columns_drops_the_useless_ones():
    X = np.random.default_rng(0).normal(size=(100, 60))
    assert top(Ridge(), 54, X, X[:, :54].sum(axis=1)) == list(range(54))


def test_a_structured_target_is_ranked_by_its_fields():
    X = np.random.default_rng(0).normal(size=(200, 10))

    class OnTime(KNeighborsRegressor):
        def fit(self, X, y):
            return super().fit(X, y["time"])

        def score(self, X, y):
            return super().score(X, y["time"])

    y = np.rec.fromarrays([np.ones(200, bool), X[:, 3] + X[:, 8]], names="event,time")
    assert top(OnTime(), 2, X, y) == [3, 8]


def test_a_missing_value_can_be_the_signal():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 20)), rng.random(300) < 0.5
    X[:, 11] = np.where(y, np.nan, 1)
    assert top(HistGradientBoostingClassifier(max_iter=3), 1, X, y, {"cv": 2}) == [11]
