import pytest
from numba import njit

from skl_sls._clock import stopwatch, working_clock
from skl_sls._kernel import kernel


def test_a_kernel_runs_where_numba_cannot_cache_it():
    # A function without a file has no cache folder, like one where none can be written.
    double = eval("lambda x: 2 * x")
    with pytest.raises(RuntimeError, match="cannot cache"):
        njit(cache=True)(double)
    assert kernel(double)(4) == 8


def test_compiling_stops_the_working_clock_and_no_other():
    working, wall = stopwatch(working_clock), stopwatch()
    kernel(eval("lambda x: 3 * x"))(4)
    assert 0 <= working() < wall() / 2
