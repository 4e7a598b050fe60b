"""Compiled kernels on disk, one file each, named after all that went into it.

numba's own cache lies inside the package, where pip leaves it behind. It also misses a change in a
function that the kernel calls, and raises on a damaged file or a full disk.
"""

import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast
from uuid import uuid4

import numba
import numpy as np
from numba.core import caching, compiler, serialize, sigutils
from platformdirs import user_cache_path

from ._private import make_private, read_private

#: Of each kernel. More than one, since environments with different releases share the folder.
_KEPT_VERSIONS = 3
_KEPT_SECONDS = 30 * 24 * 3600
_DIGEST_SIZE = sha256().digest_size


def cache_folder() -> Path:
    """Return where the kernels are kept."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return (Path(chosen) / "skl_sls" if chosen else user_cache_path("skl_sls")) / "kernels"


class KernelCache(caching.NullCache):
    """Stands in for one kernel's cache. Whatever goes wrong in here costs a compilation."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with suppress(Exception):
            path = self._path(sig)
            content = read_private(path)
            # Damaged machine code would crash the process, and so would another kernel's.
            if _digest(path, content[_DIGEST_SIZE:]) == content[:_DIGEST_SIZE]:
                with suppress(OSError):
                    os.utime(path)
                parts = pickle.loads(content[_DIGEST_SIZE:])
                return compiler.CompileResult._rebuild(target_context, *parts)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        with suppress(Exception):
            path, content = self._path(sig), serialize.dumps(cres._reduce())
            make_private(path.parent)
            draft = path.with_suffix(f".{uuid4().hex}")
            try:
                draft.touch(0o600, exist_ok=False)
                draft.write_bytes(_digest(path, content) + content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
            _prune(path)

    def _path(self, signature: Any) -> Path:
        function = self._kernel.py_func
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__.strip('<>')}"
        tools = sys.implementation.cache_tag, numba.__version__, np.__version__
        target = self._kernel.targetctx.codegen().magic_tuple(), os.getenv("NUMBA_BOUNDSCHECK")
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        return (
            cache_folder() / f"{name}-{_key(self._kernel)}-{_key((tools, target, arguments))}.nbc"
        )


def _digest(path: Path, content: bytes) -> bytes:
    return sha256(path.name.encode() + content).digest()


def _prune(newest: Path) -> None:
    """Delete the older versions of a kernel, and any kernel that has not been used for long."""
    used = {path: path.stat().st_mtime for path in newest.parent.iterdir()}
    kernel = newest.name.split("-")[0]
    versions: list[str] = []
    for path in sorted(used, key=used.__getitem__, reverse=True):
        name, version, *_ = *path.name.split("-"), ""
        if name == kernel and version not in versions:
            versions.append(version)
        superseded = name == kernel and version in versions[_KEPT_VERSIONS:]
        if superseded or used[path] < time.time() - _KEPT_SECONDS:
            path.unlink(missing_ok=True)


def _key(value: Any) -> str:
    return sha256(repr(list(_reached(value, set()))).encode()).hexdigest()[:16]


def _reached(value: Any, seen: set[FunctionType]) -> Iterator[Any]:
    """Yield the code, the options and the constants that compiling ``value`` would read."""
    parts: Any = ()
    if isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__
        if value not in seen:
            seen.add(value)
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = value.__code__, value.__defaults__, cells, list(_globals(value))
    elif isinstance(value, numba.core.dispatcher.Dispatcher):
        parts = value.py_func, sorted(value.targetoptions.items())
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, value.co_varnames
        parts = value.co_consts
    elif isinstance(value, np.ndarray):
        yield value.dtype.str, value.shape, value.tobytes()
    elif isinstance(value, numba.types.BaseTuple):
        parts = getattr(value, "instance_class", None), tuple(cast(Any, value))
    elif isinstance(value, type | ModuleType):
        yield getattr(value, "__module__", ""), value.__name__, getattr(value, "_fields", ())
    elif isinstance(value, tuple | list | set | frozenset):
        yield len(value), getattr(value, "_fields", ())
        parts = value if isinstance(value, tuple | list) else sorted(value, key=repr)
    elif hasattr(value, "__wrapped__"):  # An intrinsic.
        parts = (value.__wrapped__,)
    else:
        yield repr(value)
    for part in parts:
        yield from _reached(part, seen)


def _globals(function: FunctionType) -> Iterator[Any]:
    """Yield the globals that a function names, also through the modules of its own package."""
    names = list(_names(function.__code__))
    package = function.__module__.partition(".")[0]
    spaces = [function.__globals__]
    for space in spaces:
        for value in (space[name] for name in names if name in space):
            yield value
            own = isinstance(value, ModuleType) and value.__name__.partition(".")[0] == package
            if own and all(vars(value) is not other for other in spaces):
                spaces.append(vars(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
