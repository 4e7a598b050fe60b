"""The selector's constraints, against checks that are written with pandas and scikit-learn."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    HuberRegressor,
    LinearRegression,
    LogisticRegression,
    Ridge,
    SGDClassifier,
)
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler

from skl_sls import SelectedModel, SLS4CFFSelector
from skl_sls.constraints import AtMost, CoefficientSigns, MaxCorrelation, MaxVIF, Requires

X, y = load_diabetes(return_X_y=True, as_frame=True)


def strongest(table, method="pearson"):
    matrix = table.corr(method, numeric_only=True).abs().fillna(0).to_numpy()
    return np.triu(matrix, 1).max()


def largest_vif(table):
    table = table.fillna(table.mean())
    if table.shape[1] == 1:
        return 1
    rests = ((table.drop(columns=name), table[name]) for name in table)
    return max(1 / (1 - LinearRegression().fit(*data).score(*data)) for data in rests)


def signs_agree(table, target):
    coefficients = LinearRegression().fit(table, target).coef_
    return (coefficients * table.corrwith(target) >= 0).all()


def has_one_serum(names):
    return any(name in ("s1", "s2") for name in names)


def both_or_neither(names):
    return ("age" in names) == ("bmi" in names)


#: Each rule, with an independent test of a list of names.
RULES = [
    (MaxCorrelation(0.42), lambda names: strongest(X[names]) <= 0.42),
    (MaxCorrelation(0.4, "spearman"), lambda names: strongest(X[names], "spearman") <= 0.4),
    (MaxVIF(1.4), lambda names: largest_vif(X[names]) <= 1.4),
    (CoefficientSigns(), lambda names: signs_agree(X[names], y)),
    (
        Requires({"bmi": ["s2", "sex"]}),
        lambda names: "bmi" not in names or {"s2", "sex"} <= set(names),
    ),
    (AtMost(1, ["bmi", "bp", "s5"]), lambda names: len({"bmi", "bp", "s5"} & set(names)) <= 1),
    (has_one_serum, has_one_serum),
    (both_or_neither, both_or_neither),
]


def chosen(selector):
    return selector.get_feature_names_out().tolist()


def offered(selector):
    """Yield every subset that a fitted selector offers."""
    yield chosen(selector)
    yield from map(list, selector.front_["features"])
    if selector.feature_prices is not None:
        yield from map(list, selector.price_front_["features"])
    for size in ("best", "one_se", *range(1, selector.n_features_in_ + 1)):
        try:
            yield chosen(selector.reselect(size))
        except ValueError:
            continue


@pytest.mark.parametrize(("rule", "holds"), RULES)
def test_a_rule_holds_for_all_that_is_offered(rule, holds):
    free = SLS4CFFSelector(LinearRegression(), random_state=0).fit(X, y)
    assert not all(map(holds, offered(free)))
    selector = clone(free).set_params(constraints=[rule]).fit(X, y)
    subsets = list(offered(pickle.loads(pickle.dumps(selector))))
    assert all(map(holds, subsets))
    assert len(set(map(len, subsets))) >= 3
    assert selector.unseen_score_ > 0.3


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (LGBMRegressor(n_estimators=15, verbose=-1, n_jobs=1), {"max_features": 3}),
        (KNeighborsRegressor(15), {"include": ["s6"], "min_features": 3}),
        (Ridge(0.1), {"feature_prices": np.arange(10), "max_price": 16}),
        (Ridge(0.1), {"feature_groups": [["s1", "age"]], "tolerance": 0.2, "n_jobs": 2}),
        (Ridge(0.1), {"init": "uniform", "neighborhood": "full", "max_evals": 25}),
        (Ridge(0.1), {"init": ["s1"], "max_evals": 25}),
    ],
)
def test_rules_hold_with_other_models_and_settings(model, options):
    rules, tests = zip(*(RULES[i] for i in (0, 5, 6)), strict=True)
    options = {"constraints": rules, "cv": 3, "random_state": 0, **options}
    selector = SLS4CFFSelector(model, **options).fit(X, y)
    scored = [X.columns[selector.get_subset(row)].tolist() for row in selector.history_.index]
    assert all(holds(names) for names in (*offered(selector), *scored) for holds in tests)


NARROW = X[["age", "sex", "bmi", "bp", "s1", "s2", "s5"]]
SUBSETS = [list(names) for size in range(1, 8) for names in combinations(NARROW, size)]


@pytest.fixture(scope="module")
def brute_force():
    scores = [cross_val_score(LinearRegression(), X[names], y, cv=2).mean() for names in SUBSETS]
    return np.array(scores), np.array([[holds(names) for names in SUBSETS] for _, holds in RULES])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    numbers=st.lists(st.integers(0, len(RULES) - 1), min_size=1, max_size=4, unique=True),
    least=st.integers(1, 4),
    span=st.integers(0, 3),
)
def test_no_penalty_gives_the_exhaustive_optimum(brute_force, numbers, least, span):
    scores, obeys = brute_force
    allowed = obeys[numbers].all(axis=0) & [least <= len(one) <= least + span for one in SUBSETS]
    selector = SLS4CFFSelector(
        LinearRegression(),
        cv=2,
        constraints=[RULES[number][0] for number in numbers],
        min_features=least,
        max_features=least + span,
        size_penalty=0,
        random_state=0,
    )
    if allowed.any():
        assert selector.fit(NARROW, y).best_score_ == pytest.approx(scores[allowed].max())
    else:
        with pytest.raises(ValueError, match="No subset was found"):
            selector.fit(NARROW, y)


@pytest.mark.parametrize(
    ("options", "named", "left_out"),
    [
        (
            {"constraints": [MaxVIF(50), MaxCorrelation(0.5)], "include": ["s1", "s2"]},
            ["MaxCorrelation", "'s1', 's2'"],
            ["MaxVIF", "min_features"],
        ),
        (
            {"constraints": [MaxCorrelation(0.1)], "min_features": 5, "max_features": 7},
            ["MaxCorrelation", "min_features=5"],
            ["max_features"],
        ),
        (
            {"constraints": [MaxVIF(9), has_one_serum, AtMost(0, ["s1", "s2"])]},
            ["has_one_serum", "AtMost"],
            ["MaxVIF"],
        ),
    ],
)
def test_the_error_names_the_rules_that_conflict(options, named, left_out):
    with pytest.raises(ValueError, match="No subset was found") as caught:
        SLS4CFFSelector(Ridge(), **options).fit(X, y)
    assert [part in str(caught.value) for part in named + left_out] == (
        [True] * len(named) + [False] * len(left_out)
    )


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (RandomForestRegressor(3), {"constraints": [CoefficientSigns()]}, "has no coef_"),
        (Ridge(), {"constraints": [MaxVIF]}, "list of rules"),
        (Ridge(), {"constraints": [Requires({"bmi": "bpp"})]}, "Requires has 'bpp'"),
        (Ridge(), {"constraints": [lambda names: None]}, "must return True or False"),
        (Ridge(), {"constraints": [MaxVIF(2)], "init": ["s1", "s2"]}, "breaks MaxVIF"),
    ],
)
def test_bad_constraints_are_refused(model, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SLS4CFFSelector(model, **options).fit(X, y)


def test_signs_are_refused_for_three_classes():
    with pytest.raises(ValueError, match="two classes, and y has 3"):
        SLS4CFFSelector(LogisticRegression(), constraints=CoefficientSigns()).fit(
            *load_wine(return_X_y=True)
        )


def messy(n_rows=600):
    """A table in which `echo` helps only with the wrong sign, and `twin` repeats `debt`."""
    rng = np.random.default_rng(0)
    risk, error, age = rng.normal(size=(3, n_rows))
    table = pd.DataFrame({"debt": risk + error, "echo": error + 0.3 * risk, "age": age})
    table["twin"] = (table["debt"] + 0.3 * rng.normal(size=n_rows)).mask(rng.random(n_rows) < 0.3)
    table["town"] = rng.choice(["a", "b", "c"], n_rows)
    odds = 2 * risk - age + 2 * (table["town"] == "a")
    return table, np.where(odds + rng.logistic(size=n_rows) > 0, "late", "good")


def scorecard():
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer(
        (OneHotEncoder(), ["town"]), (numbers, ["twin", "age", "echo", "debt"])
    )
    return make_pipeline(prepare, LogisticRegression())


@pytest.mark.parametrize(
    ("signs", "expected"),
    [
        (None, ["debt", "age", "town"]),
        (1, ["debt", "town"]),
        ({"age": 1}, ["debt", "echo", "town"]),
    ],
)
def test_signs_behind_a_pipeline_with_categories_and_missing_values(signs, expected):
    rules = [CoefficientSigns(signs), MaxCorrelation(0.9), AtMost(0, "twin")]
    selector = SLS4CFFSelector(scorecard(), scoring="neg_log_loss", constraints=rules, cv=3)
    assert chosen(selector.set_params(random_state=0).fit(*messy(1500))) == expected


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlations_with_missing_values_are_those_of_pandas(method):
    table, target = messy()
    limit = table["debt"].corr(table["twin"], method)
    options = {"include": ["debt", "twin"], "cv": 2, "random_state": 0}
    selector = SLS4CFFSelector(scorecard(), **options)
    selector.set_params(constraints=[MaxCorrelation(limit + 1e-9, method)]).fit(table, target)
    with pytest.raises(ValueError, match="MaxCorrelation"):
        selector.set_params(constraints=[MaxCorrelation(limit - 1e-9, method)]).fit(table, target)


def test_every_kind_of_table_gives_the_same_columns():
    rules = [MaxCorrelation(0.5), MaxVIF(1.5), CoefficientSigns()]
    selector = SLS4CFFSelector(Ridge(0.01), constraints=rules, random_state=0)
    expected = selector.fit(X, y).support_.tolist()
    for table in X.to_numpy(), sparse.csr_array(X), pl.from_pandas(X):
        assert selector.fit(table, y).support_.tolist() == expected


def test_a_fold_goes_by_its_own_training_rows():
    """Two columns are alike in the first fold's training rows alone."""
    rng = np.random.default_rng(0)
    table = rng.normal(size=(400, 6))
    table[200:, 1] = table[200:, 0] + 0.5 * table[200:, 1]
    target = table[:, 0] + table[:, 1] + 0.1 * rng.normal(size=400)
    options = {"cv": KFold(2), "max_features": 2, "random_state": 0}
    free = SLS4CFFSelector(Ridge(), **options).fit(table, target)
    ruled = SLS4CFFSelector(Ridge(), constraints=[MaxCorrelation(0.7)], **options)
    assert ruled.fit(table, target).reselect(2).get_support(indices=True).tolist() == [0, 1]
    assert free.unseen_score_ > 0.98
    assert ruled.unseen_score_ < 0.8


