import importlib
import os
import sys

import numpy as np
import pytest

from skl_sls._clock import stopwatch, working_clock
from skl_sls._kernel import kernel

INNER = """
from typing import NamedTuple
from skl_sls._kernel import kernel
STEP = 1
class Pair(NamedTuple):
    first: int
    second: int
@kernel
def shift(x):
    return x + STEP
"""
OUTER = """
from skl_sls._kernel import kernel
from . import inner
@kernel
def run(pair):
    return 10 * inner.shift(pair.first)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def release(tmp_path, monkeypatch, cache):
    """Imports a package of two kernels afresh, and returns its answer and whether it compiled."""
    (tmp_path / "sample").mkdir()
    (tmp_path / "sample" / "outer.py").write_text(OUTER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(inner=INNER):
        (tmp_path / "sample" / "inner.py").write_text(inner)
        importlib.invalidate_caches()
        try:
            outer = importlib.import_module("sample.outer")
            return outer.run(outer.inner.Pair(1, 5)), bool(outer.run.stats.cache_misses)
        finally:
            for name in ("sample", "sample.inner", "sample.outer"):
                del sys.modules[name]

    return load


def test_a_kernel_is_compiled_again_just_when_what_it_reaches_has_changed(release, tmp_path, cache):
    assert release() == (20, True)
    assert release(f"# A comment.\nUNUSED = 3\n{INNER}") == (20, False)
    assert release(INNER.replace("STEP = 1", "STEP = 2")) == (30, True)
    assert release() == (20, False)
    assert release(INNER.replace("x + STEP", "x - STEP")) == (0, True)
    swapped = INNER.replace("first: int\n    second: int", "second: int\n    first: int")
    assert release(swapped) == (60, True)
    assert sorted(path.name for path in (tmp_path / "sample").iterdir()) == ["inner.py", "outer.py"]


def test_old_versions_and_unused_kernels_do_not_pile_up(release, cache):
    release()
    gone = next(cache.rglob("*.nbc")).with_name("removed.kernel-1-2.nbc")
    gone.touch()
    os.utime(gone, (0, 0))
    for step in range(2, 6):
        release(INNER.replace("STEP = 1", f"STEP = {step}"))
    assert len(list(cache.rglob("*.nbc"))) == 2 * 3
    assert release(INNER.replace("STEP = 1", "STEP = 5")) == (60, False)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:-99] + bytes(99)])
def test_a_damaged_cache_costs_one_compilation(release, cache, damage):
    release()
    for path in cache.rglob("*.nbc"):
        path.write_bytes(damage(path.read_bytes()))
    assert [release(), release()] == [(20, True), (20, False)]


def test_a_cache_that_cannot_be_written_costs_a_compilation_each_time(release, cache):
    cache.write_text("Not a folder.")
    assert [release(), release()] == [(20, True), (20, True)]


posix_only = pytest.mark.skipif(os.name != "posix", reason="Windows has no owners and modes.")


@posix_only
@pytest.mark.parametrize("opened", ["kernels", "*.nbc"])
def test_kernels_that_others_could_have_written_are_not_loaded(release, cache, opened):
    release()
    for path in cache.rglob(opened):
        path.chmod(0o777)
    assert [release(), release()] == [(20, True), (20, False)]
    ours = [*cache.rglob("kernels"), *cache.rglob("*.nbc")]
    assert [path.stat().st_mode & 0o077 for path in ours] == [0, 0, 0]


@posix_only
def test_another_users_folder_is_neither_read_nor_written(release, cache, monkeypatch):
    release()
    files = sorted(cache.rglob("*.nbc"))
    if os.geteuid() == 0:
        os.chown(files[0].parent, 4321, -1)
    else:
        monkeypatch.setattr("os.geteuid", lambda: 4321)
    assert [release(), release(INNER.replace("STEP = 1", "STEP = 2"))] == [(20, True), (30, True)]
    assert sorted(cache.rglob("*.nbc")) == files


@posix_only
def test_a_link_in_place_of_the_folder_is_not_followed(release, cache, tmp_path):
    (cache / "skl_sls").mkdir(parents=True)
    (tmp_path / "elsewhere").mkdir()
    (cache / "skl_sls" / "kernels").symlink_to(tmp_path / "elsewhere")
    assert release() == (20, True)
    assert not any((tmp_path / "elsewhere").iterdir())


def test_a_kernel_under_another_ones_name_is_not_loaded(release, cache):
    release()
    (run,), (shift,) = cache.rglob("outer.run*"), cache.rglob("inner.shift*")
    run.write_bytes(shift.read_bytes())
    assert release() == (20, True)


def test_a_constant_array_is_part_of_the_key(cache):
    for values in (np.zeros(2000), np.eye(1, 2000, 1000)[0]):
        assert (
            kernel(eval("lambda: TABLE[1000]", {"TABLE": values, "__name__": "m"}))()
            == values[1000]
        )


def test_compiling_stops_the_working_clock_and_no_other(cache):
    working, wall = stopwatch(working_clock), stopwatch()
    kernel(lambda x: 3 * x)(4)
    assert 0 <= working() < wall() / 2


def test_the_first_compilation_of_a_process_says_so_and_a_loaded_kernel_does_not(
    release, caplog, monkeypatch
):
    for compiles in (True, False):
        caplog.clear()
        monkeypatch.setattr("skl_sls._kernel._compile._LISTENER._explained", False)
        assert release()[1] == compiles
        assert caplog.text.count("is compiling") == compiles
