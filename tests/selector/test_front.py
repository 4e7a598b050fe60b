import copy
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import sem
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB

from skl_sls import SLS4CFFSelector
from skl_sls._data._feature_map import make_feature_map
from skl_sls._selector._front import Front
from skl_sls.search import maximize

X, y = load_wine(return_X_y=True, as_frame=True)
X = X[["alcohol", "ash", "magnesium", "flavanoids", "proline"]]
EXHAUSTIVE = {"noise_prob": 0.5, "restart_prob": 0.5, "init": "uniform", "max_evals": 100}


def fit(table=X, **settings):
    return SLS4CFFSelector(GaussianNB(), random_state=0, **EXHAUSTIVE, **settings).fit(table, y)


@pytest.fixture(scope="module")
def brute_force():
    """The folds' scores for each subset."""
    return {
        names: cross_val_score(GaussianNB(), X[list(names)].to_numpy(), y, scoring="neg_log_loss")
        for size in range(1, 6)
        for names in combinations(X.columns, size)
    }


@pytest.fixture(scope="module")
def fitted():
    return fit(scoring="neg_log_loss", size_penalty=0.2)


@pytest.fixture
def selector(fitted):
    return copy.copy(fitted)


def best_of(brute_force, size=None):
    subsets = (names for names in brute_force if size in (None, len(names)))
    return max(subsets, key=lambda names: brute_force[names].mean())


def test_the_front_is_the_best_subset_of_each_size(selector, brute_force):
    front = selector.front_
    expected = [best_of(brute_force, size) for size in range(1, 6)]
    assert front["n_features"].tolist() == [1, 2, 3, 4, 5]
    assert front["features"].tolist() == expected
    assert front["score"].tolist() == pytest.approx([brute_force[s].mean() for s in expected])
    assert front["spread"].tolist() == pytest.approx([brute_force[s].std() for s in expected])


def test_the_index_of_the_front_is_the_row_of_the_history(selector):
    names = [tuple(X.columns[selector.get_subset(row)]) for row in selector.front_.index]
    assert names == selector.front_["features"].tolist()


@pytest.mark.parametrize("size", [1, 3, np.int64(5)])
def test_reselect_moves_to_a_size(selector, brute_force, size):
    expected = best_of(brute_force, size)
    assert tuple(selector.reselect(size).transform(X)) == expected
    assert selector.best_score_ == pytest.approx(brute_force[expected].mean())
    assert selector.history_["score"][selector.best_index_] == selector.best_score_


def test_best_ignores_the_penalty(selector, brute_force):
    assert tuple(selector.transform(X)) != best_of(brute_force)
    assert tuple(selector.reselect("best").transform(X)) == best_of(brute_force)


def test_one_se_is_the_smallest_within_a_standard_error(selector, brute_force):
    top = brute_force[best_of(brute_force)]
    size = min(len(s) for s, folds in brute_force.items() if folds.mean() >= top.mean() - sem(top))
    assert 1 < size < len(best_of(brute_force))
    assert tuple(selector.reselect("one_se").transform(X)) == best_of(brute_force, size)


def test_fit_goes_back(selector, fitted):
    selector.reselect(5).reselect("fit")
    assert selector.support_.tolist() == fitted.support_.tolist() != [True] * 5
    assert selector.best_score_ == fitted.best_score_


def test_sizes_count_a_group_once_and_count_included_columns():
    front = fit(X.to_numpy(), include=[0], feature_groups=[[1, 2, 3]], exclude=[4]).front_
    assert front["n_features"].tolist() == [1, 2]
    assert front["features"].tolist() == [("x0",), ("x0", "x1", "x2", "x3")]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (9, "n_features=9 is not among the sizes 1 to 5"),
        (0, "n_features=0 is not among"),
        (10**30, "sizes 1 to 5"),
        ("smallest", "'one_se', 'best' or 'fit', got 'smallest'"),
        (2.0, "got 2.0"),
        (True, "got True"),
        (np.array([1, 2]), "got array"),
    ],
)
def test_a_bad_choice_is_named_and_changes_nothing(selector, fitted, rule, message):
    with pytest.raises(ValueError, match=message):
        selector.reselect(rule)
    assert selector.best_index_ == fitted.best_index_


def test_one_fold_has_no_standard_error():
    with pytest.raises(ValueError, match="only one fold"):
        fit(cv=ShuffleSplit(1)).reselect("one_se")


def test_there_is_no_front_before_fit():
    with pytest.raises(NotFittedError):
        SLS4CFFSelector(GaussianNB()).reselect(1)
    assert not hasattr(SLS4CFFSelector(GaussianNB()), "front_")


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, np.nan]), min_size=15, max_size=15), st.data())
def test_ties_failures_and_any_chosen_row(table, data):
    scores = np.array([0.0, *table])
    result = maximize(lambda bits: scores[bits @ [1, 2, 4, 8]], 4, restart_prob=0.5, random_state=0)
    scored = result.history.dropna(subset="score")
    chosen = data.draw(st.sampled_from(scored.index.tolist()))
    front = Front(result._record, make_feature_map(4, None), chosen)
    expected = scored.groupby("n_features")["score"].idxmax()
    size = scored["n_features"][chosen]
    if scored["score"][chosen] == scored["score"][expected[size]]:
        expected[size] = chosen
    assert front.rows.tolist() == expected.tolist()
