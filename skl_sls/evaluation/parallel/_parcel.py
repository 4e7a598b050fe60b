"""How a workload reaches each worker process once."""

import gc
import os
import pickle
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import cloudpickle
import joblib
import numpy as np
from numpy.typing import NDArray

from ..._process import end_with_parent
from ..refit import Task
from ._remote import Reply, Workload

#: A pickle, and the large buffers that it refers to.
Parts = list[NDArray[np.uint8]]
#: What a worker is asked to call. It returns None if it lacks the workload.
Call = Callable[[], Reply | None]

#: Each mapped buffer keeps a file open, and a frame may have one for every column.
_MAX_BUFFERS = 128
_MIN_BUFFER_BYTES = 2**16
_POLL_SECONDS = 0.2

#: In a worker: the workload that it used last, by its parcel's path.
_loaded: dict[Path, Workload] = {}


def pack(workload: Workload) -> Parts:
    """Pickle as joblib does, so that lambdas and classes from a notebook travel too."""
    buffers: list[memoryview] = []

    def keep_inside(buffer: pickle.PickleBuffer) -> bool:
        inside = buffer.raw().nbytes < _MIN_BUFFER_BYTES or len(buffers) == _MAX_BUFFERS
        if not inside:
            buffers.append(buffer.raw())
        return inside

    try:
        head = cloudpickle.dumps(workload, protocol=5, buffer_callback=keep_inside)
    except Exception as error:
        raise pickle.PicklingError(
            "n_jobs and eval_timeout send the estimator, the scorer and the fit parameters to "
            f"other processes, but one of them cannot be pickled: {error}"
        ) from error
    return [np.frombuffer(part, np.uint8) for part in (head, *buffers)]


def unpack(parts: Parts) -> Any:
    """Undo `pack`."""
    return pickle.loads(parts[0].data, buffers=[part.data for part in parts[1:]])


class Parcel:
    """A file that all workers on this machine map. One that does not find it is sent the parts."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        root = os.environ.get("JOBLIB_TEMP_FOLDER")
        self._folder = TemporaryDirectory(prefix="skl_sls-", dir=root, ignore_cleanup_errors=True)
        self.path = Path(self._folder.name, "workload")
        with suppress(OSError):  # A full disk.
            _sign_of_use(self.path).touch()
            joblib.dump(parts, self.path.with_suffix(".draft"))
            self.path.with_suffix(".draft").rename(self.path)

    def run(self, send: Callable[[Call], Reply | None], task: Task | None) -> Reply | None:
        """Have the worker behind ``send`` load the workload, and run the task if there is one."""
        call = partial(_run, os.getpid(), self.path, task)
        # As bytes, since joblib would write arrays to the folder of its last `Parallel` call.
        return send(call) or send(partial(call, pickle.dumps(self._parts)))

    def close(self) -> None:
        """Delete the file. Windows refuses while it is mapped, and then the workers do it."""
        self._folder.cleanup()


def _run(caller: int, path: Path, task: Task | None, parts: bytes | None = None) -> Reply | None:
    workload = _loaded.get(path)
    if workload is None:
        end_with_parent(caller, leftover=str(path.parent))
        if parts is None and not path.exists():
            return None
        _loaded.clear()
        workload = unpack(pickle.loads(parts) if parts else joblib.load(path, mmap_mode="c"))
        _loaded[path] = workload
        if parts is None:
            Thread(target=_release_when_closed, args=(path,), daemon=True).start()
    return workload.in_process(task) if task else Reply([])


def _sign_of_use(path: Path) -> Path:
    """Return a file that nobody maps, and that goes when the parcel is closed."""
    return path.with_suffix(".open")


def _release_when_closed(path: Path) -> None:
    """Let go of a mapped workload, whose space is not freed while any worker holds it."""
    while _sign_of_use(path).exists():
        time.sleep(_POLL_SECONDS)
    _loaded.pop(path, None)
    gc.collect()
    shutil.rmtree(path.parent, ignore_errors=True)
