"""Run tasks on the cluster behind joblib's Dask backend.

The backend itself sends the data again for each call, and hangs when Dask gives up on a task, so
this module talks to its client.
"""

import pickle
from concurrent.futures import Future
from functools import partial
from typing import Any
from uuid import uuid4

import cloudpickle
from distributed import KilledWorker, WorkerPlugin, get_worker

from ..refit import Task
from ._children import Children
from ._parcel import Parts, unpack
from ._pools import Pool, WorkerLost
from ._remote import Reply


class _Holder(WorkerPlugin):
    """Keeps the workload on each worker. The scheduler hands it to those that join later too."""

    def __init__(self, parts: Parts, isolated: bool) -> None:
        self._parts = parts
        self._isolated = isolated
        self._children: Children | None = None

    def setup(self, worker: Any) -> None:
        if self._isolated:
            self._children = Children(self._parts, 1, 1, lasting=False)
            self.run = self._children.run
        else:
            self.run = unpack(self._parts).in_process
        del self._parts

    def teardown(self, worker: Any) -> None:
        if self._children:
            self._children.close()


class DaskPool(Pool):
    """Dask repeats a task whose worker dies. If ``isolated``, tasks run in workers' children."""

    latency = 0.01

    def __init__(self, parts: Parts, backend: Any, *, isolated: bool) -> None:
        self._backend = backend
        self._client = backend.client
        self._name = f"skl-sls-{uuid4().hex}"
        self._remote: dict[Future[Reply], Any] = {}
        self.size = backend.effective_n_jobs(-1)
        self._client.register_plugin(_Holder(parts, isolated), name=self._name)

    def submit(self, task: Task) -> Future[Reply]:
        future: Future[Reply] = Future()
        options = self._backend.submit_kwargs
        # Pickled, because Dask would look into a named tuple for tasks of its own.
        remote = self._client.submit(_run, self._name, pickle.dumps(task), pure=False, **options)
        self._remote[future] = remote
        remote.add_done_callback(partial(self._receive, future))
        return future

    def wait(self, futures: list[Future[Reply]]) -> set[Future[Reply]]:
        # Inside a task of an outer search, this frees the worker's thread for our tasks.
        with self._backend.retrieval_context():
            done = super().wait(futures)
        if not done or self._client.status != "running":
            self.size = max(1, sum(self._client.nthreads().values()))
        return done

    def close(self) -> None:
        if self._client.status == "running":
            self._client.cancel(list(self._remote.values()))
            self._client.unregister_worker_plugin(self._name)

    def _receive(self, future: Future[Reply], remote: Any) -> None:
        try:
            future.set_result(pickle.loads(remote.result()))
        except KilledWorker:
            future.set_exception(WorkerLost())
        except BaseException as error:
            future.set_exception(error)
        del self._remote[future]


def _run(name: str, task: bytes) -> bytes:
    holder: Any = get_worker().plugins[name]
    return cloudpickle.dumps(holder.run(pickle.loads(task)))
