import pytest
from numba import njit

from skl_sls.evaluation._kernel import kernel


def test_a_kernel_runs_where_numba_cannot_cache_it():
    # A function without a file has no cache folder, like one where none can be written.
    double = eval("lambda x: 2 * x")
    with pytest.raises(RuntimeError, match="cannot cache"):
        njit(cache=True)(double)
    assert kernel(double)(4) == 8
