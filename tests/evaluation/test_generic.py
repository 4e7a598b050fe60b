"""The generic evaluator, in this process and in joblib's workers."""

import os
import pickle
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings, strategies as st
from joblib import Parallel, ParallelBackendBase, cpu_count, delayed, parallel_config
from lightgbm import LGBMClassifier
from sklearn import config_context, get_config
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from skl_sls._process import warnings_once
from skl_sls.evaluation import Request
from skl_sls.evaluation._generic import GenericEvaluator
from skl_sls.evaluation._problem import make_problem
from skl_sls.search._objective import NO_FLIP, flipped

X, y = load_iris(return_X_y=True, as_frame=True)
X.columns = list("abcd")
BASE = np.array([True, False, False, False])
FLIPS = np.array([NO_FLIP, 1, 2, 3])  # a, ab, ac, ad
TREE = DecisionTreeClassifier(random_state=0)


def evaluate(scoring=None, estimator=TREE, floor=None, flips=FLIPS, cv=3, data=(X, y), **options):
    problem = make_problem(estimator, *data, cv=cv, scoring=scoring)
    with GenericEvaluator(problem, **options) as evaluator:
        batches = list(evaluator(BASE, flips, floor))
    statuses = [batch.failures[0].status if batch.failures else "ok" for batch in batches]
    return np.concatenate([batch.folds for batch in batches]), statuses, batches, evaluator


def reference():
    return np.array([cross_val_score(TREE, X.loc[:, flipped(BASE, f)], y, cv=3) for f in FLIPS])


def own_children():
    children = psutil.Process().children(recursive=True)
    return [child for child in children if "_child import serve" in " ".join(child.cmdline())]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_scores_equal_cross_val_score_with_a_lambda_scorer(n_jobs):
    scores, *_ = evaluate(lambda model, X, y: model.score(X, y), n_jobs=n_jobs)
    np.testing.assert_array_equal(scores, reference())


def test_the_folds_of_one_subset_use_both_workers(tmp_path):
    def meet(model, X, y):
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 60
        while len(os.listdir(tmp_path)) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return os.getpid()

    scores, *_ = evaluate(meet, flips=FLIPS[:1], n_jobs=2)
    assert len(set(scores.flat) - {os.getpid()}) == 2


def test_cheap_work_by_scikit_learn_alone_starts_no_workers(monkeypatch):
    monkeypatch.setattr(
        "skl_sls.evaluation.refit._task.perf_counter", iter(np.arange(99) / 1e4).__next__
    )
    monkeypatch.setattr("subprocess.Popen.__init__", None)
    np.testing.assert_array_equal(evaluate("accuracy", n_jobs=2)[0], reference())


def test_slow_work_moves_to_the_workers_with_the_same_scores(monkeypatch):
    evaluate(lambda *_: 0, n_jobs=2)  # Warms the pool.
    readings = []

    def slow_clock():
        time.sleep(0.02)
        readings.append(None)
        return len(readings)

    monkeypatch.setattr("skl_sls.evaluation.refit._task.perf_counter", slow_clock)
    scores, *_ = evaluate("accuracy", flips=np.tile(FLIPS, 50), n_jobs=2)
    np.testing.assert_array_equal(scores, np.tile(reference(), (50, 1)))
    assert len(readings) < scores.size


@settings(derandomize=True, max_examples=25, deadline=None)
@given(seed=st.integers(0, 999), n_jobs=st.sampled_from([1, 2, 5]))
def test_races_and_failures_end_as_in_a_plain_loop(seed, n_jobs):
    rng = np.random.default_rng(seed)
    table = np.where(rng.random((4, 3)) < 0.15, np.nan, rng.random((4, 3)))
    delays = rng.random((4, 3)) / 500
    floor = np.where(rng.random(3) < 0.3, -np.inf, rng.random(3) * [0.6, 1.2, 9])

    def look_up(model, X, y):
        cell = "abcd".index(X.columns[-1]), X.index[0] // 16
        time.sleep(delays[cell])
        return table[cell]

    expected, fates = np.full((4, 3), np.nan), ["ok"] * 4
    for row in range(4):
        for fold in range(3):
            expected[row, fold] = table[row, fold]
            if np.isnan(table[row, fold]) or (fold < 2 and np.nansum(expected[row]) < floor[fold]):
                fates[row] = "failed" if np.isnan(table[row, fold]) else "raced"
                break
    with parallel_config(backend="threading"):
        scores, statuses, *_ = evaluate(look_up, DummyClassifier(), floor, n_jobs=n_jobs)
    np.testing.assert_array_equal(scores, expected)
    assert statuses == fates


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_each_kind_of_failure_has_its_reason(n_jobs):
    class Awkward(Exception):
        def __init__(self, first, second):  # Such an exception cannot be unpickled.
            super().__init__(f"{first} {second}")

    def scorer(model, X, y):
        if "b" in X:
            raise Awkward("no", "b")
        return np.nan if "c" in X else np.inf if "d" in X else 1.0

    scores, statuses, batches, evaluator = evaluate(scorer, n_jobs=n_jobs)
    assert statuses == ["ok", "failed", "failed", "failed"]
    assert np.isnan(scores[1:]).all()
    reasons = [batch.failures[0].reason for batch in batches[1:]]
    assert reasons == ["Awkward: no b", "The score was NaN.", "The score was infinite."]
    assert "no b" in str(evaluator.first_error)


