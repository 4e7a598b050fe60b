"""The selector on a real Dask scheduler with two worker processes, all on loopback."""

import os
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker
from joblib import parallel_config
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector
from skl_sls.evaluation import GenericEvaluator, Request, make_problem

X, y = load_wine(return_X_y=True)
WORKER = """
import asyncio, sys, distributed
async def work():
    options = dict(host="127.0.0.1", dashboard=False, dashboard_address="127.0.0.1:0")
    async with distributed.Worker(sys.argv[1], nthreads=1, **options) as worker:
        await worker.finished()
asyncio.run(work())
"""


def selector(**options):
    tree = DecisionTreeClassifier()
    return SLS4CFFSelector(tree, cv=2, max_evals=12, init="uniform", random_state=0, **options)


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None}
    # Even without a dashboard the scheduler serves health pages.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, scheduler_kwargs=scheduler, **local) as cluster,
        Client(cluster) as client,
    ):
        command = [sys.executable, "-c", WORKER, cluster.scheduler_address]
        workers = [subprocess.Popen(command) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_selectors_inside_an_outer_search_on_the_cluster_do_not_deadlock(client):
    model = make_pipeline(selector(), DecisionTreeClassifier(random_state=0))
    with parallel_config(backend="dask"):
        scores = cross_validate(model, X, y, cv=2, n_jobs=2)["test_score"]
    assert scores.tolist() == cross_validate(model, X, y, cv=2)["test_score"].tolist()


def test_a_round_of_single_folds_runs_on_the_workers(client):
    def on_a_worker(model, X, y):
        get_worker()
        return model.score(X, y)

    tree = DecisionTreeClassifier(random_state=0)
    problem = make_problem(tree, X, y, cv=5, scoring=on_a_worker)
    requests = [Request(np.arange(13) >= fold, fold) for fold in range(5)]
    with parallel_config(backend="dask"), GenericEvaluator(problem) as evaluator:
        results = list(evaluator.score_each(requests))
    for fold, result in enumerate(results):
        real = cross_validate(tree, X[:, fold:], y, cv=5)
        assert result.score == real["test_score"][fold]


def test_a_stuck_fit_times_out_and_spares_its_worker(client):
    def stuck_on_all_columns(model, X, y):
        return sum(range(10**15)) if X.shape[1] == 13 else model.score(X, y)

    before = client.nthreads()
    search = selector(scoring=stuck_on_all_columns, eval_timeout=1.5, size_penalty=0)
    search.set_params(init=list(range(13)), max_evals=2)
    with parallel_config(backend="dask"), pytest.warns(RuntimeWarning, match="eval_timeout"):
        search.fit(X, y)
    assert search.history_["status"].tolist() == ["timeout", "ok"]
    assert client.nthreads() == before


def test_data_is_sent_once_and_a_dying_worker_changes_nothing(client, tmp_path):
    class Scorer:
        """Notes each arrival at a worker and each call, and ends one worker at the tenth."""

        def __setstate__(self, state):
            with open(tmp_path / "arrivals", "a") as log:
                print(os.getpid(), file=log)

        def __getstate__(self):
            return True

        def __call__(self, model, X, y):
            get_worker()
            with open(tmp_path / "calls", "a") as log:
                print(os.getpid(), file=log)
            if len((tmp_path / "calls").read_text().split()) >= 10:
                try:
                    (tmp_path / "died").touch(exist_ok=False)
                    os._exit(1)
                except FileExistsError:
                    pass
            return model.score(X, y)

    with parallel_config(backend="dask"):
        on_cluster = selector(scoring=Scorer(), size_penalty=0).fit(X, y)
    alone = selector(size_penalty=0).fit(X, y)

    assert_frame_equal(*(s.history_.drop(columns="seconds") for s in (on_cluster, alone)))
    assert len(client.nthreads()) == 1
    arrivals = (tmp_path / "arrivals").read_text().split()
    assert sorted(arrivals) == sorted(set((tmp_path / "calls").read_text().split()))
    assert len(arrivals) == 2
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "skl-sls" not in str(plugins)


def test_rankings_and_walks_on_the_cluster_give_the_local_result(client):
    search = SLS4CFFSelector(DecisionTreeClassifier(), cv=2, max_features=2, random_state=0)
    curve, support = search.fit(X, y).curve_, search.support_.tolist()
    with parallel_config(backend="dask"):
        search.set_params(n_jobs=2).fit(X, y)
    assert_frame_equal(search.curve_, curve)
    assert search.support_.tolist() == support
