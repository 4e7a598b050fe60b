import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from skl_sls.cost import profile_cost

X = np.random.default_rng(0).normal(size=(30, 10))
y = np.arange(30) % 2


class Clocked(ClassifierMixin, BaseEstimator):
    """Training takes 2 w + 3 on its own clock and predicting 1; ``hook`` sees each fit."""

    now = 0.0

    def __init__(self, hook=None):
        self.hook = hook

    def fit(self, X, y, sample_weight=None):
        if self.hook:
            self.hook(X, sample_weight)
        Clocked.now += 2 * X.shape[1] + 3
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        Clocked.now += 1
        return np.zeros(X.shape[0], dtype=int)


def profile(hook=None, X=X, **options):
    options = {"n_sizes": 10, "timer": lambda: Clocked.now, "random_state": 0, **options}
    return profile_cost(Clocked(hook), X, y, **options)


def test_training_alone_is_timed_by_default():
    result = profile()
    assert (result.model.alpha, result.model.beta, result.r2) == (2, 3, 1)
    assert (result.timed, result.stop_reason, result.n_samples) == ("training", "complete", 30)


def test_there_are_100_sizes_by_default():
    result = profile_cost(Clocked(), np.zeros((30, 199)), y)
    assert sorted(result.timings["n_features"]) == list(range(1, 200, 2))


@pytest.mark.parametrize(
    "options", [{"cv": 3}, {"cv": LeaveOneGroupOut(), "groups": np.arange(30) % 3}]
)
def test_with_cv_every_fit_and_prediction_is_timed(options):
    result = profile(**options)
    assert (result.model.alpha, result.model.beta) == (3 * 2, 3 * (3 + 1))
    assert result.timed == "3-fold evaluation"


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_matrix])
def test_the_estimator_gets_the_recorded_columns_in_the_kind_of_table_given(kind):
    seen, table = [], kind(X)
    result = profile(lambda X, _: seen.append(X), table)
    for columns, mask in zip(seen[1:], result.subsets, strict=True):
        assert type(columns) is type(table)
        values = columns.toarray() if sparse.issparse(columns) else np.asarray(columns)
        np.testing.assert_array_equal(values, X[:, mask])


@pytest.mark.parametrize("cv", [None, 2])
def test_a_column_transformer_works_on_every_subset(cv):
    frame = pd.DataFrame({"a": X[:, 0], "text": list("xyz") * 10, "b": X[:, 1]})
    columns = make_column_transformer((OneHotEncoder(), ["text"]), (StandardScaler(), ["a", "b"]))
    result = profile_cost(make_pipeline(columns, LogisticRegression()), frame, y, cv=cv, n_sizes=6)
    assert len(result.timings) == 6


def test_an_estimator_needs_no_target_and_no_score():
    assert len(profile_cost(StandardScaler(), X, n_sizes=3).timings) == 3


def test_fit_parameters_reach_the_estimator():
    seen = []
    profile(lambda _, weights: seen.append(list(weights)), params={"sample_weight": y + 1})
    assert seen == [list(y + 1)] * 11


def test_the_seed_fixes_the_subsets():
    assert (profile().subsets == profile().subsets).all()
    assert (profile().subsets != profile(random_state=1).subsets).any()


@pytest.mark.parametrize(("options", "expected"), [({}, 1), ({"n_threads": None}, 2)])
def test_threads_are_pinned_during_the_fits_only(options, expected):
    def counts():
        return {pool["num_threads"] for pool in threadpool_info()}

    seen = set()
    with threadpool_limits(2):
        profile(lambda *_: seen.update(counts()), n_sizes=2, **options)
        assert (seen, counts()) == ({expected}, {2})


def test_the_time_budget_ends_the_run():
    result = profile(max_time=1e-9)
    assert (len(result.timings), result.stop_reason) == (1, "max_time")


def interrupt_after(n_fits):
    fits = iter(range(n_fits, -1, -1))

    def hook(*_):
        if next(fits) == 0:
            raise KeyboardInterrupt

    return hook


def test_ctrl_c_keeps_the_timings_so_far():
    with pytest.warns(UserWarning, match="keeping 4 of 10 timings"):
        result = profile(interrupt_after(5))
    assert result.stop_reason == "interrupted"
    assert result.timings.equals(profile().timings[:4])


def test_ctrl_c_before_any_timing_is_passed_on():
    with pytest.raises(KeyboardInterrupt):
        profile(interrupt_after(1))


def test_subsets_too_small_for_the_estimator_are_left_out():
    with pytest.warns(UserWarning, match="3 of 10 subsets failed.*n_components=4"):
        result = profile_cost(make_pipeline(PCA(4), GaussianNB()), X, y, n_sizes=10)
    assert sorted(result.timings["n_features"]) == list(range(4, 11))


def test_an_unreadable_column_raises_the_estimators_error():
    with pytest.raises(ValueError, match="contains NaN"):
        profile_cost(GaussianNB(), np.where(np.arange(10) == 4, np.nan, X), y)


def test_a_warning_of_the_estimator_is_shown_once():
    with pytest.warns(UserWarning, match="did not converge") as caught:
        profile(lambda *_: warnings.warn("did not converge", stacklevel=1))
    assert len(caught) == 1


@pytest.mark.parametrize(
    "bad", [{"n_sizes": 1}, {"max_time": 0}, {"n_threads": 0}, {"timer": "cpu"}], ids=str
)
def test_a_bad_parameter_is_named(bad):
    ((name, value),) = bad.items()
    with pytest.raises(ValueError, match=f"{name} must be .* got {value!r}"):
        profile(**bad)


def test_a_scorer_without_cv_is_refused():
    with pytest.raises(ValueError, match="scoring and groups need cv"):
        profile(scoring="f1")
