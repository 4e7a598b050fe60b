"""The boosted stand-in: its kernel, and what it finds in tables of each kind."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

from skl_sls import SLS4CFFSelector
from skl_sls.strategy.stand_in._boosting import Rows, Trees, boost

SMALL = {"n_estimators": 10, "num_leaves": 6, "learning_rate": 0.4, "n_jobs": 1, "verbose": -1}
BOOSTER, TREE, N = LGBMRegressor(**SMALL), DecisionTreeRegressor(max_depth=5), 900


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.normal(size=(N, 6)), columns=list("abcdef"))


def fit(model, X, y, params=None, **options):
    selector = SLS4CFFSelector(model, **{"cv": 2, "random_state": 0} | options)
    return selector.fit(X, y, **params or {})


def kept(*arguments, **options):
    return "".join(fit(*arguments, **options).get_feature_names_out())


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("binary", [False, True])
def test_boosted_trees_are_those_of_a_plain_recursion(rng, binary, depth):
    table, train = rng.integers(0, 4, (10, N), dtype=np.uint8), np.arange(N) < 600
    y = 2.0 * (table[9] > 1) + (table[2] > 0) + table[4] * (table[0] > 1) + rng.normal(size=N) - 2.5
    y, w, raw = (y > 0) * 1.0 if binary else y, rng.uniform(0.5, 1.5, N), np.zeros(N)
    rows = Rows(table, *map(np.float32, ([y], [raw], w)), np.uint8(~train), binary, np.full(10, 3))
    gains, found = boost(rows, Trees(3, 0.5, depth, luck=0), rng, np.ones(10))
    ridge = 1 if binary else 20

    def leaves(node, g, h, levels):
        def merit(parts):
            return sum((part @ g) ** 2 / (part @ h + ridge) for part in parts)

        splits = [(node & (row <= cut), node & (row > cut)) for row in table for cut in range(3)]
        # A leaf holds as much as four average rows.
        splits = [s for s in splits if min(part @ h for part in s) >= 4 * h[train].mean()]
        best = max([[node], *splits * bool(levels)], key=merit)
        if len(best) == 1:
            return node * (node @ g) / (node @ h + ridge)
        return sum(leaves(part, g, h, levels - 1) for part in best)

    for _ in range(3):
        p = expit(raw) if binary else raw
        g, h = train * w * (y - p), train * w * (p * (1 - p) if binary else 1)
        raw = raw + 0.5 * leaves(np.ones(N, dtype=bool), g, h, depth)
    np.testing.assert_allclose(found[0], raw, atol=1e-3)
    assert gains[1].argmax() in (9, 0)


@pytest.mark.parametrize("kind", ["identity", "log", "logistic", "classes"])
def test_a_column_that_the_offset_explains_is_passed_over(rng, X, kind):
    offset, raw = 2 * X["a"].to_numpy(), (2 * X["a"] + X["e"]).to_numpy()
    model, y = BOOSTER, raw
    if kind == "log":
        model, y = LGBMRegressor(objective="poisson", **SMALL), rng.poisson(np.exp(raw))
    elif kind == "logistic":
        model, y = LGBMClassifier(**SMALL), rng.random(N) < expit(raw)
    elif kind == "classes":
        model, offset = LGBMClassifier(**SMALL), np.outer(offset, [-1, 0, 1])
        y = (np.outer(raw, [-1, 0, 1]) + rng.gumbel(size=(N, 3))).argmax(axis=1)
    assert kept(model, X, y, {"init_score": offset}, max_features=1) == "e"


@pytest.mark.parametrize("levels", [4, 60])
def test_a_category_is_kept_and_an_identifier_in_the_targets_order_is_not(rng, X, levels):
    codes = rng.integers(0, levels, N)
    y = 2 * (codes % 2) + X["a"]
    table = X.assign(c=pd.Categorical(codes), d=pd.Categorical(y.rank().astype(int)))
    model = LGBMRegressor(min_data_per_group=5, cat_smooth=1, **SMALL)
    assert kept(model, table, y, max_features=2) == "ac"


def test_text_and_dates_behind_a_pipeline(rng, X):
    good, days = rng.random(N) < 0.5, rng.integers(0, 3000, N)
    X["b"] = [f"{'good' if one else 'poor'} item {row}" for row, one in enumerate(good)]
    X["c"] = pd.Timestamp("2000-01-01") + pd.to_timedelta(days, unit="D")
    weekday = FunctionTransformer(lambda frame: frame["c"].dt.day_of_week.to_frame())
    steps = (CountVectorizer(min_df=5), "b"), (weekday, ["c"])
    model = make_pipeline(make_column_transformer(*steps, remainder="passthrough"), TREE)
    assert kept(model, X, 1.0 * good + (X["c"].dt.day_of_week > 3), max_features=2) == "bc"


def test_many_classes(X):
    y = 4 * pd.qcut(X["b"], 4, labels=False) + pd.qcut(X["f"], 4, labels=False)
    assert kept(LGBMClassifier(**SMALL | {"n_estimators": 3}), X, y, max_features=2) == "bf"


def test_time_order_and_groups(rng, X):
    groups = np.arange(N) // 15
    assert kept(TREE, X, X["b"] + X["d"], cv=TimeSeriesSplit(2), max_features=2) == "bd"
    X["f"] = rng.normal(size=60)[groups]
    assert kept(TREE, X, 2 * X["f"] + X["a"], {"groups": groups}, max_features=1) == "f"


def test_included_excluded_and_grouped_columns(X):
    options = {"include": ["a"], "exclude": ["b"], "feature_groups": [["c", "f"]]}
    assert kept(TREE, X, X["b"] + X["c"], max_features=2, **options) == "acf"


def test_flags_beat_continuous_noise(rng, X):
    X[["b", "e"]] = X[["b", "e"]] > 0
    assert kept(BOOSTER, X, 1.0 * X["b"] + X["e"] + rng.normal(size=N), max_features=2) == "be"


def test_the_walk_trades_proxies_for_their_sources_under_any_budget(X):
    y = X["a"] + X["b"]
    X[["c", "d"]] = 0.9 * X[["c", "d"]].to_numpy() + y.to_numpy()[:, None]
    assert [kept(BOOSTER, X, y, max_features=2, max_evals=n) for n in ("auto", 20)] == ["ab"] * 2


@pytest.mark.parametrize("model", [BOOSTER, Ridge()])
def test_five_sources_are_found_behind_six_better_proxies(rng, model):
    table = rng.normal(size=(2000, 14))
    y = table[:, :5].sum(axis=1)
    table[:, 5:11] = y[:, None] + 1.8 * table[:, 5:11]
    assert kept(model, table, y, min_features=5, max_features=5) == "x0x1x2x3x4"


def test_one_of_many_near_copies_stays_near_the_top(rng):
    table = rng.normal(size=(1500, 16))
    y = table[:, :4] @ [1, 0.8, 0.8, 0.8] + 0.3 * table[:, 4:6].sum(axis=1)
    table[:, 6:] = table[:, :1] + 0.1 * table[:, 6:]
    table[:, 0] = table[:, 0] + 0.1 * rng.normal(size=1500)
    top = fit(BOOSTER, table, y, min_features=4, max_features=4, max_evals=1).support_
    assert (top[1:4].sum(), top[0] + top[6:].sum()) == (3, 1)


def test_one_wild_target_hides_no_column(rng, X):
    y = X["a"] + X["b"] + 0.5 * rng.normal(size=N)
    y[3] = 300
    assert kept(BOOSTER, X, y, max_features=2, min_features=2, max_evals=1) == "ab"


def test_one_wild_cell_in_a_useless_column(X):
    y = X["a"] + X["b"] + X.pop("c")
    X.loc[3, "f"] = 1e5
    selector = fit(Ridge(), X, y)
    assert selector.support_[[0, 1, -1]].tolist() == [True, True, False]
    assert selector.unseen_score_ == pytest.approx(2 / 3, abs=0.06)


def test_a_folds_proposal_ignores_the_targets_of_its_test_rows(X):
    cv, y = KFold(3), X["a"] + X["b"]
    other = y.where(X.index >= N // 3, 50 * X["f"])
    fits = [fit(TREE, X, target, cv=cv, min_features=2, max_features=2) for target in (y, other)]
    first, second = (selector._findings.fold_orders for selector in fits)
    assert first[0].tolist() == second[0].tolist()
    assert first[1].tolist() != second[1].tolist()


def test_workers_and_a_resume_from_any_point_change_nothing(X, tmp_path):
    y, path = X["a"] + X["b"] + X["c"], tmp_path / "run"
    expected = fit(TREE, X, y, max_features=2, checkpoint=path)
    for backend in "threading", "loky", "multiprocessing":
        with parallel_config(backend=backend):
            assert fit(TREE, X, y, max_features=2, n_jobs=2).curve_.equals(expected.curve_)
    whole = path.read_bytes()
    for size in np.linspace(0, len(whole), 5).astype(int)[1:]:
        path.write_bytes(whole[:size])
        resumed = fit(TREE, X, y, max_features=2, checkpoint=path)
        assert resumed.curve_.equals(expected.curve_)
        assert resumed.support_.tolist() == expected.support_.tolist()
        assert path.read_bytes().count(b'"note":"ranking') == 3
