"""Shares as sizes, and functions that pick the columns to include or exclude."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_selector
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVR

from skl_sls import SelectedModel, SLS4CFFSelector, assess, explain

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(80, 7)), columns=["keep_1", *"abcdef"])
y = X["a"] + X["b"] + X["c"] + X["d"] + rng.normal(size=80) / 4
X["id"], X["site"] = [f"row {row}" for row in range(80)], pd.Categorical(["p", "q"] * 40)
KEEP, TEXT = make_column_selector("^keep"), make_column_selector(dtype_exclude=np.number)


def selector(**options):
    return SLS4CFFSelector(Ridge(), cv=2, random_state=0, **options)


def picking(**options):
    return selector(include=KEEP, exclude=TEXT, min_features=0.2, max_features=0.5, **options)


def listing(**options):
    limits = {"min_features": 2, "max_features": 3}
    return selector(include="keep_1", exclude=["id", "site"], **limits, **options)


def sizes(n_columns, **options):
    """Return the sizes that win when smaller subsets score better, and when larger ones do."""
    table, found = np.random.default_rng(0).normal(size=(4, n_columns)), []
    for sign in (-1, 1):
        search = SLS4CFFSelector(
            DummyRegressor(),
            scoring=lambda model, X, y, sign=sign: sign * X.shape[1],
            cv=[([0, 1], [2, 3])],
            init="uniform",
            neighborhood="first",
            noise_prob=0,
            restart_prob=0,
            size_penalty=0,
            max_evals=150,
            random_state=0,
            **options,
        )
        found.append(search.fit(table, np.arange(4)).support_.sum())
    return found


@pytest.mark.parametrize(
    ("n_columns", "options", "expected"),
    [
        (10, {"min_features": 0.25, "max_features": 0.75}, [3, 7]),
        (10, {"min_features": 0.25, "max_features": 0.25}, [2, 2]),
        (10, {"max_features": 0.01}, [1, 1]),
        (4, {"min_features": 1, "max_features": 1.0}, [1, 4]),
        (9, {"min_features": 1 / 3, "max_features": 2 / 3}, [3, 6]),
        (10, {"min_features": np.float32(0.3), "max_features": np.float32(0.7)}, [3, 7]),
        (50, {"min_features": 0.56, "max_features": 0.58}, [28, 29]),
        (10, {"min_features": 0.5, "max_features": 1.0, "exclude": [0, 1, 2, 3]}, [3, 6]),
    ],
)
def test_a_share_bounds_the_size(n_columns, options, expected):
    assert sizes(n_columns, **options) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_features": 0.0}, "share above 0"),
        ({"max_features": 2.0}, "share above 0 and up to 1.0, got 2.0"),
        ({"min_features": np.nan}, "share above 0"),
        ({"max_features": True}, "got True"),
        ({"min_features": 0.5, "max_features": 0.45}, r"min_features=0.5 \(4 of 7 features\) is"),
        ({"min_features": 4, "max_features": 0.5}, r"above max_features=0.5 \(3 of 7 features\)"),
        ({"include": lambda X: ["kep_1"]}, "include has 'kep_1'.*nearest match is 'keep_1'"),
        ({"include": lambda X: None}, "include returned None"),
    ],
)
def test_bad_limits_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        selector(exclude=TEXT, **options).fit(X, y)


def test_make_column_selector_needs_a_frame():
    with pytest.raises(ValueError, match="exclude is a make_column_selector, which needs a data"):
        selector(exclude=TEXT).fit(X.iloc[:, :7].to_numpy(), y)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize(
    "exclude", [TEXT, make_column_selector(dtype_include=[object, "string", "category"])]
)
def test_shares_and_selectors_give_the_fit_of_their_counts_and_columns(convert, exclude):
    search = picking().set_params(exclude=exclude).fit(convert(X), y)
    expected = listing().fit(convert(X), y)
    pd.testing.assert_frame_equal(search.front_, expected.front_)
    assert search.support_.tolist() == expected.support_.tolist()


@pytest.mark.parametrize(
    "function",
    [
        lambda X: X.columns.str.startswith("keep"),
        lambda X: (name for name in X if "_" in name),
        lambda X: "keep_1",
        lambda X: [0],
    ],
)
def test_any_function_may_pick_columns(function):
    search = selector(include=function, exclude=TEXT, max_features=1).fit(X, y)
    assert search.get_feature_names_out().tolist() == ["keep_1"]


def test_a_selector_picks_a_numbered_frames_columns_and_not_their_positions():
    table = X[["id", "a"]].set_axis([1, 0], axis=1)
    assert selector(exclude=TEXT).fit(table, y).support_.tolist() == [False, True]


def test_they_clone_pickle_reselect_and_explain():
    search, expected = pickle.loads(pickle.dumps(clone(picking()).fit(X, y))), listing().fit(X, y)
    assert search.reselect(2).support_.tolist() == expected.reselect(2).support_.tolist()
    with pytest.raises(ValueError, match="2 to 3"):
        search.reselect(4)
    pd.testing.assert_frame_equal(explain(search, X, y).table, explain(expected, X, y).table)


def test_the_report_shows_a_selectors_pattern():
    assert "^keep" in explain(picking().fit(X, y), X, y).to_html()


def test_they_are_assessed_as_their_counts_and_columns_are():
    result, expected = assess(picking(), X, y), assess(listing(), X, y)
    pd.testing.assert_series_equal(result.frequency, expected.frequency)
    assert result.all_features_score == expected.all_features_score


def test_in_an_assessment_a_function_sees_each_folds_training_rows():
    def exclude(X):
        return ["id", "site", "a"] if 0 in X.index else ["id", "site"]

    assert assess(selector(exclude=exclude), X, y).frequency["a"] == 0.5


def test_a_function_that_picks_other_columns_is_another_problem(tmp_path):
    def fit(column):
        path = tmp_path / "journal.jsonl"
        selector(exclude=lambda X: ["id", "site", column], checkpoint=path).fit(X, y)

    fit("e")
    with pytest.raises(ValueError, match="exclude"):
        fit("f")


RESUME = """
import pickle, sys
search, X, y = pickle.load(sys.stdin.buffer)
search.fit(X, y)
"""


def test_another_process_resumes_their_checkpoint(tmp_path):
    search = picking(checkpoint=tmp_path)
    command, environment = [sys.executable, "-c", RESUME], os.environ | {"PYTHONHASHSEED": "1"}
    subprocess.run(command, input=pickle.dumps((search, X, y)), env=environment, check=True)
    (journal,) = tmp_path.glob("*.jsonl")
    before = journal.read_bytes()
    search.fit(X, y)
    assert list(tmp_path.glob("*.jsonl")) == [journal]
    assert journal.read_bytes() == before


def weighted(X, weights):
    return X * (weights / weights.sum())


@pytest.mark.parametrize("limits", [{"include": make_column_selector(".")}, {"min_features": 1.0}])
def test_a_model_that_needs_all_columns_is_accepted_if_the_limits_keep_them(limits):
    step = FunctionTransformer(weighted, kw_args={"weights": np.array([1.0, 2.0, 3.0])})
    table, estimator = X[["a", "b", "c"]], make_pipeline(step, SVR())
    with pytest.raises(ValueError, match="cannot be cut to a subset"):
        SelectedModel(selector(), estimator).fit(table, y)
    model = SelectedModel(selector(**limits), estimator).fit(table, y)
    np.testing.assert_allclose(model.predict(table), clone(estimator).fit(table, y).predict(table))
