import numpy as np
import pytest
from scipy import sparse
from scipy.stats import pearsonr
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import f_classif
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

from skl_sls.evaluation._problem import make_problem
from skl_sls.strategy import _ranking
from skl_sls.strategy._forest import importances


def rank(estimator, X, y):
    return _ranking.rank_columns(make_problem(estimator, X, y), np.random.default_rng(0)).order


def test_importances_follow_scikit_learns_forest():
    # Continuous columns: on a few distinct values the two draw their cuts quite differently.
    X, y = make_classification(1500, 30, n_informative=15, n_classes=4, random_state=0)
    theirs = ExtraTreesClassifier(30, min_samples_split=10, random_state=0).fit(X, y)
    ones = np.ones(len(y), np.float32)
    ours = importances(X.astype(np.float32), y, ones, 30, np.random.default_rng(0))
    assert pearsonr(ours, theirs.feature_importances_)[0] > 0.95


def test_a_separating_column_is_credited_with_the_whole_squared_error():
    y = np.arange(100) % 2
    X = np.column_stack([y, np.zeros(100)]).astype(np.float32) - 0.5
    gains = importances(X, y, np.ones(100, np.float32), 2000, np.random.default_rng(0))
    # A cut between two rows separates nothing when both have the larger value: one time in four.
    assert gains == pytest.approx([0.75 * 50, 0], rel=0.05)


def test_columns_that_matter_only_together_come_first():
    X = np.random.default_rng(0).normal(size=(600, 60))
    y = X[:, 7] * X[:, 40] > 0
    assert set(np.argsort(-f_classif(X, y)[0])[:2]) != {7, 40}
    assert set(rank(GaussianNB(), X, y)[:2]) == {7, 40}


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, lambda X: X * 1e-6 + 1e6])
def test_regression_in_any_form(form):
    X, y = make_friedman1(500, 40, random_state=0)
    order = rank(Ridge(), form(X), y)
    assert sorted(order) == list(range(40))
    assert set(order[:5]) == set(range(5))


def test_the_forest_gets_the_best_columns_by_f_when_not_all_fit(monkeypatch):
    X = np.random.default_rng(0).normal(size=(90, 50))
    y = np.repeat([0, 1, 2], [10, 30, 50])
    monkeypatch.setattr(_ranking, "_MAX_CELLS", 90 * 10)
    expected = np.argsort(-f_classif(X, y)[0])
    assert rank(GaussianNB(), X, y)[10:].tolist() == expected[10:].tolist()
