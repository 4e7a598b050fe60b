"""Each adapted estimator is compared with one that is written for the subset from the start."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, VotingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

from skl_sls._data import Cutter

rng = np.random.default_rng(0)
LEVELS = {"size": ["s", "m", "l"], "city": ["x", "y", "z"]}
X = pd.DataFrame(
    {
        "age": rng.normal(size=40),
        "size": rng.choice(LEVELS["size"], 40),
        "city": rng.choice(LEVELS["city"], 40),
        "pay": rng.normal(size=40),
    }
)
y = X["age"] + 3 * (X["city"] == "y") + 2 * (X["size"] == "m") - X["pay"]
SUBSETS = [np.array(bits) for bits in product([False, True], repeat=4) if any(bits)]
SOME = [np.array(bits, dtype=bool) for bits in ([0, 0, 1, 1], [1, 1, 0, 0], [0, 0, 0, 1])]


def restrict(estimator, mask, table=X):
    cut = Cutter(estimator, table, y).cut(mask)
    assert cut.padding is None
    return cut.estimator


def among(names, present):
    return [name for name in names if name in present]


def encode(text, numbers, **options):
    steps = [("text", OneHotEncoder(sparse_output=False), text), ("num", StandardScaler(), numbers)]
    return ColumnTransformer(steps, **options)


def by_name(present):
    return encode(among(LEVELS, present), among(["age", "pay"], present))


def assert_same(estimator, write_for, masks=SOME, table=X):
    for mask in masks:
        part = table.loc[:, mask] if hasattr(table, "loc") else table[:, mask]
        adapted = restrict(estimator, mask, table).fit(part, y)
        expected = write_for(X.columns[mask]).fit(X.loc[:, mask], y).predict(X.loc[:, mask])
        np.testing.assert_allclose(adapted.predict(part), expected, atol=1e-9)


def ridge(present):
    return make_pipeline(by_name(present), Ridge())


def test_lists_of_names_work_on_every_subset():
    assert_same(ridge(X.columns), ridge, SUBSETS)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ([1, 2], [0, -1]),
        (slice(1, 3), slice(0, None, 3)),
        (slice("size", "city"), pd.Index(["age", "pay"])),
        (np.array([False, True, True, False]), [True, False, False, True]),
        (make_column_selector(dtype_exclude="number"), make_column_selector("age|pay")),
        (lambda X: among(LEVELS, X.columns), ["age", "pay"]),
    ],
    ids=["positions", "slices", "name slice", "masks", "selectors", "function"],
)
def test_columns_may_be_listed_in_any_way(text, numbers):
    assert_same(make_pipeline(encode(text, numbers), Ridge()), ridge)


def test_positions_work_on_an_array():
    assert_same(make_pipeline(encode([1, 2], [0, 3]), Ridge()), ridge, table=X.to_numpy())


def test_the_remainder_is_what_is_left_of_the_subset():
    assert_same(make_pipeline(encode([1, 2], [], remainder=StandardScaler()), Ridge()), ridge)


@pytest.mark.parametrize(
    "wrap",
    [
        TransformedTargetRegressor,
        lambda model: GridSearchCV(model, {}, cv=2),
        lambda model: VotingRegressor([("a", model), ("b", "drop")]),
        lambda model: make_pipeline(make_union(model[0]), model[1]),
        lambda model: make_pipeline(SimpleImputer(strategy="most_frequent"), "passthrough", model),
        lambda model: make_pipeline(ColumnTransformer([("all", model[0], slice(0, 4))]), model[1]),
    ],
    ids=["target", "search", "voting", "union", "imputer", "nested"],
)
def test_a_column_transformer_is_found_inside_other_estimators(wrap):
    assert_same(wrap(make_pipeline(encode([1, 2], [0, 3]), Ridge())), ridge, SOME[:2])


@pytest.mark.parametrize("column", ["city", 2])
def test_a_single_column_stays_one_dimensional(column):
    def words(present, column="city"):
        count = [("words", CountVectorizer(analyzer="char"), column)] * ("city" in present)
        numbers = ("num", "passthrough", among(["age", "pay"], present))
        return make_pipeline(ColumnTransformer([*count, numbers]), Ridge())

    assert_same(words(X.columns, column), words)


def test_an_encoders_categories_follow_their_columns():
    def ordinal(present):
        text = among(["city", "size"], present)
        encoder = OrdinalEncoder(categories=[LEVELS[name] for name in text])
        codes = ColumnTransformer([("text", encoder, text)], remainder="passthrough")
        return make_pipeline(codes, Ridge())

    assert_same(ordinal(X.columns), ordinal)


def test_names_survive_a_step_of_the_users_own():
    def derived(present):
        add = FunctionTransformer(
            lambda X: X.assign(**({"sq": X["age"] ** 2} if "age" in X else {}))
        )
        numbers = among(["age", "pay"], present) + ["sq"] * ("age" in present)
        return make_pipeline(add, encode(among(LEVELS, present), numbers), Ridge())

    assert_same(derived(X.columns), derived)


@pytest.mark.parametrize("style", ["names", "positions", "mask"])
def test_a_later_steps_categorical_features_follow_the_encoded_columns(style):
    def boosted(present):
        text = among(LEVELS, present)
        listed = {
            "names": [f"text__{name}" for name in text],
            "positions": list(range(len(text))),
            "mask": [i < len(text) for i in range(len(present))],
        }[style]
        codes = ColumnTransformer([("text", OrdinalEncoder(), text)], remainder="passthrough")
        model = HistGradientBoostingRegressor(
            max_iter=1, max_depth=1, min_samples_leaf=1, categorical_features=listed
        )
        return make_pipeline(codes.set_output(transform="pandas"), model)

    assert_same(boosted(X.columns), boosted)


@pytest.mark.parametrize(
    ("estimator", "name", "expected"),
    [
        (HistGradientBoostingRegressor(monotonic_cst=[1, 0, 0, -1]), "monotonic_cst", [0, -1]),
        (
            HistGradientBoostingRegressor(monotonic_cst={"age": 1, "pay": -1}),
            "monotonic_cst",
            {"pay": -1},
        ),
        (HistGradientBoostingRegressor(interaction_cst=[{0, 1}, {3}]), "interaction_cst", [[1]]),
        (LGBMRegressor(monotone_constraints=(1, 0, 0, -1)), "monotone_constraints", (0, -1)),
    ],
)
def test_constraints_follow_their_columns(estimator, name, expected):
    assert restrict(estimator, SOME[0]).get_params()[name] == expected


def test_fit_parameters_that_refer_to_columns_are_cut():
    given = {"eval_set": [(X, y)], "X_val": X, "categorical_feature": [1, 2], "eval_at": [1, 2]}
    params = Cutter(LGBMRegressor(), X, y, given).cut(SOME[0]).params
    assert list(params["eval_set"][0][0]) == list(params["X_val"]) == ["city", "pay"]
    assert (params["categorical_feature"], params["eval_at"]) == ([0], [1, 2])


def test_positions_of_components_are_left_alone():
    model = make_pipeline(PCA(2), ColumnTransformer([("first", "passthrough", [0])]), Ridge())
    assert restrict(model, SOME[0])[1].transformers[0][2] == [0]


def test_positions_that_depend_on_the_subset_are_refused():
    model = make_pipeline(by_name(X.columns), ColumnTransformer([("t", "passthrough", [6])]))
    with pytest.raises(ValueError, match="'t' refers to columns by position"):
        Cutter(model, X, y)


def test_a_misspelt_name_is_not_taken_for_an_unselected_column():
    with pytest.raises(ValueError, match=r"'num' has 'agee'.*nearest match is 'age'"):
        Cutter(make_pipeline(encode(["size"], ["agee"]), Ridge()), X)


def test_dropped_columns_are_not_read():
    steps = [("a", "passthrough", ["pay"]), ("b", "drop", ["age"]), ("c", OneHotEncoder(), [1])]
    is_read = Cutter(make_pipeline(ColumnTransformer(steps), Ridge()), X).is_read
    assert list(X.columns[is_read]) == ["size", "pay"]


def test_the_users_estimator_is_not_changed():
    model = ridge(X.columns)
    before = pickle.dumps(model)
    restrict(model, SOME[0])
    assert pickle.dumps(model) == before
