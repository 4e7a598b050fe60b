"""How a fit passes between its evaluators: the accelerated one and the real estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skl_sls import SLS4CFFSelector
from skl_sls.evaluation.accelerated._evaluator import AcceleratedEvaluator

X, y = load_wine(return_X_y=True)


def fit(**options):
    defaults = {"cv": 3, "max_evals": 40, "random_state": 0}
    return SLS4CFFSelector(GaussianNB(), **defaults | options).fit(X, y)


@pytest.mark.parametrize("max_evals", [1, 3, 40])
def test_a_disagreement_gives_the_generic_search_however_short(max_evals, monkeypatch):
    monkeypatch.setattr(AcceleratedEvaluator, "agrees", lambda *_: False)
    fitted, expected = fit(max_evals=max_evals), fit(max_evals=max_evals, accelerate=False)
    assert fitted.evaluator_ == "generic"
    assert fitted.history_["score"].equals(expected.history_["score"])
    assert fitted.support_.tolist() == expected.support_.tolist()


def test_a_disagreement_when_the_time_is_up_keeps_the_subset_that_was_found(monkeypatch):
    seen = []
    monkeypatch.setattr(AcceleratedEvaluator, "agrees", lambda *_: len(seen) < 20)
    monkeypatch.setattr("skl_sls._selector._setup.working_clock", lambda: len(seen))
    options = {"size_penalty": 0, "init": [2]}
    fitted = fit(max_evals=None, max_time=20, callback=seen.append, **options)
    found = fitted.support_
    assert (fitted.evaluator_, fitted.stop_reason_) == ("generic", "max_time")
    assert fitted.best_score_ == pytest.approx(seen[19].best_score)
    assert fitted.best_score_ > fit(max_evals=1, **options).best_score_
    real = cross_val_score(GaussianNB(), X[:, found], y, cv=3).mean()
    assert fitted.best_score_ == pytest.approx(real, abs=1e-12)


def test_an_error_after_the_search_leaves_the_best_so_far(monkeypatch):
    seen = []

    def agrees(*_):
        if len(seen) > 3:
            raise MemoryError
        return True

    expected = fit(size_penalty=0)
    monkeypatch.setattr(AcceleratedEvaluator, "agrees", agrees)
    selector = clone(expected).set_params(callback=seen.append)
    with pytest.raises(MemoryError):
        selector.fit(X, y)
    assert selector.stop_reason_ == "error"
    assert selector.support_.tolist() == expected.support_.tolist()


@pytest.mark.parametrize("n_calls", [4, 8])
def test_ctrl_c_during_the_curve_leaves_a_subset_within_the_limits(n_calls):
    calls = iter(range(n_calls, -1, -1))

    def scorer(model, X, y):
        if not next(calls):
            raise KeyboardInterrupt
        return model.score(X, y)

    selector = SLS4CFFSelector(GaussianNB(), scoring=scorer, cv=3, max_features=4)
    with pytest.raises(KeyboardInterrupt):
        selector.fit(X, y)
    assert (selector.transform(X).shape[1], selector.n_evals_, selector.best_index_) == (4, 0, -1)
    assert cross_val_score(GaussianNB(), selector.transform(X), y, cv=3).mean() > 0.85
    assert np.isnan(selector.best_score_)
    assert selector.front_.empty
    assert (
        pickle.loads(pickle.dumps(selector.set_params(scoring=None))).reselect(2).support_.sum()
        == 2
    )


def test_an_error_that_no_subset_escapes_is_raised_within_a_few_fits():
    calls = []

    def scorer(model, X, y):
        calls.append(X.shape)
        raise TypeError("wrong scorer")

    with pytest.raises(ValueError, match="wrong scorer"):
        fit(scoring=scorer)
    assert len(calls) <= 4


@pytest.mark.parametrize("needed", [slice(None), [1, 2, 4, 7]], ids=["all", "the weakest"])
@pytest.mark.parametrize("by_name", [True, False])
def test_a_model_that_needs_certain_columns_is_an_error_and_no_selection(needed, by_name):
    frame = pd.DataFrame(X).add_prefix("c")
    names = frame.columns[needed]

    def scorer(model, X, y):
        assert by_name or set(names) <= set(X)
        return model.score(X, y) + 0 * X[names].size

    selector = SLS4CFFSelector(GaussianNB(), scoring=scorer, cv=2, random_state=0)
    with pytest.raises(ValueError, match="`include`"):
        selector.fit(frame, y)
    assert not hasattr(selector, "support_")
    assert set(selector.set_params(include=names).fit(frame, y).transform(frame)) >= set(names)


@pytest.mark.filterwarnings("ignore:.*subsets failed")
def test_a_model_that_needs_a_number_of_columns_gets_them():
    model = make_pipeline(StandardScaler(), PCA(4), GaussianNB())
    assert 4 <= SLS4CFFSelector(model, cv=2, random_state=0).fit(X, y).support_.sum() <= 13
