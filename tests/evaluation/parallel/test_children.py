"""The worker processes of a fit with ``n_jobs``, as its user sees them."""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest
from joblib import parallel_config
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier

from skl_sls import SLS4CFFSelector

X, y = load_iris(return_X_y=True)


def history(scoring, **options):
    """Score one subset on one fold, which takes a single worker."""
    options |= {"init": "uniform", "size_penalty": 0, "max_evals": 1, "random_state": 0}
    cv = [(range(0, 150, 2), range(1, 150, 2))]
    selector = SLS4CFFSelector(DummyClassifier(), scoring=scoring, cv=cv, n_jobs=2, **options)
    return selector.fit(X, y).history_


def workers():
    pids = set()
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if "import serve" in " ".join(child.cmdline()):
                pids.add(child.pid)
    return pids


def test_a_later_fit_reuses_the_workers():
    history(lambda *_: 0)
    first = workers()
    assert (history(lambda *_: os.getpid() in first)["score"] == 1).all()


@pytest.mark.skipif(sys.platform == "win32", reason="There a worker prints to stderr.")
def test_what_a_worker_prints_goes_to_stdout(capfd):
    # A time limit takes new workers, which inherit the captured streams.
    history(lambda *_: print("from a worker") or 0, eval_timeout=600)
    assert "from a worker" in capfd.readouterr().out


def test_a_worker_that_is_killed_once_costs_no_subset(tmp_path):
    def scorer(model, X, y):
        try:
            (tmp_path / "killed").touch(exist_ok=False)
        except FileExistsError:
            return 1.0
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)

    assert history(scorer)["status"].tolist() == ["ok"]


@pytest.mark.skipif(sys.platform == "win32", reason="There os.kill ends the process.")
def test_ctrl_c_ends_the_fits_under_way(tmp_path):
    caller = os.getpid()

    def scorer(model, X, y):
        with open(tmp_path / "stuck", "a") as log:
            print(os.getpid(), file=log)
        try:
            (tmp_path / "sent").touch(exist_ok=False)
            os.kill(caller, signal.SIGINT)
        finally:
            time.sleep(600)

    # A job that a shell runs in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            history(scorer)
    finally:
        signal.signal(signal.SIGINT, before)
    assert not any(psutil.pid_exists(int(pid)) for pid in (tmp_path / "stuck").read_text().split())


def test_workers_are_set_up_and_retired_as_joblibs_settings_say():
    def mark(value):
        os.environ["MARK"] = value

    def scorer(model, X, y):
        return int(os.environ["MARK"] + os.environ["OMP_NUM_THREADS"])

    options = {"initializer": mark, "initargs": ("7",), "idle_worker_timeout": 1}
    with parallel_config(backend="loky", inner_max_num_threads=3, **options):
        assert (history(scorer)["score"] == 73).all()
    deadline = time.monotonic() + 60
    while workers() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not workers()
