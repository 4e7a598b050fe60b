"""What a fit leaves behind in the caller's process, and outside it."""

import gc
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info, threadpool_limits

from skl_sls import SLS4CFFSelector
from skl_sls._process import (
    held_warnings,
    no_garbage_collection,
    no_warnings,
    one_blas_thread,
    warnings_once,
)

X, y = load_wine(return_X_y=True)


def state():
    threads = [pool["num_threads"] for pool in threadpool_info()]
    return list(warnings.filters), warnings.showwarning, threads, gc.isenabled()


@pytest.mark.parametrize("change", [warnings_once, one_blas_thread, no_garbage_collection])
def test_a_change_lasts_until_the_last_of_two_overlapping_blocks_ends(change):
    with threadpool_limits(2):
        before, first, second = state(), change(), change()
        first.__enter__()
        during = state()
        second.__enter__()
        first.__exit__(None, None, None)
        assert state() == during != before
        second.__exit__(None, None, None)
        assert state() == before


def test_fits_whose_own_changes_overlap_from_the_start_leave_none_behind():
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def fit(first):
        def folds():
            assert first or first_in.wait(60)
            with warnings.catch_warnings(action="ignore"), threadpool_limits(1, user_api="blas"):
                (first_in if first else second_in).set()
                assert (second_in if first else first_out).wait(60)
            first_out.set()
            yield range(0, len(X), 2), range(1, len(X), 2)

        SLS4CFFSelector(GaussianNB(), cv=folds(), accelerate=False, max_evals=1).fit(X, y)

    with threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        before = state()
        list(pool.map(fit, [True, False]))
        assert state() == before


@pytest.mark.parametrize("hiding", [no_warnings, held_warnings])
def test_hiding_one_threads_warnings_hides_no_others(hiding):
    with warnings.catch_warnings(record=True, action="always") as caught:
        with hiding(), ThreadPoolExecutor(1) as pool:
            warnings.warn("Here", stacklevel=1)
            pool.submit(warnings.warn, "There").result()
        warnings.warn("Afterwards", stacklevel=1)
    assert [str(warning.message) for warning in caught] == ["There", "Afterwards"]


PROGRAM = """
import os, sys, time
from pathlib import Path
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB
from skl_sls import SLS4CFFSelector, assess

folder = Path(sys.argv[1])
def stuck(model, X, y):
    (folder / f"pid-{os.getpid()}").touch()
    time.sleep(300)
X, y = load_wine(return_X_y=True)
selector = SLS4CFFSelector(GaussianNB(), scoring=stuck, cv=2)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Workers watch their parent on POSIX alone.")
@pytest.mark.parametrize(
    "call", ["assess(selector, X, y, n_jobs=2)", "selector.set_params(eval_timeout=99).fit(X, y)"]
)
def test_workers_and_their_files_end_with_a_killed_parent(tmp_path, monkeypatch, call):
    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    monkeypatch.setenv("JOBLIB_TEMP_FOLDER", str(tmp_path))
    parent, started = (
        psutil.Popen([sys.executable, "-c", PROGRAM + call, tmp_path], stderr=subprocess.DEVNULL),
        [],
    )
    try:
        wait_until(lambda: list(tmp_path.glob("pid-*")))
        started = parent.children(recursive=True)
        parent.kill()
        parent.wait()
        wait_until(lambda: not any(map(alive, started)))
    finally:
        for process in filter(alive, [parent, *started]):
            process.kill()
    assert not list(tmp_path.glob("skl_sls*"))
