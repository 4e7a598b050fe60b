import gc
import pickle
import random
import weakref
from itertools import product

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import f_classif
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from skl_sls import SLS4CFFSelector

X, y = load_wine(return_X_y=True)


def selector(estimator=None, **options):
    defaults = {"cv": 3, "max_evals": 20, "random_state": 0}
    return SLS4CFFSelector(estimator or GaussianNB(), **defaults | options)


def real_score(mask, table=X):
    return cross_val_score(GaussianNB(), table[:, mask], y, cv=3).mean()


@pytest.mark.parametrize("accelerate", [False, True])
def test_a_small_search_finds_what_brute_force_does(accelerate):
    table = X[:, 2:6]
    fitted = selector(size_penalty=0, accelerate=accelerate).fit(table, y)
    masks = [list(bits) for bits in product([False, True], repeat=4) if any(bits)]
    best = max(masks, key=lambda mask: real_score(mask, table))
    assert (fitted.support_.tolist(), fitted.stop_reason_) == (best, "exhausted")
    assert fitted.best_score_ == pytest.approx(real_score(best, table), abs=1e-12)


def test_the_history_has_each_subset_once_with_its_real_score():
    fitted = selector().fit(X, y)
    masks = [fitted.get_subset(row) for row in range(fitted.n_evals_)]
    assert len({mask.tobytes() for mask in masks}) == len(fitted.history_) == 20
    np.testing.assert_allclose(fitted.history_["score"], list(map(real_score, masks)), atol=1e-9)
    assert fitted.history_["n_features"].tolist() == [mask.sum() for mask in masks]


@pytest.mark.parametrize("init", ["auto", "uniform", f_classif, [0, 1, 2]])
def test_no_subset_leaves_the_size_bounds(init):
    fitted = selector(min_features=3, max_features=4, init=init, max_evals=60).fit(X, y)
    assert set(fitted.history_["n_features"]) == {3, 4}


def test_a_large_size_penalty_leaves_one_feature():
    assert selector(size_penalty=1, max_evals=60).fit(X, y).support_.sum() == 1


@pytest.mark.parametrize("limit", [{"exclude": range(2, 13)}, {"max_features": 2}])
def test_with_nothing_to_choose_the_included_columns_are_scored(limit):
    fitted = selector(include=[0, 1], **limit).fit(X, y)
    assert fitted.history_["n_features"].tolist() == [2]
    assert (fitted.get_support(indices=True).tolist(), fitted.n_evals_) == ([0, 1], 1)
    assert fitted.best_score_ == pytest.approx(real_score([0, 1]), abs=1e-12)


def test_a_seed_fixes_the_estimator_the_splitter_and_the_walk():
    def scores(seed):
        fitted = selector(ExtraTreeClassifier(), cv=ShuffleSplit(2), random_state=seed).fit(X, y)
        return fitted.history_["score"].fillna(-1).tolist()

    assert scores(1) == scores(1) != scores(2)


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0), np.random.default_rng(0)])
def test_fit_changes_neither_its_arguments_nor_global_random_state(seed):
    unfitted = selector(
        DecisionTreeClassifier(), cv=ShuffleSplit(2), random_state=seed, include=[0]
    )
    table, weights = X.copy(), np.ones(len(y))

    def state():
        generators = np.random.get_state(), random.getstate()  # noqa: NPY002
        return pickle.dumps([generators, unfitted.get_params(), table, weights])

    before = state()
    unfitted.fit(table, y, sample_weight=weights)
    assert state() == before


@pytest.mark.parametrize("estimator", [GaussianNB(), KNeighborsClassifier(), ExtraTreeClassifier()])
def test_no_training_data_is_kept(estimator):
    table = np.random.default_rng(0).normal(size=(len(y), 3))
    fitted = selector(estimator).fit(table, y)
    assert table[0, 0].tobytes() not in pickle.dumps(fitted)
    reference = weakref.ref(table)
    del table
    gc.collect()
    assert reference() is None


def test_a_pickled_selector_keeps_its_results():
    fitted = selector(feature_groups=[[0, 5]]).fit(X, y)
    loaded = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(loaded.transform(X), X[:, fitted.support_])
    np.testing.assert_array_equal(loaded.get_subset(7), fitted.get_subset(7))
    assert loaded.history_.equals(fitted.history_)


def test_a_grid_search_tunes_the_selector_in_a_pipeline():
    grid = {"sls4cffselector__max_features": [1, 6]}
    search = GridSearchCV(make_pipeline(selector(), GaussianNB()), grid, cv=3).fit(X, y)
    assert search.best_params_ == {"sls4cffselector__max_features": 6}
    support = search.best_estimator_[0].support_
    expected = GaussianNB().fit(X[:, support], y).predict(X[:, support])
    np.testing.assert_array_equal(search.predict(X), expected)


def test_a_fit_that_raises_leaves_the_selector_unfitted():
    unfitted = selector(GaussianNB(var_smoothing=-1))
    with pytest.raises(ValueError, match="failed on all") as raised:
        unfitted.fit(X, y)
    assert "var_smoothing" in str(raised.value.__cause__)
    with pytest.raises(NotFittedError):
        unfitted.transform(X)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("noise_prob", 1.5),
        ("restart_prob", -0.1),
        ("greedy", "hard"),
        ("init", "best"),
        ("neighborhood", 0),
        ("size_penalty", -1),
        ("cost_model", "fast"),
        ("max_evals", 0),
        ("max_time", -1),
        ("patience", 0),
        ("target_score", "high"),
        ("accelerate", "yes"),
        ("callback", 3),
        ("random_state", "seed"),
        ("min_features", 14),
        ("scoring", "acuracy"),
        ("cv", 1),
    ],
)
def test_a_bad_parameter_is_named_with_its_value(name, value):
    with pytest.raises((TypeError, ValueError), match=f"{name}.*{value}"):
        selector(**{name: value}).fit(X, y)