def planted(n_columns=20, n_rows=600):
    """The target is the sum of the first four columns, and noise."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("c")
    return table, table.iloc[:, :4].sum(axis=1) + 0.5 * rng.normal(size=n_rows)


def select(model, table, target, rules, params=None, **options):
    selector = SLS4CFFSelector(model, constraints=rules, cv=3, random_state=0, **options)
    return selector.fit(table, target, **params or {})


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (Ridge(), {}),
        (LGBMRegressor(n_estimators=20, learning_rate=0.3, verbose=-1, n_jobs=1), {}),
        (HuberRegressor(), {"size_penalty": 0}),
    ],
)
def test_a_total_gives_way_to_the_parts_that_it_shuts_out(model, options):
    table, target = planted(5)
    table["c4"] = table.iloc[:, :4].sum(axis=1) + 1.5 * table["c4"]
    selector = select(model, table, target, MaxCorrelation(0.3), **options)
    assert chosen(selector) == ["c0", "c1", "c2", "c3"]
    assert selector.unseen_score_ == pytest.approx(selector.best_score_, abs=0.03)


@pytest.mark.parametrize(
    ("rule", "extra"),
    [
        (lambda names: len({"c0", "c1", "c2"} & set(names)) in (0, 3), 0),
        (lambda names: {"c57", "c38"} <= set(names), 2),
        (lambda names: all(any(name.startswith(f"c{n}") for name in names) for n in (4, 5, 6)), 3),
    ],
)
def test_a_function_that_asks_for_columns_gets_them_beside_the_useful_ones(rule, extra):
    table, target = planted(70)
    selector = select(Ridge(), table, target, rule, max_features=8)
    assert rule(chosen(selector))
    assert selector.support_[:4].all()
    assert selector.support_.sum() <= 5 + extra
    whole = cross_val_score(Ridge(), table, target, cv=3).mean()
    assert selector.all_features_score_ == pytest.approx(whole)


@pytest.mark.parametrize("cause", ["category", "sentinel", "weights", "mixing"])
def test_a_sign_is_the_models_own_where_raw_numbers_say_otherwise(cause):
    (table, target), model, params = planted(6), Ridge(), {}
    rng = np.random.default_rng(1)
    if cause in ("category", "mixing"):
        table["c5"] = rng.choice(["a", "b"], len(table))
        table["c0"] += 3 * (table["c5"] == "a")
        target -= 6 * (table["c5"] == "a")
        encode = make_column_transformer((OneHotEncoder(), ["c5"]), remainder="passthrough")
        model = make_pipeline(encode, *[PCA()] * (cause == "mixing"), model)
    elif cause == "sentinel":
        table.loc[target.nsmallest(6).index, "c0"] = 9999
        model = make_pipeline(QuantileTransformer(n_quantiles=50), model)
    else:
        params = {"sample_weight": np.where(table.index % 3, 0.01, 1)}
        target -= 2 * table["c0"] * (table.index % 3 > 0)
    assert select(model, table, target, CoefficientSigns({"c0": 1}), params).support_[:4].all()


def test_the_shipped_model_has_the_signs_that_were_tested():
    table, target = planted(12, 200)
    options = {"constraints": CoefficientSigns(1), "min_features": 7, "cv": 2, "max_evals": 1}
    for seed in range(3):
        selector = SLS4CFFSelector(SGDClassifier(), random_state=seed, **options)
        assert (SelectedModel(selector).fit(table, target > 0).estimator_.coef_ >= 0).all()


def test_a_group_that_can_never_be_selected_is_named():
    table, target = planted(5)
    table["c5"] = -table["c4"]
    with pytest.warns(UserWarning, match="'pair' breaks MaxVIF"):
        select(Ridge(), table, target, MaxVIF(5), feature_groups={"pair": ["c4", "c5"]})


def test_a_search_among_forbidden_subsets_ends():
    table = np.random.default_rng(0).normal(size=(60, 40))
    options = {"init": "uniform", "neighborhood": "full", "max_evals": 100, "random_state": 0}
    selector = SLS4CFFSelector(Ridge(), constraints=[lambda names: names == ["x7"]], **options)
    assert chosen(selector.fit(table, table[:, 0])) == ["x7"]


def test_a_resumed_fit_gives_the_same_result(tmp_path):
    rules = [MaxCorrelation(0.5), CoefficientSigns(), has_one_serum]
    path = tmp_path / "run.jsonl"
    selector = SLS4CFFSelector(Ridge(0.1), constraints=rules, max_features=3, checkpoint=path)
    expected = selector.set_params(random_state=0).fit(X, y).curve_, chosen(selector)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    resumed = clone(selector).fit(X, y)
    pd.testing.assert_frame_equal(resumed.curve_, expected[0])
    assert chosen(resumed) == expected[1]
    with pytest.raises(ValueError, match="constraints"):
        selector.set_params(constraints=[MaxCorrelation(0.6), *rules[1:]]).fit(X, y)
