"""Runs short tasks on a few threads, the caller's among them."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Self

from sklearn import config_context, get_config

from ..._process import one_blas_thread

#: Waking a thread and trading the GIL with it cost more than they save on less work than this.
_WORTHWHILE_SECONDS = 1e-3


class Threads:
    """While entered, has ``count`` threads and keeps BLAS to one, so sums round the same way."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: ThreadPoolExecutor | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(one_blas_thread())
        if self._count > 1:
            self._pool = self._stack.enter_context(ThreadPoolExecutor(self._count - 1))
        return self

    def __exit__(self, *error: object) -> None:
        self._pool = None
        self._stack.close()

    def worthwhile(self, seconds: float) -> int:
        """Return how many threads to put on work that would take one thread this long."""
        if self._pool is None:
            return 1
        return max(1, min(self._count, int(2 * seconds / _WORTHWHILE_SECONDS)))

    def run[Task](self, work: Callable[[Task], None], tasks: Iterable[Task], count: int) -> None:
        """Do all the tasks, on ``count`` threads."""
        if self._pool is None or count == 1:
            for task in tasks:
                work(task)
            return
        queue = deque(tasks)
        config = get_config()

        def drain() -> None:
            # scikit-learn's configuration belongs to a thread.
            with config_context(**config):
                while True:
                    try:
                        task = queue.popleft()
                    except IndexError:
                        return
                    work(task)

        others = [self._pool.submit(drain) for _ in range(count - 1)]
        try:
            drain()
        finally:
            queue.clear()
            wait(others)
        for other in others:
            other.result()
