import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from sklearn import config_context
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info, threadpool_limits

from skl_sls import SLS4CFFSelector
from skl_sls.evaluation._family import Prediction
from skl_sls.evaluation._problem import make_problem
from skl_sls.evaluation.accelerated import _threads
from skl_sls.evaluation.accelerated._evaluator import accelerate
from skl_sls.evaluation.accelerated.bayes._gaussian_nb import GaussianNBFamily
from skl_sls.search._objective import NO_FLIP, flipped

BASE, FLIPS = np.arange(30) % 3 == 0, np.arange(NO_FLIP, 30)


@pytest.fixture
def problem(make_table):
    X, y = make_table(n_columns=30, n_classes=3)
    return make_problem(GaussianNB(), X, y, cv=3, scoring="neg_log_loss")


def scores(evaluator, base=BASE, flips=FLIPS):
    with evaluator:
        return np.vstack([batch.folds for batch in evaluator(base, flips)])


def alter(monkeypatch, change):
    """Pass the family's predictions through ``change``."""
    predict = GaussianNBFamily.predict
    monkeypatch.setattr(
        GaussianNBFamily, "predict", lambda self, flips: change(flips, *predict(self, flips))
    )


def slow_down(monkeypatch, seconds):
    alter(monkeypatch, lambda flips, *answer: time.sleep(seconds) or Prediction(*answer))


def test_working_memory_bounds_the_batches_and_not_the_scores(problem):
    with config_context(working_memory=0.01):
        small = accelerate(problem)
    batches = [batch.folds for batch in small(BASE, FLIPS)]
    probability_bytes = 8 * len(problem.folds[0][1]) * 3
    assert max(map(len, batches)) * probability_bytes <= 0.01 * 2**20
    np.testing.assert_array_equal(np.vstack(batches), scores(accelerate(problem)))


def test_a_slow_family_gets_whole_strides_and_can_be_stopped_between_them(problem, monkeypatch):
    monkeypatch.setattr(GaussianNBFamily, "stride", 6)
    slow_down(monkeypatch, 0.05)
    *sizes, _ = (len(batch.folds) for batch in accelerate(problem)(BASE, FLIPS[:15]))
    assert sizes
    assert not any(size % 6 for size in sizes)


def test_threads_give_the_same_scores_and_end_with_the_context(problem, monkeypatch):
    expected, before = scores(accelerate(problem)), threading.active_count()
    slow_down(monkeypatch, 0.002)
    with accelerate(problem, n_jobs=2) as evaluator:
        threaded = np.vstack([batch.folds for batch in evaluator(BASE, FLIPS)])
        assert threading.active_count() > before
    assert threading.active_count() == before
    np.testing.assert_array_equal(threaded, expected)


def test_an_error_in_another_thread_reaches_the_caller():
    both_working = threading.Barrier(2, timeout=30)

    def work(task):
        both_working.wait()
        if threading.current_thread() is not threading.main_thread():
            raise KeyError(task)

    with _threads.Threads(2) as threads, pytest.raises(KeyError):
        threads.run(work, range(2), 2)


def test_blas_has_one_thread_only_inside_the_context(problem):
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before = counts()
        with accelerate(problem):
            assert 1 in counts() or not before
        assert counts() == before


@pytest.mark.parametrize("seconds", [0, 0.06])
def test_unsure_flips_go_to_the_real_estimator(problem, monkeypatch, seconds):
    expected = scores(accelerate(problem))
    fit = GaussianNB.fit
    monkeypatch.setattr(GaussianNB, "fit", lambda *args: time.sleep(seconds) or fit(*args))

    def doubt(flips, values, unsure):
        unsure = np.isin(flips, [2, 4, 20])
        values[unsure] = 0.5
        return Prediction(values, unsure)

    alter(monkeypatch, doubt)
    evaluator = accelerate(problem)
    np.testing.assert_allclose(scores(evaluator), expected, rtol=1e-12)
    assert evaluator.n_refits == 9


def test_the_real_estimators_error_becomes_that_subsets_failure(problem, reference_scores):
    evaluator, base = accelerate(problem), np.arange(30) == 4
    [batch] = evaluator(base, np.array([1, 4, 2]))
    assert list(batch.failures) == [1]
    assert "0 feature(s)" in batch.failures[1].reason
    assert isinstance(evaluator.first_error, ValueError)
    np.testing.assert_allclose(batch.folds[2], reference_scores(problem, flipped(base, 2)))


def test_agrees_only_with_the_real_scores(problem, reference_scores):
    evaluator, real = accelerate(problem), reference_scores(problem, BASE)
    assert evaluator.agrees(BASE, real)
    assert not evaluator.agrees(BASE, real + np.array([0, 1e-6, 0]))
    assert not evaluator.agrees(BASE, real * np.array([1, 1, np.nan]))


def test_a_wrong_family_is_caught_by_the_selector(make_table, monkeypatch):
    alter(monkeypatch, lambda flips, labels, unsure: Prediction(1 - labels, unsure))
    selector = SLS4CFFSelector(GaussianNB(), cv=2, max_evals=10, random_state=0)
    assert selector.fit(*make_table()).evaluator_ == "generic"


def test_looking_up_a_family_does_not_import_numba():
    code = """
import sys
from sklearn.naive_bayes import GaussianNB
import skl_sls.evaluation.accelerated as accelerated
assert accelerated.find_family(GaussianNB()) and "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
