"""The clock for ``max_time``, which stands still while kernels compile.

Otherwise the first fit on a machine could spend all of its time compiling.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

_pauses: list[float] = []


def working_clock() -> float:
    """Return seconds from an arbitrary start, leaving out the pauses."""
    return perf_counter() - sum(_pauses)


@contextmanager
def paused_clock() -> Iterator[None]:
    """Keep the time that a block takes off `working_clock`."""
    start = working_clock()
    try:
        yield
    finally:
        _pauses.append(working_clock() - start)


def stopwatch(clock: Callable[[], float] = perf_counter) -> Callable[[], float]:
    """Return a function that gives the seconds since this call."""
    start = clock()
    return lambda: clock() - start
