import pytest
from numba import njit

from skl_sls.evaluation._kernel import kernel
from skl_sls.search import _budget


def test_a_kernel_runs_where_numba_cannot_cache_it():
    # A function without a file has no cache folder, like one where none can be written.
    double = eval("lambda x: 2 * x")
    with pytest.raises(RuntimeError, match="cannot cache"):
        njit(cache=True)(double)
    assert kernel(double)(4) == 8


def test_compiling_is_taken_off_a_searchs_clock(monkeypatch):
    monkeypatch.setattr(_budget, "perf_counter", lambda: 0.0)
    budget = _budget.Budget()
    assert budget.elapsed() == 0
    kernel(eval("lambda x: 3 * x"))(4)
    assert budget.elapsed() < 0
