import traceback

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from skl_sls import SLS4CFFSelector
from skl_sls.evaluation import FoldScorer, check_table, explain_failure, make_problem

X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 2)), columns=["one", "two"])
y = X["one"]
GAP, INFINITY = np.r_[np.nan, np.ones(19)], np.r_[np.ones(19), -np.inf]
DAYS, WORDS = pd.date_range("2020", periods=20), ["a", "b"] * 10


def explained(estimator, table, target=y):
    problem = make_problem(estimator, table, target, cv=2)
    with pytest.raises(Exception, match=r".") as caught:
        FoldScorer(problem)(np.ones(table.shape[1], dtype=bool), 0)
    return explain_failure(problem, caught.value)


@pytest.mark.parametrize(
    ("estimator", "column", "flaw"),
    [
        (Ridge(), GAP, "missing values"),
        (Ridge(), pd.array(GAP, dtype="Int64"), "missing values"),
        (Ridge(), INFINITY, "infinite or huge values"),
        (XGBRegressor(n_estimators=1), INFINITY, "infinite or huge values"),
        *[
            (estimator, column, flaw)
            for estimator in (Ridge(), LGBMRegressor(), XGBRegressor())
            for column, flaw in [(DAYS, "dates or times"), (WORDS, "text or categories")]
        ],
    ],
)
def test_the_column_that_cannot_be_read_is_named(estimator, column, flaw):
    assert f"has {flaw} in column 'bad'. " in str(explained(estimator, X.assign(bad=column)))


@pytest.mark.parametrize(
    ("kind", "name"), [(np.asarray, "2"), (sparse.csr_array, "2"), (pl.from_pandas, "'bad'")]
)
def test_in_any_kind_of_table(kind, name):
    error = explained(Ridge(), kind(X.assign(bad=GAP)))
    assert f"missing values in column {name}. " in str(error)


def test_categories_that_a_booster_can_read_are_not_blamed():
    table = X.assign(fine=pd.Categorical(WORDS), bad=WORDS)
    assert "categories in column 'bad'. " in str(explained(LGBMRegressor(), table))


def test_a_flaw_that_the_pipeline_deals_with_is_not_blamed():
    assert explained(make_pipeline(SimpleImputer(), Ridge(solver="?")), X.assign(a=GAP)) is None


@pytest.mark.parametrize(("target", "flaw"), [(GAP, "NaN"), (INFINITY, "infinity")])
def test_a_flaw_in_the_target_is_named(target, flaw):
    message = f"y contains {flaw} in 1 of its rows"
    assert message in str(explained(DecisionTreeRegressor(), X.assign(fine=GAP), target))
    with pytest.raises(ValueError, match=message):
        check_table(make_problem(Ridge(), X, target, scoring="r2"))


@pytest.mark.parametrize("kind", [pd.DataFrame, np.asarray, sparse.csr_array, pl.from_pandas])
def test_a_table_of_constants_is_refused(kind):
    problem = make_problem(
        Ridge(), kind(X.assign(one=0.0, two=3.0, once=np.arange(20) == 7) * 1.0), y
    )
    check_table(problem)
    with pytest.raises(ValueError, match="constant"):
        check_table(problem, np.array([True, True, False]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scoring", ["roc_auc", "f1"])
@pytest.mark.parametrize("model", [LGBMClassifier(n_estimators=1, verbose=-1), GaussianNB()])
@pytest.mark.parametrize("n_wrong", [1, 4])
def test_a_mistyped_label_is_shown_among_the_classes(model, scoring, n_wrong):
    labels = np.array(["Yes"] * n_wrong + ["yes"] * (9 - n_wrong) + ["no"] * 11)
    counts = rf"3 classes: 'no' \(11\), 'yes' \({9 - n_wrong}\), 'Yes' \({n_wrong}\)"
    with pytest.raises(ValueError, match=counts) as caught:
        SLS4CFFSelector(model, scoring=scoring, cv=2).fit(X, labels)
    assert "exclude" not in "".join(traceback.format_exception(caught.value, limit=0))


def test_an_estimator_that_refuses_the_classes_gets_them_named_too():
    with pytest.raises(ValueError, match="Invalid classes") as caught:
        SLS4CFFSelector(XGBClassifier(n_estimators=1), cv=2).fit(X, [0] * 9 + [1] * 7 + [11] * 4)
    said = "".join(traceback.format_exception(caught.value, limit=0))
    assert "3 classes: 0 (9), 1 (7), 11 (4)" in said
    assert "exclude" not in said