def test_a_fit_stuck_in_c_code_times_out_at_one_job_and_leaves_no_process():
    def scorer(model, X, y):
        print("The estimator may print.")
        if "d" in X:
            sum(range(10**15))  # Holds the GIL, and ignores signals.
        return model.score(X, y)

    scores, statuses, *_ = evaluate(scorer, flips=FLIPS[[0, 3, 1]], n_jobs=1, eval_timeout=1.5)
    assert statuses == ["ok", "timeout", "ok"]
    np.testing.assert_array_equal(scores[[0, 2]], reference()[:2])
    assert not own_children()


def test_workers_get_the_callers_configuration_and_a_share_of_the_cores():
    forest = RandomForestClassifier(2, n_jobs=-1)
    with config_context(working_memory=77):
        scores, *_ = evaluate(
            lambda model, X, y: 1000 * get_config()["working_memory"] + model.n_jobs,
            forest,
            n_jobs=2,
        )
    assert (scores == 77_000 + max(1, cpu_count() // 2)).all()
    assert forest.n_jobs == -1


def test_large_data_reaches_the_workers_whole_after_another_call_used_them(tmp_path, monkeypatch):
    Parallel(2)(delayed(abs)(number) for number in range(2))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    big = np.random.default_rng(0).random((60_000, 4)), np.arange(60_000) % 2
    scores = [
        evaluate(lambda model, X, y: X.sum(), DummyClassifier(), data=big, n_jobs=n_jobs)[0]
        for n_jobs in (1, 2)
    ]
    np.testing.assert_array_equal(*scores)
    assert not list(tmp_path.glob("skl_sls*"))


@pytest.mark.parametrize(
    ("kind", "name"),
    [(LGBMClassifier, "num_threads"), (LGBMClassifier, "nthreads"), (XGBClassifier, "nthread")],
)
@pytest.mark.parametrize(("asked", "allowed"), [(64, 2), (0, 2), (1, 1)])
def test_the_share_of_the_cores_holds_under_any_name(monkeypatch, kind, name, asked, allowed):
    monkeypatch.setattr("skl_sls.evaluation.parallel._workers.cpu_count", lambda: 4)
    model = make_pipeline(kind(n_estimators=1, verbosity=0, **{name: asked}))
    with parallel_config(backend="threading"):
        scores, *_ = evaluate(lambda model, *_: model[0].get_params()[name], model, n_jobs=2)
    assert (scores == allowed).all()


def test_workers_let_go_of_the_table_and_delete_what_the_caller_could_not(tmp_path, monkeypatch):
    def as_on_windows(folder):
        folder._finalizer.detach()
        for path in Path(folder.name).iterdir():
            if path.name != "workload":
                path.unlink()

    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", str(tmp_path))
    monkeypatch.setattr("tempfile.TemporaryDirectory.cleanup", as_on_windows)
    big = np.random.default_rng(0).random((20_000, 4)), np.arange(20_000) % 2
    scores, *_ = evaluate(lambda *_: os.getpid(), DummyClassifier(), data=big, n_jobs=2)
    workers = [psutil.Process(int(pid)) for pid in np.unique(scores)]

    def is_held():
        maps = (one for worker in workers for one in getattr(worker, "memory_maps", list)())
        return any(str(tmp_path) in one.path for one in maps) or any(tmp_path.glob("skl_sls*"))

    deadline = time.monotonic() + 60
    while is_held() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_held()


def test_abandoned_tasks_end_and_another_threads_parallel_call_does_not(tmp_path):
    def wait_for(name):
        deadline = time.monotonic() + 60
        while not (tmp_path / name).exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return (tmp_path / name).exists()

    def other_work():
        (tmp_path / "other has begun").touch()
        return wait_for("closed")

    def scorer(model, X, y):
        if "b" in X:
            (tmp_path / "pid").write_text(str(os.getpid()))
            (tmp_path / "stuck").touch()
            time.sleep(600)
        return wait_for("stuck")

    problem = make_problem(TREE, X, y, cv=3, scoring=scorer)
    with ThreadPoolExecutor(1) as thread:
        other = thread.submit(Parallel(2), [delayed(other_work)()])
        assert wait_for("other has begun")
        with GenericEvaluator(problem, n_jobs=2) as evaluator:
            next(evaluator.score_each([Request(BASE, 0), Request(flipped(BASE, 1), 0)]))
        (tmp_path / "closed").touch()
        assert other.result() == [True]
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_repeated_warnings_are_shown_once(n_jobs):
    def scorer(model, X, y):
        warnings.warn(f"Stopped after {X.index[0]} rounds on {list(X)}", stacklevel=1)
        warnings.warn("Something else", stacklevel=1)
        warnings.warn("Silenced", FutureWarning, stacklevel=1)
        return 0.0

    with warnings.catch_warnings(record=True, action="always") as caught, warnings_once():
        warnings.simplefilter("ignore", FutureWarning)
        evaluate(scorer, n_jobs=n_jobs)
    assert [str(warning.message)[:7] for warning in caught] == ["Stopped", "Somethi"]


def test_what_cannot_be_pickled_works_in_threads_and_is_named_otherwise():
    lock = threading.Lock()

    def scorer(model, X, y):
        with lock:
            return model.score(X, y)

    with parallel_config(backend="threading"):
        np.testing.assert_array_equal(evaluate(scorer, n_jobs=2)[0], reference())
    with pytest.raises(pickle.PicklingError, match=r"n_jobs.*lock"):
        evaluate(scorer, n_jobs=2)


def test_an_abandoned_neighbourhood_does_not_leak_into_the_next():
    problem = make_problem(TREE, X, y, cv=3, scoring=lambda model, X, y: model.score(X, y))
    with GenericEvaluator(problem, n_jobs=2) as evaluator:
        batches = evaluator(BASE, FLIPS[::-1])
        next(batches)
        batches.close()
        scores = np.concatenate([batch.folds for batch in evaluator(BASE, FLIPS)])
    np.testing.assert_array_equal(scores, reference())


@pytest.mark.parametrize("where", ["loky", "multiprocessing", "inside a worker"])
def test_a_crash_costs_one_subset(where):
    def scorer(model, X, y):
        if "d" in X:
            os._exit(1)
        return model.score(X, y)

    problem = make_problem(TREE, X, y, cv=3, scoring=scorer)

    def run():
        with GenericEvaluator(problem, n_jobs=2) as evaluator:
            return list(evaluator.score_each([Request(flipped(BASE, f), 0) for f in (1, 3, 2)]))

    before = set(own_children())
    if where == "inside a worker":
        (results,) = Parallel(2)([delayed(run)()])
    else:
        with parallel_config(backend=where):
            results = run()
    assert [results[0].score, results[2].score] == reference()[1:3, 0].tolist()
    assert "crashed" in results[1].failure.reason
    assert len(set(own_children()) - before) <= (2 if where == "loky" else 0)


def test_the_evaluators_of_a_fit_share_children_that_get_every_thread_limit(monkeypatch):
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    scorers = [lambda *_: os.getpid()] * 2 + [lambda *_: int(os.environ["VECLIB_MAXIMUM_THREADS"])]
    with warnings_once():
        first, second, limit = (evaluate(scorer, eval_timeout=60)[0][0, 0] for scorer in scorers)
    assert first == second != os.getpid()
    assert limit == cpu_count()
    assert not own_children()


class PlainBackend(ParallelBackendBase):
    """As third-party backends are, with nothing but the required methods."""

    def effective_n_jobs(self, n_jobs):
        return 2

    def submit(self, func, callback=None):
        return self.backend_kwargs["pool"].apply_async(
            pickle.loads(pickle.dumps(func)), (), {}, callback
        )


@pytest.mark.parametrize("finds_the_file", [True, False])
def test_a_third_party_backend_gets_each_task_once(tmp_path, monkeypatch, finds_the_file):
    def scorer(model, X, y):
        with open(tmp_path / "calls", "a") as log:
            log.write("x")
        return model.score(X, y)

    if not finds_the_file:
        monkeypatch.setattr("joblib.dump", lambda *_: None)
    with ThreadPool(1) as pool, parallel_config(backend=PlainBackend(pool=pool)):
        scores, *_ = evaluate(scorer, n_jobs=2)
    np.testing.assert_array_equal(scores, reference())
    assert (tmp_path / "calls").read_text() == "x" * 12


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_a_round_of_single_folds_gives_scores_in_order(backend):
    masks = [flipped(BASE, flip) for flip in (1, 2, 3, 1, 2)]
    problem = make_problem(TREE, X, y, cv=5, scoring=lambda model, X, y: model.score(X, y))
    requests = [Request(mask, fold) for fold, mask in enumerate(masks)]
    with parallel_config(backend=backend), GenericEvaluator(problem, n_jobs=2) as evaluator:
        results = list(evaluator.score_each(requests))
    for fold, (mask, result) in enumerate(zip(masks, results, strict=True)):
        real = cross_validate(TREE, X.loc[:, mask], y, cv=5)
        assert result.score == real["test_score"][fold]


def test_a_round_runs_all_at_once_and_shares_out_the_cores_of_idle_workers(monkeypatch):
    monkeypatch.setattr("skl_sls.evaluation.parallel._workers.cpu_count", lambda: 16)
    together = threading.Barrier(5, timeout=60)

    def scorer(model, X, y):
        together.wait()
        return model.n_jobs

    problem = make_problem(RandomForestClassifier(1, n_jobs=-1), X, y, cv=5, scoring=scorer)
    with parallel_config(backend="threading"), GenericEvaluator(problem, n_jobs=16) as evaluator:
        results = evaluator.score_each([Request(BASE, fold) for fold in range(5)])
        assert [result.score for result in results] == [16 // 5] * 5
