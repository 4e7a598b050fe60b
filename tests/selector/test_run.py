"""How a fit passes between its evaluators: the search, the finalists and the real estimator."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB

from skl_sls import SLS4CFFSelector
from skl_sls._selector import _fit as _run
from skl_sls.evaluation._family import Unsupported
from skl_sls.evaluation._generic import GenericEvaluator
from skl_sls.evaluation.accelerated._evaluator import AcceleratedEvaluator, accelerate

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
    monkeypatch.setattr("skl_sls._selector._estimator.working_clock", lambda: len(seen))
    fitted = fit(max_evals=None, max_time=20, callback=seen.append)
    found = seen[19].best
    assert (fitted.evaluator_, fitted.stop_reason_) == ("generic", "max_time")
    assert fitted.support_.tolist() == found.tolist() != fit(max_evals=1).support_.tolist()
    real = cross_val_score(GaussianNB(), X[:, found], y, cv=3).mean()
    assert fitted.best_score_ == pytest.approx(real, abs=1e-12)


def test_fresh_folds_that_cannot_be_accelerated_do_not_lose_the_search(monkeypatch):
    expected, refused = fit(), []

    def first_folds_only(problem, **options):
        if len(problem.folds) > 3:
            refused.append(problem)
            raise Unsupported("too many folds")
        return accelerate(problem, **options)

    monkeypatch.setattr(_run, "accelerate", first_folds_only)
    fitted = fit()
    assert (fitted.evaluator_, len(refused)) == ("gaussian_nb", 1)
    assert np.array_equal(fitted.support_, expected.support_)


def test_finalists_get_as_long_for_each_fold_as_the_search_did(monkeypatch):
    limits = {}

    class InProcess(GenericEvaluator):
        def __init__(self, problem, *, eval_timeout, **options):
            limits[len(problem.folds)] = eval_timeout
            super().__init__(problem, **options)

    monkeypatch.setattr(_run, "GenericEvaluator", InProcess)
    fit(eval_timeout=30)
    assert limits.pop(3) == 30
    assert [limit / n_folds for n_folds, limit in limits.items()] == [10]
