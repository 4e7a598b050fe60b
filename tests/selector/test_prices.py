import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from lightgbm import LGBMRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from skl_sls import SLS4CFFSelector, assess

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(300, 6)), columns=list("abcdef"))
X["b"] = X["a"] + 0.02 * X["b"]  # A cheap stand-in.
y = 3 * X["a"] + 2 * X["c"] + X["d"] + 0.5 * X["e"] + 0.3 * rng.normal(size=300)
PRICES = {"a": 10, "b": 1, ("c", "d"): 4, "e": 2.5}
BOOSTER = LGBMRegressor(n_estimators=20, learning_rate=0.3, num_leaves=6, n_jobs=1, verbose=-1)
SUBSETS = [tuple(X.columns[list(bits)]) for bits in product([False, True], repeat=6) if any(bits)]


def fit(model=None, **options):
    options = {"feature_prices": PRICES, "cv": 3, "random_state": 0} | options
    return SLS4CFFSelector(model or Ridge(), **options).fit(X, y)


def price_of(names, prices=PRICES):
    return sum(price for key, price in prices.items() if set(key) & set(names))


def scored(selector):
    return [tuple(X.columns[selector.get_subset(row)]) for row in range(selector.n_evals_)]


@pytest.fixture(scope="module")
def scores():
    table = X.to_numpy()
    masks = {names: X.columns.isin(names) for names in SUBSETS}
    return {
        k: cross_val_score(Ridge(), table[:, mask], y, cv=3).mean() for k, mask in masks.items()
    }


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    st.dictionaries(
        st.lists(st.sampled_from("abcdef"), min_size=1, max_size=3, unique=True).map(tuple),
        st.sampled_from([0, 1, 2, 3, 5]),
        min_size=3,
    ),
    st.integers(0, 9),
    st.integers(1, 3),
    st.sampled_from([[], ["e"]]),
    st.sampled_from(["auto", "uniform"]),
)
def test_the_best_subset_within_the_limit_is_brute_forces(scores, prices, limit, least, kept, init):
    options = {"feature_prices": prices, "max_price": limit, "min_features": least, "init": init}
    allowed = [
        names
        for names in SUBSETS
        if price_of(names, prices) <= limit and len(names) >= least and set(kept) <= set(names)
    ]
    if not allowed:
        with pytest.raises(ValueError, match=f"No subset meets max_price={limit}"):
            fit(include=kept, **options)
        return
    selector = fit(include=kept, size_penalty=0, **options)
    assert set(scored(selector)) <= set(allowed)
    assert selector.best_score_ == pytest.approx(max(scores[names] for names in allowed))
    assert selector.price_ == price_of(selector.get_feature_names_out(), prices)


def test_the_price_front_is_what_no_cheaper_subset_equals(scores):
    selector = fit(size_penalty=0)
    expected = []
    for names in sorted(SUBSETS, key=lambda names: (price_of(names), -scores[names])):
        if not expected or scores[names] > scores[expected[-1]]:
            expected.append(names)
    front = selector.price_front_
    assert front["features"].tolist() == expected
    assert front["price"].tolist() == [price_of(names) for names in expected]
    within = [names for names in expected if price_of(names) <= 6][-1]
    loaded = pickle.loads(pickle.dumps(selector))
    assert tuple(loaded.reselect(max_price=6).get_feature_names_out()) == within
    assert loaded.price_ == price_of(within)


@pytest.mark.parametrize("model", [Ridge(), BOOSTER], ids=["ridge", "booster"])
@pytest.mark.parametrize("limit", [{"max_price": 5}, {"tolerance": 0.05}])
def test_a_cheap_stand_in_and_a_bundle_are_used(model, limit):
    selector = fit(model, **limit)
    assert set(selector.get_feature_names_out()) - {"f"} == set("bcd")
    assert selector.price_ == 5
    assert max(map(price_of, scored(selector))) <= limit.get("max_price", np.inf)


def test_a_tolerance_can_be_chosen_afterwards():
    selector = fit()
    assert selector.reselect(tolerance=0.05).price_ == 5 < selector.reselect("fit").price_


def test_every_form_of_prices_means_the_same():
    listed = [10, 1, 2, 2, 2.5, 0]
    forms = listed, np.array(listed), pd.Series(listed, X.columns)[::-1], dict(enumerate(listed))
    fronts = [fit(feature_prices=form, max_evals=12).price_front_ for form in forms]
    assert all(front.equals(fronts[0]) for front in fronts)


def test_a_group_costs_its_columns_or_its_own_price():
    groups = {"feature_groups": {"lab": ["c", "d"]}, "include": ["c"], "max_features": 1}
    assert fit(feature_prices={"c": 1, "d": 2}, **groups).price_ == 3
    assert fit(feature_prices={"lab": 7}, **groups).price_ == 7


def test_a_limit_is_met_despite_rounding():
    prices = dict.fromkeys("abdef", 9) | {"b": 0.1, "c": 0.2}
    assert fit(feature_prices=prices, max_price=0.3).get_feature_names_out().tolist() == ["b", "c"]


def test_a_journal_serves_another_limit_and_assess_keeps_to_it(tmp_path):
    fit(BOOSTER, max_price=3, checkpoint=tmp_path / "run", max_evals=4)
    resumed = fit(BOOSTER, max_price=5, checkpoint=tmp_path / "run", max_evals=4)
    assert scored(resumed) == scored(fit(BOOSTER, max_price=5, max_evals=4))
    supports = assess(fit(max_price=5), X, y).supports
    assert all(price_of(X.columns[row]) == 5 for row in supports.to_numpy())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feature_prices": {"a": -1}}, "-1 for 'a'"),
        ({"feature_prices": [1, 1, np.nan, 1, 1, 1]}, "nan for 'c'"),
        ({"feature_prices": {"a": None}}, "None for 'a'"),
        ({"feature_prices": {("a", "bb"): 1}}, "'bb', which is not a column"),
        ({"feature_prices": [1, 2]}, "each of the 6 columns"),
        ({"feature_prices": pd.Series([1, 2], ["a", "a"])}, "several prices for 'a'"),
        ({"feature_prices": None, "max_price": 3}, "needs feature_prices"),
        ({"max_price": -1}, "max_price must be"),
        ({"max_price": 9, "include": ["a"]}, "the price 10"),
        (
            {"feature_prices": {"a": 2}, "include": ["a"], "min_features": 4, "max_price": 1},
            "price 2",
        ),
        ({"max_price": 9, "init": ["a"]}, "the price 10"),
    ],
)
def test_bad_prices_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit(**options)


def test_what_needs_prices_says_so():
    selector = fit(feature_prices=None, max_evals=1)
    assert not hasattr(selector, "price_")
    with pytest.raises(ValueError, match="feature_prices"):
        selector.reselect(max_price=3)
    with pytest.raises(ValueError, match="exactly one"):
        selector.reselect(2, tolerance=0.1)


def test_a_series_goes_by_labels_that_are_numbers():
    prices = pd.Series([100, 1, 1, 1, 1, 1], index=range(5, -1, -1))
    selector = SLS4CFFSelector(Ridge(), feature_prices=prices, max_price=5, random_state=0)
    assert not selector.fit(X.set_axis(prices.index, axis=1), y).support_[0]


def test_every_subset_of_the_price_front_has_a_score_to_expect():
    selector = fit()
    for price, score in selector.price_front_[["price", "score"]].to_numpy():
        if score > 0.5:
            assert selector.reselect(max_price=price).unseen_score_ == pytest.approx(score, abs=0.3)
