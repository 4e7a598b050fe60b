"""loky's worker processes, apart from those that joblib shares out to the whole process.

Abandoning a task ends all the workers of its executor. With joblib's own, that would fail any
`joblib.Parallel` call that another thread has under way.
"""

import os
from threading import Lock
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from ._parcel import Call, Parts
from ._pools import ProcessPool

#: As in joblib.
_IDLE_SECONDS = 300

_lock = Lock()
#: The latest executor, with its owner and settings. One that nothing holds ends itself.
_warm: list[tuple[Any, Any]] = []


class LokyPool(ProcessPool):
    """Workers that are set up as joblib's ``backend`` would set up its own."""

    def __init__(self, parts: Parts, size: int, backend: Any) -> None:
        options, limit = backend.backend_kwargs, backend.inner_max_num_threads
        share = str(max(cpu_count() // size, 1))
        settings = {
            "max_workers": size,
            "timeout": options.get("idle_worker_timeout", _IDLE_SECONDS),
            "initializer": options.get("initializer"),
            "initargs": options.get("initargs", ()),
            "env": {
                name: os.environ.get(name, share) if limit is None else str(limit)
                for name in backend.MAX_NUM_THREADS_VARS
            },
        }
        with _lock:
            if not _warm or _warm[0][0] != (os.getpid(), settings):
                _warm[:] = [((os.getpid(), settings), ProcessPoolExecutor(**settings))]
            self._executor = _warm[0][1]
        super().__init__(parts, size)

    def _send(self, call: Call) -> Any:
        try:
            return self._executor.submit(call).result()
        except RuntimeError:
            self._retire()
            raise

    def _abort(self) -> None:
        self._retire()
        self._executor.shutdown(kill_workers=True)

    def _retire(self) -> None:
        with _lock:
            _warm[:] = [entry for entry in _warm if entry[1] is not self._executor]
